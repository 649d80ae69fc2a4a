"""A resource that is deleted together with a Helm release, so that the uninstall never waits in silence."""

import pulumi
from pulumi.dynamic import Resource

from gpu_platform.kube.lifecycle_providers import Props, _ClusterBoundProvider
from gpu_platform.kube.scope import Scope


class UninstallGuardProvider(_ClusterBoundProvider):
    """Every stack's state refers to this class by module and name: see `lifecycle_providers`."""

    inputs = ("kubeconfig", "clusterId", "namespace")

    def delete(self, _id: str, props: Props) -> None:
        from gpu_platform.kube.guards.deletion_watch import watch_deletions

        watch_deletions(props["kubeconfig"], props["clusterId"], namespace=props["namespace"])


class UninstallGuard(Resource, module="gpu-platform", name="UninstallGuard"):
    """Has the dependencies of its release, and so is deleted at the same time.

    It does not depend on the release itself. Pulumi CLI 3.122 to 3.130 corrupt the state when they retry the
    failed replacement of a resource that another depends on.
    """

    def __init__(
        self,
        scope: Scope,
        role: str,
        *,
        namespace: pulumi.Input[str],
        after: pulumi.Input[list[pulumi.Resource]],
    ) -> None:
        inputs = {
            "kubeconfig": scope.cluster.kubeconfig,
            "clusterId": scope.cluster.identifier,
            "namespace": namespace,
        }
        opts = pulumi.ResourceOptions(
            parent=scope.component, depends_on=after, additional_secret_outputs=["kubeconfig"]
        )
        super().__init__(UninstallGuardProvider(), scope.child(role), inputs, opts)
