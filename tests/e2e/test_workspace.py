"""A workspace's rights and quota, judged by the real API server."""

import base64
import json

import pytest

from gpu_platform.sandbox.api import Sandbox
from gpu_platform.sandbox.client import KubeClient, KubeError
from tests.support.clusters import cluster_args


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    pools = {"train": {"gpu": "A100", "gpusPerNode": 4, "taints": ["team=ml"]}}
    config = {
        "gpu-platform:cluster": cluster_args("aks", gpuPools=pools),
        "gpu-platform:workspaces": {"vision": {"gpus": 2, "groups": ["vision-team"]}, "speech": {}},
    }
    path = tmp_path_factory.mktemp("workspace") / "Pulumi.test.yaml"
    path.write_text(json.dumps({"config": config}))
    with Sandbox(path) as box:
        run = box.up()
        assert run.ok, run.errors
        yield box


@pytest.fixture(scope="module")
def workspace(sandbox):
    return sandbox.outputs()["workspaces"]["vision"]


@pytest.fixture(scope="module")
def as_jobs(sandbox, workspace):
    path = f"/api/v1/namespaces/{workspace['namespace']}/serviceaccounts/{workspace['serviceAccount']}/token"
    token = sandbox.kube.request("POST", path, json={"spec": {}}).json()["status"]["token"]
    plane = sandbox.cluster.plane
    client = KubeClient(plane.server, base64.b64decode(plane.ca_data).decode(), token)
    yield client
    client.close()


def pod(workspace, name, gpus, **container):
    job = {"name": "job", "image": "registry.example/job", "resources": {"limits": {"nvidia.com/gpu": gpus}}}
    return {
        "metadata": {"name": name, "namespace": workspace["namespace"]},
        "spec": {
            "serviceAccountName": workspace["serviceAccount"],
            "tolerations": workspace["tolerations"],
            "nodeSelector": workspace["nodeSelector"],
            "volumes": [{"name": "shared", "persistentVolumeClaim": {"claimName": workspace["claim"]}}],
            "containers": [job | container],
        },
    }


def refusal(request, *arguments):
    with pytest.raises(KubeError) as raised:
        request(*arguments)
    assert raised.value.status == 403
    return str(raised.value)


def test_the_service_account_reads_its_claim(as_jobs, workspace):
    assert as_jobs.get("persistentvolumeclaims", workspace["claim"], "vision")["status"]["phase"] == "Bound"


def test_a_pod_made_from_the_outputs_runs_and_one_beyond_the_quota_is_refused(as_jobs, workspace, eventually):
    as_jobs.create("pods", pod(workspace, "within", 2))
    eventually(lambda: as_jobs.get("pods", "within", "vision")["status"]["phase"] == "Running")
    assert "exceeded quota" in refusal(as_jobs.create, "pods", pod(workspace, "beyond", 1))


def test_the_service_account_is_refused_everywhere_else(as_jobs, workspace):
    for namespace in ("speech", "default", "kube-system", "gpu-operator"):
        assert "cannot create" in refusal(
            as_jobs.create, "pods", pod(workspace | {"namespace": namespace}, "p", 0)
        )
        refusal(as_jobs.list, "pods", namespace)
    refusal(as_jobs.get, "persistentvolumeclaims", workspace["claim"], "speech")
    refusal(as_jobs.delete, "persistentvolumeclaims", workspace["claim"], "vision")
    refusal(as_jobs.delete, "resourcequotas", "gpus", "vision")
    refusal(as_jobs.list, "secrets", "vision")
    refusal(as_jobs.list, "nodes")


def test_a_privileged_pod_is_refused(as_jobs, workspace):
    privileged = pod(workspace, "privileged", 0, securityContext={"privileged": True})
    assert "PodSecurity" in refusal(as_jobs.create, "pods", privileged)


@pytest.mark.parametrize(
    ("namespace", "resource", "allowed"),
    [("vision", "pods", True), ("vision", "resourcequotas", False), ("speech", "pods", False)],
)
def test_what_the_named_group_may_create(sandbox, namespace, resource, allowed):
    wanted = {"namespace": namespace, "verb": "create", "resource": resource}
    review = {
        "metadata": {},
        "spec": {"user": "member", "groups": ["vision-team"], "resourceAttributes": wanted},
    }
    assert sandbox.kube.create("subjectaccessreviews", review)["status"]["allowed"] is allowed


def test_a_running_pod_on_the_claim_does_not_hold_up_destroy(sandbox, as_jobs, workspace, eventually):
    as_jobs.create("pods", pod(workspace, "holder", 0))
    eventually(lambda: as_jobs.get("pods", "holder", "vision")["status"]["phase"] == "Running")
    run = sandbox.destroy()
    assert run.ok, run.errors
    assert sandbox.remains().leftovers == []
