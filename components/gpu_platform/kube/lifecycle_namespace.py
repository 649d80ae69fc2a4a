"""What a NamespaceGuard does in the cluster."""

import contextlib
import time
from functools import cache

from gpu_platform.diagnosis.client import AccessError, Client, client_for
from gpu_platform.diagnosis.finding import Finding, FindingError
from gpu_platform.diagnosis.objects import KubeObject
from gpu_platform.diagnosis.rules.deletion import namespace_blockers, still_terminating
from gpu_platform.diagnosis.rules.releases import left_pending
from gpu_platform.diagnosis.snapshot import LiveSource, Snapshot
from gpu_platform.kube.lifecycle_cluster import identify
from gpu_platform.kube.lifecycle_report import Reporter, forgets_unreachable, say

MANAGED_BY = ("app.kubernetes.io/managed-by", "gpu-platform")
OWNER_ANNOTATION = "gpu-platform/owner"
_POLL_SECONDS = 0.5
_STILL_SECONDS = 4  # a blocker counts once nothing else has moved for this long
_LONGEST_STILL_SECONDS = 900
_OUTAGE_SECONDS = 15


def require_usable(kubeconfig: str, name: str, *, owner: str, former_owner: str | None) -> None:
    """Refuse a namespace that is terminating or somebody else's. A new guard has no `former_owner`."""
    client = client_for(kubeconfig)
    try:
        namespace = _find(client, name)
    except AccessError:
        if former_owner is not None:
            return  # the cluster's gate has said so, once for all namespaces
        raise
    if namespace is None:
        return
    snapshot = Snapshot(LiveSource(client))
    if namespace.is_terminating:
        blockers = [
            n for n in namespace_blockers(snapshot, namespace, at_once=True) if isinstance(n, Finding)
        ]
        raise FindingError(*dict.fromkeys([*blockers, still_terminating(snapshot, namespace)]))
    # A renamed stack is still the owner, and is about to write its new name.
    if former_owner is None or namespace.annotations.get(OWNER_ANNOTATION) != former_owner:
        _require_owner(snapshot, namespace, owner)
    # This run has not started on the namespace's releases yet, so it is not what keeps one pending.
    with contextlib.suppress(AccessError):
        for record in _first_look(client).all("PendingRelease", name):
            say(left_pending(snapshot, record))


def wait_until_gone(kubeconfig: str, cluster_id: str, name: str) -> None:
    """Return once the namespace is gone; raise as soon as it is plainly stuck."""
    client = client_for(kubeconfig)
    reporter = Reporter()
    started = moved = answered = time.monotonic()
    seen: set[str] = set()
    while True:
        try:
            namespace = _find(client, name)
            # One that is not terminating was retained, or was never ours.
            if namespace is None or not namespace.is_terminating or identify(client) != cluster_id:
                return
            snapshot = Snapshot(LiveSource(client))
            news = list(namespace_blockers(snapshot, namespace))
        except AccessError:
            if forgets_unreachable():
                return
            if time.monotonic() - answered > _OUTAGE_SECONDS:
                raise
        else:
            answered = time.monotonic()
            remaining = {item.object for item in news}
            if seen - remaining - {str(namespace)}:
                moved = answered
            seen = remaining
            findings = [item for item in news if isinstance(item, Finding)]
            if findings and answered - moved >= _STILL_SECONDS:
                raise FindingError(*findings)
            if answered - moved > _LONGEST_STILL_SECONDS:
                raise FindingError(still_terminating(snapshot, namespace))
            if answered - started > 20 and not findings:
                reporter.tell(*news[:5])
        time.sleep(_POLL_SECONDS)


@cache
def _first_look(client: Client) -> Snapshot:
    return Snapshot(LiveSource(client))


def _find(client: Client, name: str) -> KubeObject | None:
    raw = client.find(f"/api/v1/namespaces/{name}")
    return KubeObject("Namespace", raw) if raw else None


def _require_owner(snapshot: Snapshot, namespace: KubeObject, owner: str) -> None:
    label, value = MANAGED_BY
    current = namespace.annotations.get(OWNER_ANNOTATION)
    if namespace.labels.get(label) == value and current == owner:
        return
    whose = f"belongs to {current}" if current and current != owner else "was not made by gpu-platform"
    cause = f"It already exists and {whose}. Destroying this stack would delete it, with all that it holds."
    remedy = (
        "Choose another namespace. Or, to hand this one to the stack, deletion included:\n"
        f"{snapshot.command('label', namespace, '--overwrite', f'{label}={value}')}\n"
        f"{snapshot.command('annotate', namespace, '--overwrite', f'{OWNER_ANNOTATION}={owner}')}\n"
        "Then let one run adopt it. That run adopts every other object that the stack declares, too:\n"
        "PULUMI_K8S_UPSERT_EXISTING_OBJECTS=true pulumi up"
    )
    raise FindingError(Finding("foreign-namespace", str(namespace), cause, remedy))
