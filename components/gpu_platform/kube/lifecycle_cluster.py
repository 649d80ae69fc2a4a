"""Whether a cluster answers, which cluster it is, and whether it takes us for an admin."""

import time

from gpu_platform.diagnosis.client import FORGET_CLUSTER, AccessError, Client, client_for
from gpu_platform.diagnosis.finding import Finding
from gpu_platform.kube.lifecycle_report import Reporter

POLL_SECONDS = 2.0
_NEW_CLUSTER_SECONDS = 600  # a role assignment can take this long to reach a new cluster
_KNOWN_CLUSTER_SECONDS = 30  # and a changed address list this long
_BLIP_SECONDS = 3
_EXPLAIN_AFTER_SECONDS = 15


def patience(*, owned: bool, is_new: bool) -> float:
    if not owned:
        return _BLIP_SECONDS
    return _NEW_CLUSTER_SECONDS if is_new else _KNOWN_CLUSTER_SECONDS


def identify(client: Client) -> str:
    """The UID of kube-system, which lasts exactly as long as the cluster."""
    namespace = client.body(client.request("GET", "/api/v1/namespaces/kube-system"))
    return str(namespace["metadata"]["uid"])


def wait_for_access(kubeconfig: str, seconds: float) -> str:
    """The cluster's id, once it accepts us as an admin."""
    client = client_for(kubeconfig)
    reporter = Reporter()
    explain_after = _EXPLAIN_AFTER_SECONDS if seconds > _KNOWN_CLUSTER_SECONDS else _BLIP_SECONDS
    started = time.monotonic()
    while True:
        try:
            cluster_id = identify(client)
            _require_admin(client)
        except AccessError as error:
            waited = time.monotonic() - started
            is_local = error.findings[0].code in ("login-failed", "bad-kubeconfig")  # waiting mends neither
            if waited >= (min(seconds, _KNOWN_CLUSTER_SECONDS) if is_local else seconds):
                raise
            if waited >= explain_after:
                reporter.tell(*error.findings)
            time.sleep(POLL_SECONDS)
        else:
            return cluster_id


def is_gone(kubeconfig: str, cluster_id: str) -> bool:
    """Whether nothing, or another cluster, answers. A login command may fail too once its cluster is gone."""
    try:
        return identify(client_for(kubeconfig)) != cluster_id
    except AccessError:
        return True


def wrong_cluster(kubeconfig: str, *, expected: str, found: str) -> Finding:
    cause = (
        f"The kubeconfig leads to another cluster than the one that this stack was deployed to: the UID of "
        f"kube-system is {found}, not {expected}."
    )
    remedy = (
        "Point cluster.kubeconfig and cluster.context at the first cluster again. To move, destroy the stack "
        "there first, or use a new stack. If the first cluster is gone for good, make Pulumi forget it, and "
        f"deploy again:\n{FORGET_CLUSTER}"
    )
    return Finding("wrong-cluster", str(client_for(kubeconfig)), cause, remedy)


def _require_admin(client: Client) -> None:
    # Asked of what the charts need, since a cloud's own authorizer may not answer for a wildcard.
    for group, resource in (
        ("rbac.authorization.k8s.io", "clusterrolebindings"),
        ("apiextensions.k8s.io", "customresourcedefinitions"),
        ("", "namespaces"),
    ):
        review = {"spec": {"resourceAttributes": {"verb": "create", "group": group, "resource": resource}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        if not client.body(client.request("POST", path, json=review))["status"]["allowed"]:
            raise client.rejected(f"The cluster knows this identity, but does not let it create {resource}.")
