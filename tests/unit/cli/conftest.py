import json

import pytest
from typer.testing import CliRunner

from gpu_platform.cli.main import app


@pytest.fixture
def cli():
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def check(cli, tmp_path):
    """The JSON report on a stack file with this content."""

    def run(content):
        path = tmp_path / "Pulumi.dev.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        result = cli("check", path, "--json")
        report = json.loads(result.stdout)
        assert result.exit_code == (0 if report["ok"] else 1)
        return report

    return run
