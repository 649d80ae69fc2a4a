"""One deployment, with real Traefik and real nginx in front of a simulated TAO."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from gpu_platform.sandbox.api import Sandbox
from gpu_platform.sandbox.processes import ProcessGroup, free_port
from gpu_platform.testing import Deployment
from tests.support.proxies import arguments_from_values, is_listening, start_nginx, start_traefik
from tests.support.tao_server import ORG, TOKEN, TaoServer

HOST = "tao.example.com"
PROGRAM = """
import pulumi
from gpu_platform import GpuPlatform

platform = GpuPlatform.from_config()
platform.export()
url = platform.ingress.expose(
    "board", service="board", namespace="default", port=6006, host="board.example.com", path="/runs"
)
pulumi.export("boardUrl", url)
"""
CONFIG = {
    "gpu-platform:cluster": {
        "cloud": "existing",
        "kubeconfig": "~/.kube/config",
        "context": "theirs",
        "sharedStorageClass": "nfs-client",
    },
    "gpu-platform:ingress": {"host": HOST, "allowedCidrs": ["127.0.0.0/8"]},
    "gpu-platform:tao": {},
}


@dataclass
class Site:
    sandbox: Sandbox
    outputs: dict
    ports: dict
    tao: TaoServer
    board: TaoServer
    others_secret: dict
    """One that the cluster had before, under the name that TAO's server looks for first."""
    slow_upload: object = None

    def handshake(self, host=HOST, *, verify=True):
        context = ssl.create_default_context(cadata=self.outputs["caCertificate"])
        if not verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        plain = socket.create_connection(("127.0.0.1", self.ports["websecure"]), timeout=120)
        return context.wrap_socket(plain, server_hostname=host)

    def request(self, path, method="GET", *, token=None, headers=None, body=None, host=HOST, tls=True):
        """http.client sends the path exactly as it is written."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.ports["web"], 120)) as client:
            if tls:
                client.sock = self.handshake(host)
            login = {"Authorization": f"Bearer {token}"} if token else {}
            client.request(method, path, body, {"Host": host, **login, **(headers or {})})
            response = client.getresponse()
            response.body = response.read()
            return response


def _trickle(seconds):
    for _ in range(seconds):
        yield b"x" * 1024
        time.sleep(1)


def _cluster_ip(sandbox, name, namespace):
    spec = sandbox.kube.get("services", name, namespace)["spec"]
    assert spec["clusterIP"].startswith("127.")
    return spec["clusterIP"], spec["ports"][0]["port"]


def _traefik_arguments(sandbox, folder, real_charts):
    if real_charts:
        deployment = sandbox.kube.get("deployments", "traefik", "traefik")
        return deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    release = Deployment.from_state(sandbox.export()).one("Release", "platform-traefik")
    return arguments_from_values(release.inputs["values"], folder)


@pytest.fixture(scope="module")
def site(tmp_path_factory, eventually):
    """Set GPU_PLATFORM_TEST_CHARTS to a folder of the real charts to run on what they render."""
    project, folder = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("proxies")
    (project / "Pulumi.yaml").write_text("name: gpu-platform\nruntime: python\n")
    (project / "Pulumi.dev.yaml").write_text(json.dumps({"config": CONFIG}))
    (project / "__main__.py").write_text(PROGRAM)
    charts = os.environ.get("GPU_PLATFORM_TEST_CHARTS")
    with contextlib.ExitStack() as running:
        sandbox = running.enter_context(Sandbox(project, stack="dev", charts=charts))
        secret = {
            "metadata": {"name": "adminclustersecret", "namespace": "default"},
            "stringData": {"a": "b"},
        }
        others_secret = sandbox.kube.create("secrets", secret)
        board = {"metadata": {"name": "board", "namespace": "default"}, "spec": {"ports": [{"port": 6006}]}}
        sandbox.kube.create("services", board)
        run = sandbox.up()
        assert run.ok, run.errors

        api, door = (_cluster_ip(sandbox, name, "tao") for name in ("tao-api-service", "tao-front-door"))
        servers = TaoServer(api), TaoServer(_cluster_ip(sandbox, "board", "default"))
        for server in servers:
            running.callback(server.stop)
        background = running.enter_context(ThreadPoolExecutor(1))
        processes = ProcessGroup()
        running.callback(processes.kill)
        pod = sandbox.kube.get("deployments", "tao-front-door", "tao")["spec"]["template"]["spec"]
        config = sandbox.kube.get("configmaps", pod["volumes"][0]["configMap"]["name"], "tao")
        start_nginx(processes, folder, config["data"]["nginx.conf"], listen=door, upstream=api)
        ports = {"web": free_port(), "websecure": free_port()}
        arguments = _traefik_arguments(sandbox, folder, charts)
        start_traefik(processes, folder, arguments, kubeconfig=sandbox.kubeconfig, ports=ports)

        site = Site(sandbox, sandbox.outputs(), ports, *servers, others_secret)

        def serves():
            with contextlib.suppress(OSError):
                return is_listening(door) and site.request("/front-door-health").status == 204

        eventually(serves)
        # It runs beside the other tests.
        slow = f"/api/v1/orgs/{ORG}/datasets/slow:upload"
        site.slow_upload = background.submit(
            site.request, f"/tao{slow}", "POST", token=TOKEN, body=_trickle(70)
        )
        eventually(lambda: site.tao.seen(slow))
        yield site
