"""A Job whose success shows that something really works."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.kube.scope import Scope


def proof_job(
    scope: Scope,
    role: str,
    *,
    namespace: pulumi.Input[str],
    prefix: str,
    pod: Mapping[str, Any],
    timeout: int,
    subject: pulumi.Input[str] = "",
    after: Sequence[pulumi.Resource] = (),
) -> k8s.batch.v1.Job:
    """Runs again when `pod` or `subject` changes, and on the next `up` if it did not succeed."""
    spec: Any = {
        "backoffLimit": 3,
        "template": {
            "metadata": {"annotations": {"gpu-platform/proves": subject}},
            "spec": {"restartPolicy": "Never", "automountServiceAccountToken": False, **pod},
        },
    }
    return k8s.batch.v1.Job(
        scope.child(role),
        metadata={
            # A generated name cannot collide with a Job that an interrupted run left behind.
            "generate_name": f"{prefix[:50].rstrip('-')}-",
            "namespace": namespace,
            "annotations": {"pulumi.com/replaceUnready": "true", "pulumi.com/timeoutSeconds": str(timeout)},
        },
        spec=spec,
        opts=scope.options(*after, replace_on_changes=["spec.template"]),
    )
