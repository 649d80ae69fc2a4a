"""What anything that goes into a cluster needs to know of it."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.core.component import Component
from gpu_platform.kube.lifecycle import ClusterGate, DestroyGuard


class ClusterHandle(Component):
    kubeconfig: pulumi.Output[str]
    provider: k8s.Provider
    identifier: pulumi.Output[str]
    """Changes exactly when the cluster is another one, even under the same name."""
    owned: bool
    """Whether the cluster goes when the stack goes."""
    system_needs: list[pulumi.Resource]
    """What an ordinary pod needs."""
    workload_needs: list[pulumi.Resource]
    """What a workload may need besides: GPU pools, storage classes, the autoscaler."""

    def resource_options(self, opts: pulumi.ResourceOptions | None = None) -> pulumi.ResourceOptions:
        """For your own Kubernetes resources: created after the pools and storage, and deleted before them."""
        ours = pulumi.ResourceOptions(
            provider=self.provider, depends_on=[*self.system_needs, *self.workload_needs]
        )
        return pulumi.ResourceOptions.merge(ours, opts)

    def delete_after_destroy_guard(self, *resources: pulumi.Resource) -> None:
        """A component names its last resources here, so that a destroy that has to stop deletes nothing."""
        self._guarded += resources

    def _connect(
        self,
        kubeconfig: pulumi.Output[str],
        cloud_cluster_id: pulumi.Input[str] | None,
        system: Sequence[pulumi.Resource],
        *,
        owned: bool,
        after: pulumi.Output[list[pulumi.Resource]],
    ) -> None:
        self.owned = owned
        self.kubeconfig = pulumi.Output.secret(kubeconfig)
        gate = ClusterGate(
            f"{self.component_name}-gate",
            kubeconfig=self.kubeconfig,
            cloud_cluster_id=cloud_cluster_id,
            owned=owned,
            opts=pulumi.ResourceOptions(parent=self, depends_on=after.apply(lambda first: [*first, *system])),
        )
        self.identifier = gate.id
        self.system_needs = [*system, gate]
        self.workload_needs = []
        self.provider = k8s.Provider(
            self.component_name,
            kubeconfig=self.kubeconfig,
            # Depends on the gate by `depends_on` alone. If this input did, Pulumi CLI 3.125 would take the
            # provider for replaced in a targeted destroy, close it, and fail with a gRPC error.
            cluster_identifier=pulumi.Output(set(), gate.id.future(), gate.id.is_known()),
            # Otherwise a rotated key would delete its secret before creating the new one.
            enable_secret_mutable=True,
            opts=pulumi.ResourceOptions(parent=self, depends_on=[gate]),
        )
        self._guarded: list[pulumi.Resource] = [self.provider]
        DestroyGuard(
            f"{self.component_name}-destroy",
            kubeconfig=self.kubeconfig,
            cluster_id=self.identifier,
            owned=owned,
            # `destroy --exclude-protected` keeps all that a protected resource depends on.
            after=gate.urn.apply(lambda _: "" if self.is_protected else self._once_all_guarded_exist()),
            # Under the gate, because an add-on that depends on this component must not wait for the guard.
            opts=pulumi.ResourceOptions(parent=gate, protect=self.is_protected),
        )

    def _once_all_guarded_exist(self) -> pulumi.Output[str]:
        """An empty string that depends on them all, also on those that are declared while it waits."""
        count = len(self._guarded)
        return pulumi.Output.all(*(each.urn for each in self._guarded)).apply(
            lambda _: "" if len(self._guarded) == count else self._once_all_guarded_exist()
        )
