"""What `recover` deletes, what it leaves to a person, and what it never touches."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from gpu_platform.cli.main import app
from gpu_platform.cli.recover.plan import plan_recovery
from gpu_platform.cli.recover.state import StackState
from gpu_platform.sandbox.control_plane import ControlPlane

PROVIDER = "urn:pulumi:s::p::pulumi:providers:kubernetes::k8s"
PULUMI = "pulumi-kubernetes-0123abcd"
RELEASE = "kubernetes:helm.sh/v3:Release"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        yield plane


def resource(type_, inputs, **more):
    urn = f"urn:pulumi:s::p::{type_}::it"
    return {"urn": urn, "type": type_, "inputs": inputs, "provider": f"{PROVIDER}::1", **more}


def plan_for(plane, creating=(), held=(), *, since=timedelta(0), cluster="ours"):
    secret = {
        "4dabf18193072939515e22adb298388d": "1b47",
        "plaintext": json.dumps(json.dumps(plane.kubeconfig())),
    }
    provider = resource("pulumi:providers:kubernetes", {"kubeconfig": secret, "clusterIdentifier": cluster})
    provider |= {"urn": PROVIDER, "id": "1", "created": (datetime.now(UTC) + since).isoformat()}
    gate = resource("pulumi-python:dynamic/gpu-platform:ClusterGate", {}, id="ours")
    pending = [{"type": "creating", "resource": each} for each in creating]
    deployment = {"resources": [gate, provider, *held], "pending_operations": pending}
    return plan_recovery(StackState(json.dumps({"deployment": deployment})))


def put(plane, kind, name, *, by=PULUMI, namespace="default", **body):
    """Creates an object, and returns it as a resource of the state."""
    place = {} if kind == "Namespace" else {"namespace": namespace}
    whole = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **place}, **body}
    path = f"/api/v1/{f'namespaces/{namespace}/' if place else ''}{kind.lower()}s"
    plane.client.request("POST", path, json=whole, params={"fieldManager": by})
    return resource(f"kubernetes:core/v1:{kind}", whole)


def release(plane, name, *statuses):
    for version, status in enumerate(statuses, 1):
        labels = {"owner": "helm", "name": name, "version": str(version), "status": status}
        metadata = {"name": f"{name}.v{version}", "namespace": "default", "labels": labels}
        plane.client.create("secrets", {"metadata": metadata})
    return resource(RELEASE, {"name": name, "namespace": "default"}, id=f"default/{name}")


def doomed(plan):
    return [removal.subject.name for removal in plan.removals]


def test_only_what_the_killed_run_made_is_deleted(plane):
    ours, owners = put(plane, "Secret", "ours"), put(plane, "Secret", "owners", by="kubectl")
    charts = put(plane, "Secret", "charts")
    plane.client.patch(
        "secrets", "charts", "default", {"metadata": {"annotations": {"meta.helm.sh/release-name": "x"}}}
    )
    never_made = resource(ours["type"], {**ours["inputs"], "metadata": {"name": "never-made"}})
    assert doomed(plan_for(plane, [ours], since=timedelta(hours=1))) == []
    assert doomed(plan_for(plane, [ours], [{**ours, "id": "default/ours"}])) == []
    elsewhere = plan_for(plane, [ours], cluster="another")
    assert (doomed(elsewhere), len(elsewhere.by_hand)) == ([], 1)

    plan = plan_for(plane, [ours, owners, charts, never_made, put(plane, "Namespace", "empty")])
    assert (doomed(plan), plan.by_hand) == (["ours", "empty"], [])
    for removal in plan.removals:
        removal.carry_out()
    assert (plane.client.get("secrets", "ours", "default"), plane.client.get("namespaces", "empty")) == (
        None,
        None,
    )


def test_what_may_hold_data_is_left_to_a_person(plane, eventually):
    used = put(plane, "Namespace", "used")
    idle, mounted = (
        put(plane, "PersistentVolumeClaim", n, namespace="used", spec=CLAIM) for n in ("idle", "mounted")
    )
    eventually(lambda: plane.client.get("serviceaccounts", "default", "used"))
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "mounted"}}
    put(
        plane,
        "Pod",
        "job",
        namespace="used",
        spec={"containers": [{"name": "c", "image": "i"}], "volumes": [volume]},
    )

    plan = plan_for(plane, [used, idle, mounted])

    assert doomed(plan) == ["idle"]
    assert [line.split(" is ")[0] for line in plan.by_hand] == [
        "Namespace used",
        "PersistentVolumeClaim used/mounted",
    ]


def test_only_unfinished_revisions_of_the_stacks_releases_are_forgotten(plane):
    installs = [release(plane, "killed", "pending-install"), release(plane, "outlived", "deployed")]
    owners = release(plane, "veteran", "superseded", "deployed")
    upgrade = release(plane, "upgraded", "deployed", "pending-upgrade")
    release(plane, "neighbour", "pending-install")

    plan = plan_for(plane, [*installs, owners, upgrade], [upgrade])

    assert doomed(plan) == ["killed.v1", "outlived.v1", "upgraded.v2"]
    assert doomed(plan_for(plane, installs, since=timedelta(hours=1))) == []


def test_a_cloud_resource_is_named_with_the_twin_to_keep(plane):
    pool = resource(
        "aws:eks/nodeGroup:NodeGroup", {"clusterName": "ml", "password": "hush"}, provider="aws::1"
    )
    [line] = plan_for(plane, [pool], [{**pool, "id": "ml:old"}]).by_hand
    assert line == "aws:eks/nodeGroup:NodeGroup it (clusterName=ml); keep ml:old, which the stack holds"


def test_without_a_terminal_it_needs_yes():
    result = CliRunner().invoke(app, ["recover", "--stack", "any"])
    assert (result.exit_code, "no terminal" in result.output) == (2, True)
