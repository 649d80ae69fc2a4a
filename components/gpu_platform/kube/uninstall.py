"""A resource that is deleted just before its Helm release, so that the uninstall never waits in silence."""

import pulumi
from pulumi.dynamic import CreateResult, Resource

from gpu_platform.kube.lifecycle_providers import Props, _ClusterBoundProvider, _without_traceback
from gpu_platform.kube.scope import Scope


class UninstallGuardProvider(_ClusterBoundProvider):
    """Every stack's state refers to this class by module and name: see `lifecycle_providers`."""

    inputs = ("kubeconfig", "clusterId", "namespace", "release", "knownChart", "owned")

    def create(self, props: Props) -> CreateResult:
        return CreateResult("guard", self._outputs(props))

    def delete(self, _id: str, props: Props) -> None:
        from gpu_platform.kube.uninstall_watch import prepare_uninstall

        with _without_traceback():
            prepare_uninstall(
                props["kubeconfig"],
                props["clusterId"],
                props["namespace"],
                props["release"],
                known_chart=props["knownChart"],
                owned=props["owned"],
            )


class UninstallGuard(Resource, module="gpu-platform", name="UninstallGuard"):
    """It is never replaced, since deleting it acts on the release.

    Only of a `known_chart` does it delete anything: what another's finalizers stand for is unknown.
    """

    def __init__(
        self,
        scope: Scope,
        role: str,
        release: pulumi.Resource,
        *,
        namespace: pulumi.Input[str],
        release_name: str,
        known_chart: bool,
    ) -> None:
        inputs = {
            "kubeconfig": scope.cluster.kubeconfig,
            "clusterId": scope.cluster.identifier,
            "namespace": namespace,
            "release": release_name,
            "knownChart": known_chart,
            "owned": scope.cluster.owned,
        }
        # The release's child, so that it inherits `protect` and `retain_on_delete`.
        opts = pulumi.ResourceOptions(
            parent=release, depends_on=[release], additional_secret_outputs=["kubeconfig"]
        )
        super().__init__(UninstallGuardProvider(), scope.child(role), inputs, opts)
