import base64
import json

import pulumi
import pytest

from gpu_platform import ConfigError, GpuCluster, GpuOperator, GpuPlatformArgs, GpuWorkspace
from tests.support.clusters import cluster_args

POOLS = {"train": {"gpu": "A100"}, "dev": {"gpu": "T4", "min": 0, "taints": ["team=dev"]}}


@pytest.fixture
def workspace(deploy):
    def run(cluster=None, **args):
        def program():
            handle = GpuCluster("ml", cluster_args("aks", gpuPools=POOLS, **(cluster or {})))
            operator = GpuOperator("ml", {"cluster": handle})
            made = GpuWorkspace("vision", {"cluster": handle, "gpu_operator": operator, **args})
            pulumi.export("workspace", made.outputs)

        return deploy(program)

    return run


def test_outputs_name_all_that_a_job_needs(workspace):
    assert workspace(gpus=4, pool="train", ngc_api_key="key").outputs["workspace"] == {
        "namespace": "vision",
        "serviceAccount": "jobs",
        "claim": "shared",
        "pullSecret": "ngc",
        "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}],
        "nodeSelector": {"gpu-platform/pool": "train"},
    }


def test_without_a_pool_jobs_may_use_any(workspace):
    deployment = workspace()
    outputs = deployment.outputs["workspace"]
    assert [each["key"] for each in outputs["tolerations"]] == ["nvidia.com/gpu", "team"]
    for name in POOLS:
        labels = deployment.one("AgentPool", f"ml-pool-{name}").inputs["nodeLabels"]
        assert outputs["nodeSelector"].items() <= labels.items()


def test_a_plain_key_becomes_a_secret_that_the_service_account_pulls_with(workspace):
    deployment = workspace(ngc_api_key="the-key")
    secret = deployment.one("Secret", "vision-ngc")
    login = json.loads(base64.b64decode(secret.inputs["data"][".dockerconfigjson"]))["auths"]["nvcr.io"]
    assert (login["username"], login["password"]) == ("$oauthtoken", "the-key")
    assert secret.public_inputs["data"] == "[secret]"
    assert deployment.one("ServiceAccount").inputs["imagePullSecrets"] == [{"name": "ngc"}]


def test_jobs_end_before_the_operator_and_the_storage_go(workspace):
    deployment = workspace()
    namespace = deployment.one("Namespace", "vision-namespace")
    assert deployment.waits_for(namespace, deployment.one("Release", "ml-gpu-operator"))
    assert deployment.waits_for(namespace, deployment.one("StorageClass", "ml-shared"))
    assert all(deployment.waits_for(namespace, pool) for pool in deployment.all("AgentPool"))


def test_refusals(workspace):
    with pytest.raises(ConfigError) as raised:
        workspace(
            {"sharedStorage": False}, pool="trian", groups=["system:authenticated"], namespace="kube-system"
        )
    assert {problem.path for problem in raised.value.problems} == {
        "storageGib",
        "pool",
        "groups[0]",
        "namespace",
    }


@pytest.mark.parametrize("namespace", ["a--b", "a" * 53])
def test_a_namespace_that_azure_could_not_name_a_share_after_is_refused(workspace, namespace):
    with pytest.raises(ConfigError, match="at most 52 characters and no double hyphen"):
        workspace(namespace=namespace)
    assert workspace(namespace=namespace, storage_gib=0).outputs["workspace"]["namespace"] == namespace


def test_a_renamed_workspace_keeps_the_namespace_of_its_earlier_name(workspace):
    assert workspace(renamed_from="nlp").outputs["workspace"]["namespace"] == "nlp"


@pytest.mark.parametrize(
    ("workspaces", "cause"),
    [
        ({"nlp": {}, "text": {"renamedFrom": "nlp"}}, "still has a workspace named nlp"),
        ({"text": {"renamedFrom": "text"}}, "still has a workspace named text"),
        (
            {"a": {"renamedFrom": "nlp"}, "text": {"renamedFrom": "nlp"}},
            "workspaces.a is renamed from nlp too",
        ),
    ],
)
def test_an_earlier_name_must_be_free(workspaces, cause):
    _, problems = GpuPlatformArgs.review({"cluster": cluster_args("aks"), "workspaces": workspaces})
    (problem,) = (each for each in problems if not each.warning)
    assert (problem.path, cause in problem.cause) == ("workspaces.text.renamedFrom", True)
