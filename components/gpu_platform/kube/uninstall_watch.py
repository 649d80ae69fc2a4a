"""What an UninstallGuard does in the cluster.

Helm deletes a release's objects, waits for them until its timeout, and then says "context deadline exceeded".
Nothing can cut that wait short, so what may hold it up is settled before it begins.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from gpu_platform.diagnosis.client import AccessError, Client, client_for
from gpu_platform.diagnosis.finding import Finding, FindingError, Progress
from gpu_platform.diagnosis.objects import KubeObject
from gpu_platform.diagnosis.poller import POLL_SECONDS, Subscription
from gpu_platform.diagnosis.rules.deletion import held, is_slow_finalizer, pods_using
from gpu_platform.diagnosis.snapshot import LiveSource, Snapshot
from gpu_platform.diagnosis.uninstall import awaited_objects, delete_hooks
from gpu_platform.kube.lifecycle_cluster import identify
from gpu_platform.kube.lifecycle_report import Reporter, say
from gpu_platform.kube.uninstall_record import Member, ReleaseRecord

_FIRST_LOOK_SECONDS = 5  # most uninstalls are over by then
_LONGEST_SECONDS = 600
_reporter = Reporter()


def prepare_uninstall(
    kubeconfig: str, cluster_id: str, namespace: str, release: str, *, known_chart: bool, owned: bool
) -> None:
    """Raises only a finding. Whatever else goes wrong here, Helm is left to try."""
    try:
        client = client_for(kubeconfig)
        record = ReleaseRecord.find(client, namespace, release) if identify(client) == cluster_id else None
        if record is None:
            return
        stuck = _settle(client, record, owned=owned) if known_chart else []
        members = [member for member in record.members if member not in stuck]
        # The provider's process lasts as long as the run, and the engine shows what it prints.
        watch = partial(_quietly, partial(_watch, client, namespace, members))
        threading.Thread(target=watch, name="gpu-platform-uninstall", daemon=True).start()
    except Exception as error:
        if isinstance(error, FindingError) and not isinstance(error, AccessError):
            raise
        logging.getLogger(__name__).debug("The uninstall was not prepared", exc_info=True)


def _settle(client: Client, record: ReleaseRecord, *, owned: bool) -> list[Member]:
    """Deletes what something else holds, and takes what then stays out of Helm's hands.

    That goes with its namespace, whose guard or whose cluster's sweep does the waiting.
    """
    live = {member: subject for member in record.members if (subject := member.look(client))}
    own = {str(subject) for subject in live.values()}
    snapshot = Snapshot(LiveSource(client))
    in_use = [
        member
        for member, subject in live.items()
        if subject.kind == "PersistentVolumeClaim"
        and any(str(pod.workload) not in own for pod in pods_using(snapshot, subject))
    ]
    marked = [
        member for member, subject in live.items() if not all(map(is_slow_finalizer, subject.finalizers))
    ]
    for member in in_use:
        say(Progress(str(live[member]), "other pods use it, so it goes with its namespace"))
    for member in dict.fromkeys([*in_use, *marked]):
        response = client.request("DELETE", member.path, params={"propagationPolicy": "Background"})
        if response.status_code != 404:
            client.body(response)
    stuck = _wait_for(client, [member for member in marked if member not in in_use])
    # No namespace's guard would name these, and they would stay in the owner's cluster.
    if not owned and (
        outside := [finding for member, finding in stuck.items() if not live[member].namespace]
    ):
        raise FindingError(*outside)
    _reporter.tell(*stuck.values())
    if forgotten := [*in_use, *stuck]:
        record.forget(forgotten)
    return forgotten


def _wait_for(client: Client, members: list[Member]) -> dict[Member, Finding]:
    """Until each is gone, or held only by finalizers that nothing removes."""
    started = time.monotonic()
    while True:
        snapshot = Snapshot(LiveSource(client))
        left = {member: subject for member in members if (subject := member.look(client))}
        news = {member: held(snapshot, subject) for member, subject in left.items()}
        stuck = {member: item for member, item in news.items() if isinstance(item, Finding)}
        if len(stuck) == len(left) and not any(map(_is_with_the_cloud, left.values())):
            return stuck
        if time.monotonic() - started > _LONGEST_SECONDS:
            return {}
        time.sleep(POLL_SECONDS / 4)


def _is_with_the_cloud(subject: KubeObject) -> bool:
    """A load balancer must be gone before Pulumi deletes its address."""
    return subject.kind == "Service" and any(map(is_slow_finalizer, subject.finalizers))


def _watch(client: Client, namespace: str, members: list[Member]) -> None:
    """Names what holds up Helm's hooks and waits, and Pulumi's own, until the namespace's turn comes."""
    hooks, told = Subscription(namespace, False, _reporter.tell), set[tuple[str, str]]()
    started = time.monotonic()
    time.sleep(_FIRST_LOOK_SECONDS)
    while (raw := client.find(f"/api/v1/namespaces/{namespace}")) and "deletionTimestamp" not in raw[
        "metadata"
    ]:
        snapshot = Snapshot(LiveSource(client), running_for=time.monotonic() - started)
        left = {member: subject for member in members if (subject := member.look(client))}
        members = list(left)
        _reporter.tell(*awaited_objects(snapshot, namespace, list(left.values())))
        hooks.update(delete_hooks(snapshot, namespace), time.monotonic(), told)
        time.sleep(POLL_SECONDS)


def _quietly(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:  # such as the cluster going, which is what a destroy is for
        logging.getLogger(__name__).debug("The diagnosis of an uninstall ended", exc_info=True)
