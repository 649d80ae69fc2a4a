"""Tells what a stack manages, so that a remedy can name the stack's key instead of an edit by hand.

The labels are spelt out here because the layers that write them lie above this one.
"""

from gpu_platform.diagnosis.objects import KubeObject
from gpu_platform.diagnosis.snapshot import Snapshot

SYSTEM_POOL = "system"


def is_stack_namespace(snapshot: Snapshot, name: str) -> bool:
    namespace = snapshot.named("Namespace", name)
    return namespace is not None and namespace.labels.get("app.kubernetes.io/managed-by") == "gpu-platform"


def pool_of(node: KubeObject) -> str | None:
    """None in an existing cluster, and for the system pool of AKS, which has no such label."""
    return node.labels.get("gpu-platform/pool")


def values_hint(snapshot: Snapshot, namespace: str) -> str:
    """A sentence to append to advice about a pod's spec. Empty outside the stack's namespaces."""
    if not is_stack_namespace(snapshot, namespace):
        return ""
    return (
        " For a chart of the stack, use gpuOperator.values, ingress.values, ingress.certManager.values, "
        "tao.values or the HelmApp's values: a later pulumi up can undo an edit made in the cluster."
    )
