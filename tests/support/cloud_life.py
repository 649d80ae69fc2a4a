"""The life of a shipped stack on the real engine. Each step runs once, when a test first asks for it."""

import os
import shutil
from collections import Counter
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import yaml
from pulumi import automation

from gpu_platform.core.labels import POOL_LABEL
from gpu_platform.sandbox.cloud.directories import DIRECTORY
from gpu_platform.sandbox.cluster.volumes import FILE_SYSTEM
from gpu_platform.testing import Deployment
from tests.support.clusters import GPUS
from tests.support.tao_rule import gpus_of_a_job, has_free_gpu
from tests.support.urns import STACK_FILES

STEPS = (
    "up_without_login_command",
    "up",
    "preview_after_autoscaling",
    "up_with_more_pools",
    "colleagues_preview",
    "destroy",
    "new_stack",
)
AUTOSCALED_TO = 3
_GUID = "55555555-5555-4555-8555-555555555555"
_ACCOUNT = "colleague@my-project.iam.gserviceaccount.com"
# A colleague's `auth`, and how it shows among the arguments of the login command.
COLLEAGUES = {
    "aks": ({"loginMode": "msi", "clientId": _GUID}, _GUID),
    "eks": ({"profile": "colleague"}, "colleague"),
    "gke": ({"role": _ACCOUNT, "loginMode": "gcloud"}, _ACCOUNT),
    "oke": ({"profile": "colleague"}, "colleague"),
}
_OTHER_GPUS = {"aks": "T4", "eks": "T4", "gke": "L4", "oke": "V100"}


def succeeded(run):
    assert run.ok, "\n".join([f"{run.operation} failed", *run.errors])
    return run


def changes(run, among=lambda step: True):
    """As sorted pairs of operation and name."""
    operations = ("create", "update", "delete", "replace")
    return sorted((step.op, step.name) for step in run.steps if step.op in operations and among(step))


class Life:
    """A step first runs those before it, so each test also passes alone."""

    def __init__(self, cloud, sandbox):
        self.cloud = cloud
        self.sandbox = sandbox
        self.account = sandbox.accounts[cloud]
        self._steps = {}

    def after(self, step):
        """What was seen at that step. One that failed fails again at once."""
        for name in STEPS[: STEPS.index(step) + 1]:
            if name not in self._steps:
                try:
                    self._steps[name] = SimpleNamespace(**getattr(self, f"_{name}")())
                except Exception as error:
                    self._steps[name] = error
            if isinstance(self._steps[name], Exception):
                raise self._steps[name]
        return self._steps[step]

    def is_in_cloud(self, step):
        return step.type.startswith(f"{self.account.cloud.package}:")

    def is_pool(self, step):
        return self.account.kind(step.type).autoscaled is not None

    def _up_without_login_command(self):
        command, environment = self.account.cloud.login_command, self.sandbox.environment
        stand_in = Path(shutil.which(command, path=environment["PATH"]))
        hidden = stand_in.rename(stand_in.with_name("hidden"))
        folders = [each for each in environment["PATH"].split(os.pathsep) if not Path(each, command).exists()]
        try:
            with patch.dict(environment, PATH=os.pathsep.join(folders)):
                return {"run": self.sandbox.up(), "records": self.sandbox.records}
        finally:
            hidden.rename(stand_in)

    def _up(self):
        run = succeeded(self.sandbox.up())
        deployment = Deployment.from_state(self.sandbox.export())
        return {
            "run": run,
            "deployment": deployment,
            "tao_finds_a_gpu": has_free_gpu(self.sandbox.kube, gpus_of_a_job(deployment)),
            "places": self._places_of_claims(),
            **{plural: self.sandbox.kube.list(plural) for plural in ("nodes", "pods", "events")},
        }

    def _preview_after_autoscaling(self):
        self.sandbox.autoscale("train", AUTOSCALED_TO)
        return {"run": succeeded(self.sandbox.preview())}

    def _up_with_more_pools(self):
        """Without a refresh, so the state still has the count from before the autoscaler."""
        pools, idle = self._settings["gpuPools"], {"gpu": GPUS[self.cloud], "min": 0, "max": 1}
        self._configure(gpuPools={"early": idle, **pools, "zoo": dict(idle)})
        run = succeeded(self.sandbox.up())
        labels = (node["metadata"]["labels"] for node in self.sandbox.kube.list("nodes"))
        return {"run": run, "nodes": Counter(each.get(POOL_LABEL) for each in labels)}

    def _colleagues_preview(self):
        """With a refresh, with `early` removed, the rest reordered, and another machine for `zoo`."""
        pools, logins = self._settings["gpuPools"], []
        edited = {"zoo": pools["zoo"] | {"gpu": _OTHER_GPUS[self.cloud]}, "train": pools["train"]}
        self._configure(gpuPools=edited, auth=COLLEAGUES[self.cloud][0])
        # The colleague is an admin, which the shipped file does not say.
        with patch.object(self.sandbox.commands, "login_problem", lambda _, words: logins.append(words)):
            run = self.sandbox.preview(refresh=True)
        self._configure(gpuPools=pools, auth={})
        return {"run": succeeded(run), "logins": logins}

    def _destroy(self):
        return {"run": succeeded(self.sandbox.destroy()), "remains": self.sandbox.remains()}

    def _new_stack(self):
        """Up, a preview and destroy, with the file system that the first stack kept."""
        sandbox, engine = self.sandbox, self.sandbox.engine
        shutil.copy(self._stack_file, self._stack_file.with_name("Pulumi.second.yaml"))
        engine.stack = automation.Stack.create("second", engine.stack.workspace)
        kept = self.after("up").deployment.outputs["sharedStorageId"]
        self._configure(gpuPools=self._shipped["gpuPools"], sharedStorage={"existingId": kept})
        succeeded(sandbox.up())
        seen = {"places": self._places_of_claims(), "preview": succeeded(sandbox.preview())}
        return seen | {"destroy": succeeded(sandbox.destroy()), "remains": sandbox.remains()}

    def _places_of_claims(self):
        """The file system and directory of each shared claim, by its namespace and name."""
        return {
            "{namespace}/{name}".format(**volume["spec"]["claimRef"]): (notes[FILE_SYSTEM], notes[DIRECTORY])
            for volume in self.sandbox.kube.list("persistentvolumes")
            if FILE_SYSTEM in (notes := volume["metadata"]["annotations"])
        }

    @cached_property
    def _shipped(self):
        return yaml.safe_load(STACK_FILES[self.cloud].read_text())["config"]["gpu-platform:cluster"]

    @property
    def _stack_file(self):
        return self.sandbox.project_folder / f"Pulumi.{self.sandbox.engine.stack.name}.yaml"

    @property
    def _settings(self):
        return yaml.safe_load(self._stack_file.read_text())["config"]["gpu-platform:cluster"]

    def _configure(self, **settings):
        document = yaml.safe_load(self._stack_file.read_text())
        document["config"]["gpu-platform:cluster"] |= settings
        self._stack_file.write_text(yaml.safe_dump(document, sort_keys=False))
