"""A namespace of our own, whose deletion never makes Pulumi sit out a timeout."""

from collections.abc import Mapping, Sequence

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.core.fields import PodSecurity
from gpu_platform.kube.lifecycle import NamespaceGuard
from gpu_platform.kube.scope import Scope


def create_namespace(
    scope: Scope,
    role: str,
    name: str,
    *,
    pod_security: PodSecurity | None = None,
    labels: Mapping[str, str] | None = None,
    after: Sequence[pulumi.Resource] = (),
) -> pulumi.Output[str]:
    """Returns the name as an Output, so that whatever is put there depends on the namespace."""
    cluster = scope.cluster
    owner = f"{pulumi.get_project()}/{pulumi.get_stack()}/{scope.child(role)}"
    guard = NamespaceGuard(
        scope.child(role),
        kubeconfig=cluster.kubeconfig,
        cluster_id=cluster.identifier,
        namespace=name,
        owner=owner,
        wait_until_gone=not cluster.owned,
        opts=pulumi.ResourceOptions(parent=scope.component, depends_on=[*cluster.system_needs, *after]),
    )
    all_labels = {**(labels or {}), "app.kubernetes.io/managed-by": "gpu-platform"}
    if pod_security:
        all_labels["pod-security.kubernetes.io/enforce"] = pod_security
    namespace = k8s.core.v1.Namespace(
        scope.child(role),
        metadata={
            "name": name,
            "labels": all_labels,
            # The guard does the waiting, because it can say what holds a namespace.
            "annotations": {"pulumi.com/skipAwait": "true", "gpu-platform/owner": owner},
        },
        opts=scope.options(guard, *after),
    )
    return named_after(namespace, name)


def named_after(resource: pulumi.Resource, name: str) -> pulumi.Output[str]:
    """Depends on the resource, yet is known in every preview, so that nothing looks replaced."""
    return resource.urn.apply(lambda _: name)
