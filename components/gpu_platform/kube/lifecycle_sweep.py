"""Before our own cluster is deleted: removes what its controllers made in the cloud.

Once the controllers are gone, a load balancer or disk is billed for ever and blocks deleting the network.
"""

import time

from gpu_platform.diagnosis.client import AccessError, Client, client_for
from gpu_platform.diagnosis.finding import Finding, FindingError, Progress
from gpu_platform.diagnosis.objects import KubeObject
from gpu_platform.diagnosis.rules.deletion import BALANCER_FINALIZER, held, pods_using
from gpu_platform.diagnosis.snapshot import LiveSource, Snapshot
from gpu_platform.diagnosis.text import one_line
from gpu_platform.kube.lifecycle_cluster import identify
from gpu_platform.kube.lifecycle_report import Reporter, forgets_unreachable, say

_POLL_SECONDS = 0.5
_LONGEST_SECONDS = 900
_FIRST_ANSWER_SECONDS = 10
_OUTAGE_SECONDS = 60
# Any other volume lives on a node or in a share, so it costs nothing, and may have nobody to delete it.
_CLOUD_VOLUMES = ("csi", "awsElasticBlockStore", "azureDisk", "azureFile", "gcePersistentDisk", "flexVolume")
_COLLECTIONS = {
    "PersistentVolumeClaim": "/api/v1/namespaces/{}/persistentvolumeclaims",
    "Pod": "/api/v1/namespaces/{}/pods",
    "Service": "/api/v1/namespaces/{}/services",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets",
}


def release_cloud_resources(kubeconfig: str, cluster_id: str) -> None:
    client = client_for(kubeconfig)
    if not _is_still_there(client, cluster_id):
        return
    reporter = Reporter()
    started = answered = time.monotonic()
    while True:
        try:
            snapshot = Snapshot(LiveSource(client))
            doomed = _doomed(snapshot)
            for subject in doomed:
                if subject.kind in _COLLECTIONS and not subject.is_terminating:
                    reporter.tell(Progress(str(subject), "deleting it before the cluster goes"))
                    _delete(client, subject)
            if not doomed:
                return
            answered = time.monotonic()
            _judge(snapshot, doomed, reporter, waited=answered - started)
        except AccessError:
            if time.monotonic() - answered > _OUTAGE_SECONDS:
                raise
        time.sleep(_POLL_SECONDS if time.monotonic() - started < 10 else 4 * _POLL_SECONDS)


def _is_still_there(client: Client, cluster_id: str) -> bool:
    deadline = time.monotonic() + _FIRST_ANSWER_SECONDS
    while True:
        try:
            return identify(client) == cluster_id
        except AccessError as error:
            if time.monotonic() < deadline and not forgets_unreachable():
                time.sleep(2)
            elif error.is_unreachable or forgets_unreachable():
                say(
                    f"{client} does not answer, so it is taken to be gone. Load balancers and disks that "
                    "Kubernetes made for it could not be removed: look for them in the cloud's console."
                )
                return False
            else:
                raise  # it may well be alive, and its balancers with it


def _doomed(snapshot: Snapshot) -> list[KubeObject]:
    """What must be gone first, in the order in which to delete it. Volumes go by themselves."""
    doomed = [service for service in snapshot.all("Service") if _has_balancer(service)]
    for volume in snapshot.all("PersistentVolume"):
        reference = volume.get("spec.claimRef")
        if volume.get("spec.persistentVolumeReclaimPolicy") != "Delete" or not reference:
            continue
        claim = snapshot.named("PersistentVolumeClaim", reference["name"], reference["namespace"])
        if claim and claim.get("spec.volumeName", volume.name) == volume.name:
            # A pod that has no node holds no claim, and its controller would only make another.
            pods = [pod for pod in pods_using(snapshot, claim) if pod.get("spec.nodeName")]
            # A StatefulSet would make the claim anew, and so another disk.
            owners = [
                pod.workload for pod in pods_using(snapshot, claim) if pod.workload.kind == "StatefulSet"
            ]
            doomed += [*owners, claim, *pods]
        # One that is Available is reserved for a claim that never came, so nothing will reclaim it.
        in_cloud = any(source in volume.get("spec") for source in _CLOUD_VOLUMES)
        if in_cloud and volume.get("status.phase") != "Available":
            doomed.append(volume)
    return doomed


def _has_balancer(service: KubeObject) -> bool:
    if any(BALANCER_FINALIZER.search(finalizer) for finalizer in service.finalizers):
        return True
    # Somebody else's finalizer may keep the Service when its balancer is long gone.
    released = service.is_terminating and not service.get("status.loadBalancer.ingress")
    return service.get("spec.type") == "LoadBalancer" and not released


def _delete(client: Client, subject: KubeObject) -> None:
    path = f"{_COLLECTIONS[subject.kind].format(subject.namespace)}/{subject.name}"
    response = client.request("DELETE", path, params={"propagationPolicy": "Background"})
    if response.status_code != 404:
        client.body(response)


def _judge(snapshot: Snapshot, doomed: list[KubeObject], reporter: Reporter, waited: float) -> None:
    """Stop on what waiting cannot mend, and pass on what the cloud complains of meanwhile."""
    news = [held(snapshot, subject) for subject in doomed if subject.is_terminating]
    if findings := [item for item in news if isinstance(item, Finding)]:
        raise FindingError(*dict.fromkeys(findings))
    in_cloud = [subject for subject in doomed if subject.kind in ("Service", "PersistentVolume")]
    if waited > _LONGEST_SECONDS:
        raise FindingError(*(_not_released(snapshot, subject) for subject in in_cloud or doomed))
    if waited > 15:
        for subject in in_cloud:
            # A disk cannot be deleted until it is detached, so early complaints about one are normal.
            if _complaint(snapshot, subject) and (subject.kind == "Service" or waited > 120):
                reporter.tell(_not_released(snapshot, subject))
            else:
                reporter.tell(Progress(str(subject), "waiting for the cloud to remove it"))


def _complaint(snapshot: Snapshot, subject: KubeObject) -> str:
    events = snapshot.events(subject)
    return one_line(events[-1].get("message")) if events and events[-1].get("type") == "Warning" else ""


def _not_released(snapshot: Snapshot, subject: KubeObject) -> Finding:
    cause = "The cloud has not removed what is behind it, which would outlive the cluster. "
    remedy = "Mend what its events name, then destroy again:\n" + snapshot.command("describe", subject)
    if subject.kind == "PersistentVolume":
        keep = '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
        remedy += (
            f"\nOr keep the disk, and delete it yourself:\n{snapshot.command('patch', subject, '-p', keep)}"
        )
    return Finding("not-released", str(subject), (cause + _complaint(snapshot, subject)).strip(), remedy)
