"""The gate's waits, against scripted answers and a clock that only sleeping moves."""

from types import SimpleNamespace

import httpx
import pytest

from gpu_platform.diagnosis.client import Client
from gpu_platform.diagnosis.finding import FindingError, parse_findings
from gpu_platform.kube import lifecycle_cluster, lifecycle_sweep

BALANCER = {
    "metadata": {
        "name": "web",
        "namespace": "a",
        "finalizers": ["service.kubernetes.io/load-balancer-cleanup"],
    },
    "spec": {"type": "LoadBalancer"},
}


class Scripted(Client):
    def __init__(self):
        super().__init__({})
        self.now, self.admits_at, self.is_down, self.deleted = 0, 0, False, []

    def sleep(self, seconds):
        self.now += seconds

    def request(self, method, path, **_):
        if self.is_down:
            raise self._unreachable("refused")
        if self.now < self.admits_at:
            return httpx.Response(403, json={"message": "no role"})
        if method == "DELETE":
            self.deleted.append(path)
        items = [BALANCER] if path.endswith("/services") else []
        return httpx.Response(
            200, json={"metadata": {"uid": "uid"}, "status": {"allowed": True}, "items": items}
        )


@pytest.fixture
def cluster(monkeypatch):
    cluster = Scripted()
    for module in (lifecycle_cluster, lifecycle_sweep):
        monkeypatch.setattr(module, "client_for", lambda _: cluster)
        monkeypatch.setattr(
            module, "time", SimpleNamespace(monotonic=lambda: cluster.now, sleep=cluster.sleep)
        )
    return cluster


@pytest.mark.parametrize(("admits_at", "said"), [(10, 0), (400, 1)])
def test_a_new_cluster_gets_time_to_learn_of_our_role(cluster, capsys, admits_at, said):
    cluster.admits_at = admits_at
    assert lifecycle_cluster.wait_for_access("", lifecycle_cluster.patience(owned=True, is_new=True)) == "uid"
    assert capsys.readouterr().err.count("[forbidden-identity]") == said


def test_an_existing_cluster_does_not(cluster):
    cluster.admits_at = 10
    with pytest.raises(FindingError, match="forbidden-identity"):
        lifecycle_cluster.wait_for_access("", lifecycle_cluster.patience(owned=False, is_new=True))


def test_another_cluster_is_never_swept(cluster):
    lifecycle_sweep.release_cloud_resources("", "the uid of an earlier one")
    assert cluster.deleted == []


def test_a_cluster_that_is_gone_does_not_block_destroy(cluster, capsys):
    cluster.is_down = True
    lifecycle_sweep.release_cloud_resources("", "uid")
    assert "look for them in the cloud's console" in capsys.readouterr().err


def test_a_cluster_that_rejects_us_does(cluster):
    cluster.admits_at = 10_000
    with pytest.raises(FindingError, match="forbidden-identity"):
        lifecycle_sweep.release_cloud_resources("", "uid")


def test_the_wait_for_a_balancer_is_bounded(cluster):
    with pytest.raises(FindingError) as stopped:
        lifecycle_sweep.release_cloud_resources("", "uid")
    assert [(f.code, f.object) for f in parse_findings(str(stopped.value))] == [
        ("not-released", "Service a/web")
    ]
    assert set(cluster.deleted) == {"/api/v1/namespaces/a/services/web"}
