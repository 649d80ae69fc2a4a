"""A release or the whole cluster is deleted behind Pulumi's back."""

import pytest
import yaml

from tests.support.runbook import AKS_STACK, assert_settled, documented, follow, passed, uids

pytestmark = pytest.mark.both_clis


@pytest.fixture
def sandbox(open_sandbox):
    config = yaml.safe_load(AKS_STACK.read_text())["config"]
    del config["gpu-platform:tao"]
    sandbox = open_sandbox(config)
    passed(sandbox.up())
    return sandbox


def delete_cluster_in_the_console(sandbox):
    cloud = sandbox.accounts["aks"]
    sandbox.cluster.load_balancers.alive.clear()  # as the page tells people to
    [cluster] = [record for record in cloud.records if record.type.endswith(":ManagedCluster")]
    cloud.remove(cluster)


def assert_only_the_storage_is_left(sandbox):
    assert sorted(record.name for record in sandbox.records) == ["platform-files", "platform-storage"]
    assert sandbox.remains().leftovers == []
    assert not sandbox.export()["deployment"].get("resources")


@pytest.mark.exhaustive
def test_up_after_each_deletion_and_destroy_without_a_cluster(sandbox):
    by_hand, reinstall, _ = documented("A release was deleted by hand")
    follow(sandbox, by_hand)
    assert "traefik" not in uids(sandbox, "deployments")
    follow(sandbox, reinstall)
    [balancer] = sandbox.kube.get("services", "traefik", "traefik")["status"]["loadBalancer"]["ingress"]
    assert sandbox.outputs()["ingressAddress"] == balancer["ip"]

    rebuild, remove = documented("The cluster was deleted")
    deployments = uids(sandbox, "deployments")
    delete_cluster_in_the_console(sandbox)
    follow(sandbox, rebuild)
    assert uids(sandbox, "deployments").keys() == deployments.keys()
    assert [job["status"]["succeeded"] for job in sandbox.kube.list("jobs", "gpu-operator")] == [1]
    assert_settled(sandbox)

    delete_cluster_in_the_console(sandbox)
    follow(sandbox, remove)
    assert_only_the_storage_is_left(sandbox)


@pytest.mark.exhaustive
def test_destroy_after_a_release_was_deleted(sandbox):
    by_hand, _, remove = documented("A release was deleted by hand")
    follow(sandbox, [*by_hand, *remove])
    assert_only_the_storage_is_left(sandbox)
