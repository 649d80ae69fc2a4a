"""Fixtures that run stacks on the real Pulumi engine and a real Kubernetes control plane."""

import contextlib
import json
import socketserver
import threading
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from gpu_platform.sandbox.api import Sandbox
from gpu_platform.sandbox.rehearsal import Rehearsal, rehearse
from tests.support.live import until

STACKS = Path(__file__).parents[2] / "stacks"


@pytest.fixture
def open_sandbox(tmp_path):
    """Opens a Sandbox for a path, or for a stack's `config` mapping, and stops it after the test."""
    with contextlib.ExitStack() as opened:

        def open_(source, **options):
            if isinstance(source, dict):
                path = tmp_path / "Pulumi.test.yaml"
                path.write_text(json.dumps({"config": source}))
                source = path
            return opened.enter_context(Sandbox(source, **options))

        yield open_


@pytest.fixture(scope="session")
def eventually():
    """Polls until the function returns something true, and returns that."""
    return until


class Decoy(socketserver.TCPServer):
    """Counts who connects to the cluster of an ambient kubeconfig."""

    def __init__(self, kubeconfig):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.connections = 0
        self.kubeconfig = kubeconfig
        cluster = {"server": f"http://127.0.0.1:{self.server_address[1]}"}
        config = {
            "current-context": "decoy",
            "clusters": [{"name": "decoy", "cluster": cluster}],
            "contexts": [{"name": "decoy", "context": {"cluster": "decoy", "user": "decoy"}}],
            "users": [{"name": "decoy", "user": {"token": "decoy"}}],
        }
        kubeconfig.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))

    def verify_request(self, request, client_address):
        self.connections += 1
        return False


@pytest.fixture(scope="session")
def decoy(tmp_path_factory):
    with Decoy(tmp_path_factory.mktemp("decoy") / "kubeconfig") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@dataclass
class Rehearsed:
    """A finished rehearsal, with what could be seen between its up and its destroy."""

    ngc_key: str
    result: Rehearsal = None
    state: dict = None
    outputs: dict = None
    records: list = None
    objects: dict = None
    """Kubernetes objects by plural."""
    decoy_connections: int = 0
    written: dict = field(default_factory=dict)
    """Every file that the engine or the sandbox wrote, etcd's aside, and all that was printed."""


@pytest.fixture(scope="session")
def aks_rehearsal(decoy):
    """stacks/Pulumi.aks.yaml, rehearsed once for all tests, with the decoy as the ambient kubeconfig."""
    before = decoy.connections
    with Sandbox(STACKS / "Pulumi.aks.yaml", env={"KUBECONFIG": str(decoy.kubeconfig)}) as sandbox:
        seen = Rehearsed(ngc_key=sandbox.project.dummies["gpu-platform:ngcApiKey"])

        def look(step, run):
            assert run.ok, "\n".join([f"{step} failed", *run.errors])
            seen.written[f"output of {step}"] = "\n".join([run.log, *run.diagnostics]).encode()
            for path in sandbox.folder.rglob("*"):
                if path.is_file() and not path.is_symlink() and "etcd" not in path.parts:
                    seen.written[f"{path.relative_to(sandbox.folder)} after {step}"] = path.read_bytes()
            if step == "up":
                seen.state, seen.outputs, seen.records = sandbox.export(), sandbox.outputs(), sandbox.records
                plurals = (
                    "nodes",
                    "pods",
                    "jobs",
                    "secrets",
                    "services",
                    "ingresses",
                    "persistentvolumeclaims",
                )
                seen.objects = {plural: sandbox.kube.list(plural) for plural in plurals}

        seen.result = rehearse(sandbox, ended=look)
    seen.decoy_connections = decoy.connections - before
    return seen


@pytest.fixture(scope="session")
def aks_state(aks_rehearsal):
    """What `pulumi stack export` printed after up."""
    return aks_rehearsal.state
