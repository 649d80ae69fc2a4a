"""Namespaces and objects that will not go."""

import json
import re
import shlex
from collections.abc import Iterator

from gpu_platform.diagnosis.finding import Finding, Progress
from gpu_platform.diagnosis.objects import KubeObject
from gpu_platform.diagnosis.rules import News
from gpu_platform.diagnosis.snapshot import Snapshot
from gpu_platform.diagnosis.text import one_line

FINALIZER_SECONDS = 15
_SLOW_SECONDS = 600
_POD_SECONDS = 120  # beyond its grace period, which the deletion timestamp already includes
BALANCER_FINALIZER = re.compile(r"load-?balancer|service\.(k8s\.aws|eks\.amazonaws\.com)|gke\.networking\.io")
# These stand for real work, such as a cloud removing a disk, or wait for other objects.
_SLOW_FINALIZER = re.compile(
    BALANCER_FINALIZER.pattern + r"|^(foregroundDeletion|orphan)$|kubernetes\.io/|\.k8s\.(io|aws)/|^external-"
)


def stuck_objects(snapshot: Snapshot, namespace: str | None) -> News:
    for kind in ("Pod", "PersistentVolumeClaim", "Service"):
        for subject in snapshot.all(kind, namespace):
            if subject.is_terminating:
                yield held(snapshot, subject)


def stuck_namespaces(snapshot: Snapshot, namespace: str | None) -> News:
    for subject in snapshot.all("Namespace"):
        if subject.is_terminating and namespace in (None, subject.name):
            yield from namespace_blockers(snapshot, subject)


def dead_api_services(snapshot: Snapshot, _namespace: str | None) -> News:
    for service in _unavailable(snapshot):
        condition = service.condition("Available")
        starting = snapshot.since(condition.get("lastTransitionTime")) < 120
        if starting and condition.get("reason") != "ServiceNotFound":
            yield Progress(str(service), "waiting for its pods")
        else:
            yield _dead(snapshot, service)


def namespace_blockers(snapshot: Snapshot, namespace: KubeObject, *, at_once: bool = False) -> News:
    """The namespace's conditions can be a minute old, so each blocker that they name is looked up."""
    waited = snapshot.since(namespace.get("metadata.deletionTimestamp"))
    news: list[Finding | Progress] = []
    if at_once or (namespace.holds("NamespaceDeletionDiscoveryFailure") and waited >= FINALIZER_SECONDS):
        news += [_dead(snapshot, service) for service in _unavailable(snapshot)]
    news += [held(snapshot, subject, at_once=at_once) for subject in _remaining(snapshot, namespace)]
    if _own_finalizers(namespace):
        news.append(held(snapshot, namespace, at_once=at_once))
    yield from news
    if not any(isinstance(item, Finding) for item in news):
        if at_once or (not news and waited > _SLOW_SECONDS):
            yield still_terminating(snapshot, namespace)
        else:
            yield Progress(str(namespace), "being deleted")


def still_terminating(snapshot: Snapshot, namespace: KubeObject) -> Finding:
    notes = [c.get("message", "") for c in namespace.get("status.conditions", []) if c["status"] == "True"]
    cause = one_line(f"It is being deleted, and takes no new objects until it is gone. {'; '.join(notes)}")
    wait = snapshot.kubectl("wait", "--for=delete", f"namespace/{namespace.name}", "--timeout=10m")
    return Finding("terminating-namespace", str(namespace), cause, f"Wait, then run Pulumi again:\n{wait}")


def held(snapshot: Snapshot, subject: KubeObject, *, at_once: bool = False) -> Finding | Progress:
    """Why an object that was deleted is still there."""
    waited = snapshot.since(subject.get("metadata.deletionTimestamp"))
    finalizers = _own_finalizers(subject) if subject.kind == "Namespace" else subject.finalizers
    for finalizer in finalizers:
        if is_slow_finalizer(finalizer):
            stuck = waited >= _SLOW_SECONDS and not _waits_for_others(snapshot, subject, finalizer)
        else:
            stuck = subject.is_terminating and (at_once or waited >= FINALIZER_SECONDS)
        if stuck:
            return _stuck_finalizer(snapshot, subject, finalizer)
    if subject.kind == "Pod" and not finalizers and waited >= _POD_SECONDS:
        cause = "Its grace period is over, and its node has not confirmed that it stopped."
        remedy = "Mend or remove the node. Once you know that the pod no longer runs:\n"
        remedy += snapshot.command("delete", subject, "--grace-period=0", "--force")
        return Finding("stuck-pod", str(subject), cause, remedy)
    return Progress(str(subject), "being deleted")


