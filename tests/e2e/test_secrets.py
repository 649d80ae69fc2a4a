"""Secrets on the real engine, which unlike the mocks also stores what the providers answer."""

import json

import pytest

from tests.support.cloud_life import changes, succeeded

pytestmark = pytest.mark.both_clis

PROGRAM = """
import pulumi
from gpu_platform import GpuCluster, GpuOperator, GpuPlatform, IngressWithCerts, TaoToolkitApi

config = pulumi.Config()
if config.get_bool("alone"):
    cluster = GpuCluster("ml", config.require_object("cluster"))
    operator = GpuOperator("ml", {"cluster": cluster, "values": {"token": config.require_secret("token")}})
    host = config.require_secret("host")
    ingress = IngressWithCerts("ml", {"cluster": cluster, "host": host, "allowedCidrs": ["203.0.113.0/24"]})
    keys = {name: config.require_secret(name) for name in ("ngcApiKey", "ngcLegacyApiKey")}
    parts = {"cluster": cluster, "gpuOperator": operator, "ingress": ingress}
    tao = TaoToolkitApi("ml", {**parts, **keys, "version": "6.0.0"})
    pulumi.export("steps", [*ingress.next_steps, *tao.next_steps])
else:
    GpuPlatform.from_config().export()
"""
CLUSTER = {
    "cloud": "existing",
    "kubeconfig": "~/.kube/config",
    "sharedStorageClass": "nfs-client",
    "blockStorageClass": "standard",
}
HOST, TOKEN = "hunter2.example.com", "hunter2-token"
KEYS = {"ngcApiKey": "nvapi-hunter2", "ngcLegacyApiKey": "hunter2-legacy"}
PLATFORM = {"ingress": {"allowedCidrs": ["203.0.113.0/24"]}, "tao": {}, "workspaces": {"vision": {}}}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("config", "secrets"),
    [
        pytest.param({"alone": True}, {"host": HOST, "token": TOKEN}, id="components"),
        pytest.param(PLATFORM, {"ingress.host": HOST, "gpuOperator.values.token": TOKEN}, id="GpuPlatform"),
    ],
)
def test_no_secret_is_in_the_state_or_the_output(open_sandbox, tmp_path, config, secrets):
    written = {f"gpu-platform:{key}": value for key, value in {"cluster": CLUSTER, **config}.items()}
    (tmp_path / "Pulumi.yaml").write_text("name: gpu-platform\nruntime: python\n")
    (tmp_path / "Pulumi.dev.yaml").write_text(json.dumps({"config": written}))
    (tmp_path / "__main__.py").write_text(PROGRAM)
    sandbox = open_sandbox(tmp_path)
    for key, value in (secrets | KEYS).items():
        sandbox.set_config(f"gpu-platform:{key}", value, secret=True)
    sandbox.set_config("gpu-platform:chartMirror", sandbox.mirror.url, secret=True)
    mirror = sandbox.mirror.url.partition("{")[0]

    succeeded(sandbox.up())
    assert mirror in sandbox.pulumi("stack", "export", "--show-secrets")
    seen = [json.dumps(sandbox.export(), indent=1), sandbox.pulumi("stack", "output")]
    assert changes(succeeded(sandbox.preview())) == []
    succeeded(sandbox.refresh())
    seen.append(json.dumps(sandbox.export(), indent=1))
    succeeded(sandbox.destroy())
    seen += [text for run in sandbox.runs for text in (run.log, *run.diagnostics)]
    assert [line for text in seen for line in text.splitlines() if "hunter2" in line or mirror in line] == []


@pytest.mark.exhaustive
def test_a_mirror_that_was_stored_in_clear_is_encrypted_with_nothing_replaced(open_sandbox):
    sandbox = open_sandbox({"gpu-platform:cluster": dict(CLUSTER)})
    mirror = sandbox.mirror.url.partition("{")[0]
    succeeded(sandbox.up())
    assert mirror in json.dumps(sandbox.export())
    sandbox.set_config("gpu-platform:chartMirror", sandbox.mirror.url, secret=True)
    assert changes(succeeded(sandbox.up()), lambda step: step.op != "update") == []
    assert mirror not in json.dumps(sandbox.export())
    succeeded(sandbox.refresh())
    assert mirror not in json.dumps(sandbox.export())
    assert changes(succeeded(sandbox.preview())) == []
