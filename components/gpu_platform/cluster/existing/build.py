"""An existing cluster needs nothing built: its owner says what it has."""

import pulumi

from gpu_platform.cluster.contract import BuildRequest, BuiltCluster
from gpu_platform.cluster.existing.kubeconfig import pinned_kubeconfig


def build(request: BuildRequest) -> BuiltCluster:
    args = request.plan.args
    named: pulumi.Input[str] = "" if args.kubeconfig is None else args.kubeconfig
    return BuiltCluster(
        kubeconfig=pulumi.Output.from_input(named).apply(
            lambda given: pinned_kubeconfig(given, args.context)
        ),
        login_command="(umask 077; pulumi stack output kubeconfig --show-secrets > kubeconfig.json)",
        block_storage=args.block_storage_class,
        shared_storage=args.shared_storage_class,
    )
