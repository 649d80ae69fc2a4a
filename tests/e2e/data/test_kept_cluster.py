"""Destroy and edits where `protect`, `retain_on_delete` or GPU_PLATFORM_ALLOW decides what stays."""

import pytest

from tests.support.clusters import cluster_args
from tests.support.live import (
    Objects,
    allowing,
    claim_and_volume,
    edit,
    other_team,
    pulumi,
    state_of,
    stopped_by,
    until,
    with_variables,
    write_project,
)
from tests.support.runbook import passed

pytestmark = [pytest.mark.both_clis, pytest.mark.exhaustive]

PROGRAM = """
import pulumi
from gpu_platform import GpuCluster, GpuOperator, GpuWorkspace

config = pulumi.Config()
options = {name: pulumi.ResourceOptions(**given) for name, given in config.require_object("options").items()}
cluster = GpuCluster("ml", config.require_object("cluster"), options.get("cluster"))
GpuOperator("ml", {"cluster": cluster})
GpuWorkspace("nlp", {"cluster": cluster}, options.get("workspace"))
"""


@pytest.fixture
def deployed(open_sandbox, tmp_path):
    def deploy(cloud="aks", **options):
        sandbox = open_sandbox(
            write_project(tmp_path, {"cluster": cluster_args(cloud), "options": options}, PROGRAM)
        )
        passed(sandbox.up())
        return sandbox

    return deploy


def is_going(sandbox, namespace):
    found = sandbox.kube.get("namespaces", namespace)
    return found is None or "deletionTimestamp" in found["metadata"]


def test_a_retained_cluster_and_workspace_outlive_destroy(deployed):
    sandbox = deployed(cluster={"retain_on_delete": True}, workspace={"retain_on_delete": True})
    team, records = other_team(sandbox), sandbox.records
    work = Objects(
        sandbox.kube, ("namespaces", "nlp", None), *claim_and_volume(sandbox.kube, "shared", "nlp")
    )
    with with_variables(sandbox, GPU_PLATFORM_ON_DESTROY="delete"):
        passed(sandbox.destroy())
    assert (sandbox.records, team.lost(), work.lost()) == (records, [], [])
    assert is_going(sandbox, "gpu-operator")


def test_leave_lets_destroy_pass_the_gate_of_a_cluster_that_stays(deployed):
    sandbox = deployed()
    team = other_team(sandbox)
    gate = {"target": [state_of(sandbox).one("ClusterGate").urn], "target_dependents": True}
    stopped_by(sandbox.destroy(**gate), "foreign-resources")
    with with_variables(sandbox, GPU_PLATFORM_ON_DESTROY="leave"):
        assert "team-b/db (a load balancer): left" in passed(sandbox.destroy(**gate)).log
    until(
        lambda: (
            sandbox.kube.get("namespaces", "nlp") is None
            and sandbox.kube.get("namespaces", "gpu-operator") is None
        )
    )
    passed(sandbox.up())
    assert team.lost() == []


def test_the_add_ons_of_a_protected_cluster_can_be_destroyed_alone(deployed):
    sandbox = deployed(cluster={"protect": True})
    team, records = other_team(sandbox), sandbox.records
    passed(pulumi(sandbox, "destroy", "--yes", "--exclude-protected"))
    assert (sandbox.records, team.lost()) == (records, [])
    assert is_going(sandbox, "gpu-operator") and is_going(sandbox, "nlp")


@pytest.mark.parametrize(
    ("cloud", "key", "value"),
    [
        ("aks", "cluster.region", "westus2"),
        ("oke", "cluster.network.podCidr", "10.200.0.0/16"),
        ("oke", "cluster.compartmentId", "ocid1.compartment.oc1..another"),
    ],
)
def test_an_allowed_replacement_of_the_cluster_converges(deployed, cloud, key, value):
    sandbox = deployed(cloud)
    first = sandbox.cluster
    edit(sandbox, {key: value})
    assert f"GPU_PLATFORM_ALLOW={key}" in sandbox.preview().log
    with allowing(sandbox, key):
        passed(sandbox.preview())
        passed(sandbox.up())
    assert sandbox.cluster is not first
    assert sandbox.kube.get("persistentvolumeclaims", "shared", "nlp")["status"]["phase"] == "Bound"
    assert passed(sandbox.preview()).changes == 0
    passed(sandbox.destroy())
    assert sandbox.remains().leftovers == []


def test_an_allowed_change_of_the_file_system_converges(deployed):
    sandbox = deployed("eks")
    (own,) = (record.id for record in sandbox.records if record.type.endswith(":FileSystem"))
    edit(sandbox, {"cluster.sharedStorage.existingId": own})
    passed(sandbox.up())
    edit(sandbox, {"cluster.sharedStorage.existingId": None})
    assert f"The old file system {own} is kept" in sandbox.preview().log
    with allowing(sandbox, "cluster.sharedStorage.existingId"):
        passed(sandbox.up())
    assert own in [record.id for record in sandbox.records]
    assert passed(sandbox.preview()).changes == 0
