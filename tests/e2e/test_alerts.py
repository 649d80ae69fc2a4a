"""The GPU alerts in a real Prometheus, which scrapes a simulated DCGM exporter."""

import contextlib
import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from gpu_platform.gpu_operator.alerts import alert_rules
from gpu_platform.gpu_operator.settings import GpuMetrics
from gpu_platform.sandbox.conda import install_programs

METRICS = b"""\
DCGM_FI_DEV_GPU_UTIL{Hostname="node",gpu="0",UUID="busy"} 97
DCGM_FI_DEV_GPU_UTIL{Hostname="node",gpu="1",UUID="idle"} 0
DCGM_FI_DEV_GPU_UTIL{Hostname="node",gpu="2",UUID="faulty"} 40
DCGM_FI_DEV_XID_ERRORS{Hostname="node",gpu="0",UUID="busy"} 0
DCGM_FI_DEV_XID_ERRORS{Hostname="node",gpu="2",UUID="faulty"} 79
"""


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(METRICS)


@pytest.fixture
def prometheus(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Exporter) as exporter:
        threading.Thread(target=exporter.serve_forever, daemon=True).start()
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.json"],
            "scrape_configs": [
                {"job_name": "dcgm", "static_configs": [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]}
            ],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        (tmp_path / "rules.json").write_text(json.dumps(alert_rules(GpuMetrics())))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        command = [install_programs("prometheus=2.34.0") / "prometheus", f"--web.listen-address={address}"]
        with subprocess.Popen(command, cwd=tmp_path) as server:
            yield f"http://{address}"
            server.kill()
        exporter.shutdown()


def test_a_faulty_gpu_alerts_at_once_and_an_idle_one_after_a_while(prometheus, eventually):
    def both_alerts():
        with contextlib.suppress(httpx.HTTPError):
            answer = httpx.get(f"{prometheus}/api/v1/alerts", trust_env=False).raise_for_status()
            found = answer.json()["data"]["alerts"]
            return found if len(found) >= 2 else None

    alerts = eventually(both_alerts)
    assert sorted((a["labels"]["alertname"], a["state"], a["annotations"]["summary"]) for a in alerts) == [
        ("GpuIdle", "pending", "GPU 1 of node is paid for, and has been idle for 60 minutes"),
        ("GpuXidError", "firing", "GPU 2 of node reported XID error 79"),
    ]
