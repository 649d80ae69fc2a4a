"""Declares a component's Kubernetes children."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from gpu_platform.core.component import Component
from gpu_platform.kube.handle import ClusterHandle
from gpu_platform.kube.watch import explain_while_waiting


@dataclass(frozen=True)
class Scope:
    component: Component
    cluster: ClusterHandle

    def child(self, role: str) -> str:
        return f"{self.component.component_name}-{role}"

    def options(self, *after: pulumi.Resource, **extra: Any) -> pulumi.ResourceOptions:
        """The cluster's provider, after the system pool and whatever else is named."""
        return pulumi.ResourceOptions(
            parent=self.component,
            provider=self.cluster.provider,
            depends_on=[*self.cluster.system_needs, *after],
            **extra,
        )

    def explain(
        self,
        namespace: str,
        *,
        until: Sequence[pulumi.Resource],
        after: Sequence[pulumi.Resource] = (),
        gpu_nodes: bool = False,
    ) -> None:
        """Prints on the component what is wrong in that namespace, for as long as Pulumi waits."""
        explain_while_waiting(
            self.component,
            kubeconfig=self.cluster.kubeconfig,
            namespace=namespace,
            after=[*self.cluster.system_needs, *after],
            until=until,
            gpu_nodes=gpu_nodes,
        )
