"""Runs the commands of docs/recovery.md in a sandbox, as a person would type them."""

import os
import re
import subprocess
from pathlib import Path

from gpu_platform import versions
from gpu_platform.sandbox.toolchain import install_programs

ROOT = Path(__file__).parents[2]
AKS_STACK = ROOT / "stacks" / "Pulumi.aks.yaml"


def documented(heading):
    """The shell blocks between that heading and the next, each as a list of commands."""
    page = (ROOT / "docs" / "recovery.md").read_text()
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)^#", page, flags=re.MULTILINE | re.DOTALL)[1]
    return [block.splitlines() for block in re.findall(r"```sh\n(.*?)```", section, flags=re.DOTALL)]


def attempt(sandbox, command):
    """Answers yes to every question."""
    environment = {**sandbox.shell_environment, "PULUMI_SKIP_CONFIRMATIONS": "true"}
    if command.startswith("helm "):
        environment["PATH"] = f"{install_programs(*versions.SANDBOX_HELM)}{os.pathsep}{environment['PATH']}"
    return subprocess.run(
        f"{command} --yes" if command.startswith("gpu-platform recover") else command,
        shell=True,
        cwd=sandbox.project_folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


def follow(sandbox, commands):
    for command in commands:
        done = attempt(sandbox, command)
        assert done.returncode == 0, f"{command}\n{done.stdout}"


def passed(run):
    assert run.ok, run.log
    return run


def assert_settled(sandbox):
    """Nothing is left to change, nothing is pending, and the stack knows all that is in the cloud."""
    preview = passed(sandbox.preview())
    assert (preview.changes, list(preview.findings)) == (0, []), preview.log
    state = sandbox.export()["deployment"]
    assert not state.get("pending_operations")
    assert {record.id for record in sandbox.records} <= {each.get("id") for each in state["resources"]}


def uids(sandbox, plural, namespace=None):
    return {
        each["metadata"]["name"]: each["metadata"]["uid"] for each in sandbox.kube.list(plural, namespace)
    }
