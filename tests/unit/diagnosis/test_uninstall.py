import base64
import gzip
import json

import httpx
import pytest

from gpu_platform.diagnosis.client import Client
from gpu_platform.diagnosis.objects import KubeObject
from gpu_platform.diagnosis.snapshot import Snapshot
from gpu_platform.diagnosis.uninstall import awaited_objects
from gpu_platform.kube import uninstall_watch
from gpu_platform.kube.uninstall_record import ReleaseRecord
from tests.support.snapshots import Recorded, ago, codes, pod, thing

MANIFEST = """---
apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
data:
  text: |
    one
    ---
    two
---
# Source: only a comment
---
apiVersion: v1
kind: ConfigMap
metadata: {name: held}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}
---
apiVersion: gone.example.com/v1
kind: Widget
metadata: {name: of-a-deleted-kind}
"""


class Cluster(Client):
    """Holds one release, and a ConfigMap whose finalizer nothing removes."""

    def __init__(self, manifest=MANIFEST):
        super().__init__({})
        self.writes = []
        packed = gzip.compress(json.dumps({"name": "web", "manifest": manifest}).encode())
        self.data = {"release": base64.b64encode(base64.b64encode(packed)).decode()}

    def request(self, method, path, **options):
        if method != "GET":
            self.writes.append((method, path.rpartition("/")[2]))
            self.data = json.loads(options["content"])["data"] if method == "PATCH" else self.data
            return httpx.Response(200, json={})
        held = {"finalizers": ["example.com/hold"], "deletionTimestamp": "2020-01-01T00:00:00Z"}
        record = thing("Secret", "record", metadata={"labels": {"version": "1"}}, data=self.data)
        answer = {
            "/api/v1": {"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": True}]},
            "/api/v1/namespaces/kube-system": {"metadata": {"uid": "ours"}},
            "/api/v1/namespaces/app/secrets": {"items": [record]},
            "/api/v1/namespaces/app/configmaps/notes": thing("ConfigMap", "notes"),
            "/api/v1/namespaces/app/configmaps/held": thing("ConfigMap", "held", metadata=held),
        }.get(path)
        return httpx.Response(200 if answer else 404, json=answer or {})

    def members(self):
        return [member.path.rpartition("/")[2] for member in ReleaseRecord.find(self, "app", "web").members]


@pytest.fixture
def prepare(monkeypatch):
    monkeypatch.setattr(uninstall_watch, "_watch", lambda *_: None)

    def prepare_(cluster, *, cluster_id="ours", known_chart=True):
        monkeypatch.setattr(uninstall_watch, "client_for", lambda _: cluster)
        uninstall_watch.prepare_uninstall("", cluster_id, "app", "web", known_chart=known_chart, owned=False)
        return cluster

    return prepare_


def test_only_the_held_object_is_taken_from_helm(prepare, capsys):
    assert Cluster().members() == ["notes", "held"]
    cluster = prepare(Cluster())
    assert (cluster.writes, cluster.members()) == ([("DELETE", "held"), ("PATCH", "record")], ["notes"])
    assert "[stuck-finalizer] ConfigMap app/held" in capsys.readouterr().err


def test_nothing_is_written_for_a_users_chart_another_cluster_or_an_unreadable_record(prepare):
    assert prepare(Cluster(), known_chart=False).writes == []
    assert prepare(Cluster(), cluster_id="another").writes == []
    assert prepare(Cluster(MANIFEST + "---\n{")).writes == []


def awaited(*objects, of_chart=()):
    subjects = [KubeObject(each["kind"], each) for each in of_chart]
    return list(awaited_objects(Snapshot(Recorded(objects)), "app", subjects))


@pytest.mark.parametrize(("manager", "expected"), [("pulumi-kubernetes-1a2b", 1), ("kubectl", 0)])
def test_only_what_pulumi_waits_for_is_named(manager, expected):
    held = {
        "deletionTimestamp": ago(20),
        "finalizers": ["a.example/b"],
        "managedFields": [{"manager": manager}],
    }
    assert codes(awaited(thing("secrets", "key", metadata=held))) == ["stuck-finalizer"] * expected


def test_a_claim_names_the_pod_that_keeps_it_unless_that_is_ending():
    held = {"deletionTimestamp": ago(20), "finalizers": ["kubernetes.io/pvc-protection"]}
    claim = thing("PersistentVolumeClaim", "data", metadata=held)
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    (finding,) = awaited(pod("train", volumes=volumes), of_chart=[claim])
    assert (finding.code, "kubectl -n app delete pod train" in finding.remedy) == ("claim-in-use", True)
    assert (
        awaited(pod("train", volumes=volumes, metadata={"deletionTimestamp": ago(1)}), of_chart=[claim]) == []
    )
