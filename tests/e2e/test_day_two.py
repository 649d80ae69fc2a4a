"""Edits to one running deployment of stacks/Pulumi.aks.yaml. Each test passes alone, too."""

import base64
import json
import secrets

import pytest

from gpu_platform.sandbox.api import Sandbox
from tests.support.live import lasting_steps
from tests.support.runbook import AKS_STACK, passed, uids

pytestmark = pytest.mark.both_clis

KEY = "gpu-platform:ngcApiKey"
SCALED = {("tao-front-door", "tao"): 3, ("traefik", "traefik"): 4}


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(AKS_STACK) as sandbox:
        passed(sandbox.up())
        yield sandbox


def logins(sandbox):
    found = [each for each in sandbox.kube.list("secrets") if each["type"].endswith("/dockerconfigjson")]
    return {each["metadata"]["uid"]: each["data"][".dockerconfigjson"] for each in found}


def proofs(sandbox):
    """The UID of each pool's finished proof."""
    jobs = [job for job in sandbox.kube.list("jobs", "gpu-operator") if job["status"].get("succeeded")]
    pools = [next(iter(job["spec"]["template"]["spec"]["nodeSelector"].values())) for job in jobs]
    assert len(set(pools)) == len(pools)
    return {pool: job["metadata"]["uid"] for pool, job in zip(pools, jobs, strict=True)}


def test_rotating_the_key_updates_its_secrets_and_nothing_else(sandbox):
    old, new = sandbox.project.dummies[KEY], secrets.token_hex(42)
    before, pods = logins(sandbox), uids(sandbox, "pods", "tao")
    sandbox.set_config(KEY, new, secret=True)

    assert lasting_steps(passed(sandbox.up(refresh=True, diff=True))) == [("update", "Secret")] * 3

    after = logins(sandbox)
    assert (after.keys(), uids(sandbox, "pods", "tao")) == (before.keys(), pods)
    assert {json.loads(base64.b64decode(v))["auths"]["nvcr.io"]["password"] for v in after.values()} == {new}
    files = [path for path in sandbox.folder.rglob("*") if path.is_file() and not path.is_symlink()]
    written = {str(path): path.read_bytes() for path in files if "etcd" not in path.parts}
    written["output"] = sandbox.log.encode()
    assert any("/state/" in name for name in written)
    clear = [text.encode() for text in (old, new, *before.values(), *after.values())]
    assert [name for name, content in written.items() if any(text in content for text in clear)] == []


def test_what_others_change_is_left_to_them(sandbox):
    kube, mark = sandbox.kube, {"example.com/set-by": "a-controller"}
    marked = [("namespaces", "tao", None), ("services", "traefik", "traefik")]
    marked += [("deployments", "tao-front-door", "tao"), ("serviceaccounts", "tao-front-door", "tao")]
    for place, replicas in SCALED.items():
        kube.patch("deployments", *place, {"spec": {"replicas": replicas}})
    for place in marked:
        kube.patch(*place, {"metadata": {"labels": mark, "annotations": mark}})
    sandbox.autoscale("train", 3)

    def assert_untouched():
        assert {place: kube.get("deployments", *place)["spec"]["replicas"] for place in SCALED} == SCALED
        for place in marked:
            metadata = kube.get(*place)["metadata"]
            assert mark.items() <= metadata["labels"].items() & metadata["annotations"].items()
        assert len(kube.list("nodes", labels="agentpool=train")) == 3

    # Once while Pulumi's state still has the old counts, and once after it has seen the new.
    for tag, refresh in (("one", False), ("two", True)):
        image = f"registry.example.com/nginx:{tag}"
        sandbox.set_config("gpu-platform:tao.frontDoorImage", image)
        assert lasting_steps(passed(sandbox.up(refresh=refresh))) == [("update", "Deployment")]
        pod = kube.get("deployments", "tao-front-door", "tao")["spec"]["template"]["spec"]
        assert pod["containers"][0]["image"] == image
        assert_untouched()


def test_a_chart_upgrade_is_in_place_and_proves_the_gpus_again(sandbox):
    before, deployments = proofs(sandbox), uids(sandbox, "deployments")
    sandbox.set_config("gpu-platform:gpuOperator.version", "v26.7.1")

    run = sandbox.up()

    assert lasting_steps(passed(run)) == [*[("replace", "Job")] * len(before), ("update", "Release")]
    after = proofs(sandbox)
    assert (after.keys(), set(after.values()) & set(before.values())) == (before.keys(), set())
    assert uids(sandbox, "deployments") == deployments
    [upgrade] = [step for step in run.steps if step.op == "update" and step.type.endswith(":Release")]
    assert all(upgrade.ended <= step.began for step in run.steps if step.op == "create-replacement")


def test_a_new_pool_is_proved_alone(sandbox):
    before = proofs(sandbox)
    # Time slices change the operator's values, and so its release.
    sandbox.set_config(
        "gpu-platform:cluster.gpuPools.dev", {"gpu": "T4", "min": 1, "max": 2, "timeSlices": 4}
    )

    assert lasting_steps(passed(sandbox.up())) == [
        ("create", "AgentPool"),
        ("create", "Job"),
        ("update", "Release"),
    ]

    after = proofs(sandbox)
    assert after == {**before, "dev": after["dev"]}
