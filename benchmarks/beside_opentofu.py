"""In-cluster up, no-change preview and destroy, beside OpenTofu on the same control plane."""

import json
import subprocess
import time
from statistics import median

from benchmarks.measuring import against, sandbox_of, succeeded
from benchmarks.opentofu_config import resources_of
from gpu_platform.sandbox.conda import install_programs
from gpu_platform.testing import Deployment
from tests.support.stack_files import config_of

PROGRAMS = ("opentofu=1.11.5", "terraform-provider-helm=3.1.2", "terraform-provider-kubernetes=3.1.0")
STEPS = ("up", "no-change preview", "destroy")


def measure(options):
    with sandbox_of(config_of("existing"), options.charts) as sandbox:
        # This round is not counted. It leaves the CRDs, without which OpenTofu could not plan in one apply.
        succeeded(sandbox.up())
        exported = json.loads(sandbox.pulumi("stack", "export", "--show-secrets"))
        succeeded(sandbox.destroy())
        tofu = _OpenTofu(sandbox, Deployment.from_state(exported))
        ours, theirs = [], []
        for _ in range(options.rounds):
            ours.append(
                [succeeded(step()).seconds for step in (sandbox.up, sandbox.preview, sandbox.destroy)]
            )
            theirs.append([tofu.seconds(*command) for command in tofu.COMMANDS])
    for index, step in enumerate(STEPS):
        we, they = (median(times[index] for times in side) for side in (ours, theirs))
        ratio = f"{we / they:.2f}x" if "preview" in step else against(we / they, 1.0)
        yield f"{step}: gpu-platform {we:.1f} s, OpenTofu {they:.1f} s, {ratio}"


class _OpenTofu:
    COMMANDS = (("apply", "-auto-approve"), ("plan",), ("destroy", "-auto-approve"))

    def __init__(self, sandbox, deployment):
        self._programs = install_programs(*PROGRAMS)
        self._folder = sandbox.folder / "opentofu"
        self._folder.mkdir()
        self._environment = sandbox.environment | {"CHECKPOINT_DISABLE": "1"}
        cluster = {"config_path": str(sandbox.kubeconfig)}
        sources = {
            name: {"source": f"registry.terraform.io/hashicorp/{name}"} for name in ("helm", "kubernetes")
        }
        providers = {"kubernetes": cluster, "helm": {"kubernetes": cluster}}
        self._write("providers", {"terraform": {"required_providers": sources}, "provider": providers})
        self._run("init", "-plugin-dir", str(self._programs.parent / "plugins"))
        served = json.loads(self._run("providers", "schema", "-json"))["provider_schemas"].values()
        schemas = {name: schema for each in served for name, schema in each["resource_schemas"].items()}
        self._write("main", {"resource": resources_of(deployment, schemas)})

    def seconds(self, *command):
        began = time.monotonic()
        self._run(*command, "-no-color")
        return time.monotonic() - began

    def _write(self, name, config):
        (self._folder / f"{name}.tf.json").write_text(json.dumps(config, indent=1))

    def _run(self, *command):
        run = subprocess.run(
            [self._programs / "tofu", *command],
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        if run.returncode:
            raise RuntimeError(f"tofu {command[0]} failed:\n{run.stderr}")
        return run.stdout