def is_slow_finalizer(finalizer: str) -> bool:
    return bool(_SLOW_FINALIZER.search(finalizer))


def _waits_for_others(snapshot: Snapshot, subject: KubeObject, finalizer: str) -> bool:
    """Then those others are the cause, and taking this finalizer away would be the wrong remedy."""
    if finalizer == "kubernetes.io/pvc-protection":
        return bool(pods_using(snapshot, subject))
    return finalizer == "foregroundDeletion"


def pods_using(snapshot: Snapshot, claim: KubeObject) -> list[KubeObject]:
    return [pod for pod in snapshot.all("Pod", claim.namespace) if claim.name in claims_of(pod)]


def claims_of(pod: KubeObject) -> list[str]:
    return [
        f"{pod.name}-{volume['name']}" if "ephemeral" in volume else volume[source]["claimName"]
        for volume in pod.get("spec.volumes", [])
        for source in ("persistentVolumeClaim", "ephemeral")
        if source in volume
    ]


def _own_finalizers(namespace: KubeObject) -> list[str]:
    every = [*namespace.finalizers, *namespace.get("spec.finalizers", [])]
    return [name for name in every if name not in ("kubernetes", "foregroundDeletion")]


def _stuck_finalizer(snapshot: Snapshot, subject: KubeObject, finalizer: str) -> Finding:
    cause = f"It was deleted, but nothing removes its finalizer {finalizer}."
    if subject.namespace:
        cause += f" Namespace {subject.namespace} cannot be deleted while it is there."
    if finalizer in subject.finalizers:
        path = f"/metadata/finalizers/{subject.finalizers.index(finalizer)}"
        patch = [{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]
        command = snapshot.command("patch", subject, "--type=json", "-p", json.dumps(patch))
    else:  # a namespace's spec.finalizers change only through its finalize endpoint
        kept = [name for name in subject.get("spec.finalizers") if name != finalizer]
        endpoint = f"/api/v1/namespaces/{subject.name}/finalize"
        steps = [
            snapshot.command("get", subject, "-o", "json"),
            shlex.join(["jq", f".spec.finalizers = {json.dumps(kept)}"]),
            snapshot.kubectl("replace", "--raw", endpoint, "-f", "-"),
        ]
        command = " | ".join(steps)
    remedy = (
        "Get the controller that owns this finalizer running again. If it is gone for good, clean up what it "
        f"would have, then remove the finalizer and run Pulumi again:\n{command}"
    )
    return Finding("stuck-finalizer", str(subject), cause, remedy)


_KINDS = {
    "configmaps": "ConfigMap",
    "persistentvolumeclaims": "PersistentVolumeClaim",
    "pods": "Pod",
    "secrets": "Secret",
    "services": "Service",
}


def _remaining(snapshot: Snapshot, namespace: KubeObject) -> Iterator[KubeObject]:
    message = namespace.condition("NamespaceContentRemaining").get("message", "")
    for resource in re.findall(r"([a-z0-9.-]+?)\.? has \d+ resource instances", message):
        for raw in snapshot.source.remaining(namespace.name, resource):
            yield KubeObject(_KINDS.get(resource, resource), raw)


def _unavailable(snapshot: Snapshot) -> list[KubeObject]:
    services = snapshot.all("APIService")
    return [service for service in services if service.condition("Available").get("status") == "False"]


def _dead(snapshot: Snapshot, service: KubeObject) -> Finding:
    condition = service.condition("Available")
    cause = (
        f"It is unavailable ({condition.get('reason')}: {one_line(condition.get('message', ''))}). "
        "While any API service is down, Kubernetes deletes no namespace."
    )
    backend = service.get("spec.service.namespace", "kube-system")
    remedy = (
        f"Get the pods behind Service {backend}/{service.get('spec.service.name')} running:\n"
        f"{snapshot.kubectl('get', 'pods', namespace=backend)}\n"
        f"Or, if it was uninstalled, remove what it left:\n{snapshot.command('delete', service)}"
    )
    return Finding("dead-apiservice", str(service), cause, remedy)
