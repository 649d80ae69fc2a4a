"""Resources that act at the edges of a deployment: before it, and during `pulumi destroy`.

They are dynamic resources because a plain destroy does not run the program, and mocks do not run providers.
"""

from collections.abc import Mapping

import pulumi
from pulumi.dynamic import Resource

from gpu_platform.kube import lifecycle_providers as providers


def _keeping_kubeconfig_secret(opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions.merge(
        opts, pulumi.ResourceOptions(additional_secret_outputs=["kubeconfig"])
    )


class LoginCheck(Resource, module="gpu-platform", name="LoginCheck"):
    """Fails every preview and update while a command is not on PATH. `commands` maps each to a hint."""

    def __init__(
        self, name: str, commands: Mapping[str, str], opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(providers.LoginCheckProvider(), name, {"commands": dict(commands)}, opts)


class ClusterGate(Resource, module="gpu-platform", name="ClusterGate"):
    """Exists once the cluster accepts us as an admin. Its id is the UID of the kube-system namespace.

    Deleting the gate of an `owned` cluster first removes its load balancers and disposable volumes.
    """

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Input[str],
        cloud_cluster_id: pulumi.Input[str] | None,
        owned: bool,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {
            "kubeconfig": pulumi.Output.secret(kubeconfig),
            "cloudClusterId": cloud_cluster_id,
            "owned": owned,
            "preview": pulumi.runtime.is_dry_run(),  # a provider is not told; `check` takes it out again
        }
        super().__init__(providers.ClusterGateProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class NamespaceGuard(Resource, module="gpu-platform", name="NamespaceGuard"):
    """Goes before a namespace: refuses a foreign or terminating one, and explains one that will not go."""

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Input[str],
        cluster_id: pulumi.Input[str],
        namespace: str,
        owner: str,
        wait_until_gone: bool,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {
            "kubeconfig": pulumi.Output.secret(kubeconfig),
            "clusterId": cluster_id,
            "namespace": namespace,
            "owner": owner,
            "waitUntilGone": wait_until_gone,
        }
        super().__init__(providers.NamespaceGuardProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class FarewellNotice(Resource, module="gpu-platform", name="FarewellNotice"):
    """Prints its message when it is deleted."""

    def __init__(
        self, name: str, message: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(providers.FarewellNoticeProvider(), name, {"message": message}, opts)
