"""Plain `pulumi up` in the checkout's own layout, which `rehearse` replaces by a simpler one."""

import shutil
import sysconfig
import venv
from pathlib import Path

from gpu_platform.tao.filter_command import PROGRAM
from gpu_platform.testing import Deployment
from tests.support.shared_data import ROOT
from tests.support.tao_rule import gpus_of_a_job, has_free_gpu


def lay_out_as_checkout(project):
    stack_file = next(project.glob("Pulumi.*.yaml"))
    shutil.copy(ROOT / "Pulumi.yaml", project)
    shutil.copytree(ROOT / "stacks", project / "stacks", symlinks=True)
    stack_file.replace(project / "stacks" / stack_file.name)
    (project / "__main__.py").unlink()
    venv.create(project / ".venv", symlinks=True)
    packages = next((project / ".venv" / "lib").glob("*/site-packages"))
    (packages / "tested.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    shutil.copy(Path(sysconfig.get_path("scripts")) / PROGRAM, project / ".venv" / "bin")


def test_the_shipped_project_deploys_with_a_gpu_for_tao_and_no_path_of_this_machine(open_sandbox):
    sandbox = open_sandbox(ROOT / "stacks" / "Pulumi.existing.yaml")
    lay_out_as_checkout(sandbox.project_folder)
    run = sandbox.up()
    assert run.ok, run.errors
    deployment = Deployment.from_state(sandbox.export())
    assert has_free_gpu(sandbox.kube, gpus_of_a_job(deployment))
    release = deployment.one("Release", "platform-tao-api")
    assert release.inputs["postrender"] == f"../.venv/bin/{PROGRAM}"
