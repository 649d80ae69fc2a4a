import json

import pulumi
import pytest

from gpu_platform import ConfigError, GpuCluster, GpuOperator
from tests.support.clusters import cluster_args

SPOT = "kubernetes.azure.com/scalesetpriority"


@pytest.fixture
def install(deploy):
    def run(cloud="aks", cluster=None, **args):
        def program():
            handle = GpuCluster("ml", cluster_args(cloud, **(cluster or {})))
            pulumi.export("proof", GpuOperator("ml", {"cluster": handle, **args}).proof)

        return deploy(program)

    return run


def values(deployment):
    return deployment.one("Release", "ml-gpu-operator").inputs["values"]


def pod(job):
    return job.inputs["spec"]["template"]["spec"]


def test_both_toleration_lists_cover_every_pool(install):
    pools = {"a": {"gpu": "T4", "spot": True}, "b": {"gpu": "T4", "taints": ["team=ml:NoExecute"]}}
    chart = values(install(cluster={"gpuPools": pools}))
    for listed in (
        chart["daemonsets"]["tolerations"],
        chart["node-feature-discovery"]["worker"]["tolerations"],
    ):
        assert {(each["key"], each["effect"]) for each in listed} == {
            ("nvidia.com/gpu", "NoSchedule"),
            (SPOT, "NoSchedule"),
            ("team", "NoExecute"),
        }


@pytest.mark.parametrize(("driver", "installs"), [("operator", True), ("preinstalled", False)])
def test_the_cluster_says_who_owns_the_driver(install, driver, installs):
    assert values(install("existing", {"driver": driver}))["driver"]["enabled"] is installs


def test_each_pool_with_nodes_is_proved_and_no_other_is_woken(install):
    pools = {"train": {"gpu": "A100"}, "dev": {"gpu": "T4", "min": 0}}
    deployment = install(cluster={"gpuPools": pools})
    job = deployment.one("Job")
    assert pod(job)["nodeSelector"] == {"gpu-platform/pool": "train"}
    assert deployment.outputs["proof"] == "passed: a Job ran on a GPU of train; skipped at zero nodes: dev"


def test_only_the_proofs_init_container_asks_for_a_gpu(install):
    spec = pod(install().one("Job"))
    (proof,), (main,) = spec["initContainers"], spec["containers"]
    assert proof["resources"]["limits"] == {"nvidia.com/gpu": "1"}
    assert "command" not in proof
    assert "resources" not in main
    assert main["image"] == proof["image"]


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ({"cluster": {"gpuPools": {"dev": {"gpu": "T4", "min": 0}}}}, "zero nodes"),
        ({"verify": False}, "verify"),
    ],
)
def test_a_skipped_proof_says_why(install, args, reason):
    deployment = install(**args)
    assert deployment.all("Job") == []
    assert deployment.outputs["proof"].startswith("skipped")
    assert reason in deployment.outputs["proof"]


def test_the_proof_changes_with_machine_chart_and_driver_but_not_with_other_pools(install):
    def proof(**args):
        return install(**args).one("Job", "ml-proof-train").inputs["spec"]

    more_pools = cluster_args("aks")["gpuPools"] | {"dev": {"gpu": "T4", "taints": ["dev"]}}
    assert proof() == proof(cluster={"gpuPools": more_pools})
    assert proof() != proof(cluster={"gpuPools": {"train": {"gpu": "H100"}}})
    assert proof() != proof(version="v26.7.1")
    assert proof() != proof(values={"toolkit": {"version": "v1.20.1"}})


def test_time_slices_get_a_profile_whose_name_follows_its_content(install):
    def config(slices):
        deployment = install(cluster={"gpuPools": {"dev": {"gpu": "T4", "timeSlices": slices}}})
        label = deployment.one("AgentPool", "ml-pool-dev").inputs["nodeLabels"][
            "nvidia.com/device-plugin.config"
        ]
        found = values(deployment)["devicePlugin"]["config"]
        assert (
            json.loads(found["data"][label])["sharing"]["timeSlicing"]["resources"][0]["replicas"] == slices
        )
        assert "sharing" not in json.loads(found["data"][found["default"]])
        return found

    assert config(2)["name"] != config(4)["name"]


@pytest.mark.parametrize(
    ("cloud", "given", "words"),
    [
        ("eks", {"driver": {"enabled": True}}, "two drivers or none"),
        ("gke", {"devicePlugin": {"enabled": True}}, "already runs a device plugin"),
        ("aks", {"daemonsets": {"tolerations": [{"key": "mine"}]}}, "lacks nvidia.com/gpu"),
    ],
)
def test_values_that_would_break_the_nodes_are_refused(install, cloud, given, words):
    with pytest.raises(ConfigError, match=words):
        install(cloud, values=given)


def test_metrics_reach_the_users_prometheus_only_when_asked(install):
    assert install().all("PrometheusRule") == []
    deployment = install(metrics={"labels": {"release": "prom"}, "idleMinutes": 30})
    assert values(deployment)["dcgmExporter"]["serviceMonitor"]["additionalLabels"] == {"release": "prom"}
    assert any("Prometheus Operator" in warning for warning in deployment.warnings)
    rule = deployment.one("PrometheusRule").inputs
    assert rule["metadata"]["labels"] == {"release": "prom"}
    alerts = {alert["alert"]: alert for alert in rule["spec"]["groups"][0]["rules"]}
    assert set(alerts) == {"GpuXidError", "GpuIdle"}
    assert alerts["GpuIdle"]["for"] == "30m"
