"""The examples on the real engine. test_install.py rehearses existing-cluster and team-program's dev."""

from pathlib import Path

import pytest

from gpu_platform.sandbox.rehearsal import rehearse

EXAMPLES = Path(__file__).parents[2] / "examples"


def assert_clean(result):
    assert result.ok, ([run.errors for run in result.runs.values()], result.findings, result.remains)
    assert result.runs["noop"].changes == 0


@pytest.mark.exhaustive
def test_two_clouds_each_get_their_own_operator(open_sandbox):
    sandbox = open_sandbox(EXAMPLES / "two-clouds")
    owners = []

    def look(step, run):
        if step == "up" and run.ok:
            namespaces = (cluster.client.get("namespaces", "gpu-operator") for cluster in sandbox.clusters)
            owners.extend(each["metadata"]["annotations"]["gpu-platform/owner"] for each in namespaces)

    assert_clean(rehearse(sandbox, ended=look))
    assert sorted(owners) == ["two-clouds/dev/serving-namespace", "two-clouds/dev/training-namespace"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "stack"), [("minimal-cluster", "dev"), ("nextflow-workspace", "dev"), ("team-program", "prod")]
)
def test_an_example_rehearses_clean(open_sandbox, name, stack):
    assert_clean(rehearse(open_sandbox(EXAMPLES / name, stack=stack)))
