"""What a validator is given, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import yaml

from gpu_platform.testing import GpuPlatformMocks, run_program
from gpu_platform.testing.values import plain
from tests.support.shared_data import ROOT
from tests.support.stack_files import LEGACY_NGC_KEY

REMOVED = object()


@dataclass(frozen=True, eq=False)
class Subject:
    """A resource's inputs, a function's arguments or a provider's settings, under Pulumi's wire names."""

    kind: Literal["resource", "function", "provider"]
    token: str
    name: str
    inputs: Mapping = field(repr=False)

    @property
    def short_token(self):
        return self.token.rpartition(":")[2]

    def changed(self, path, value):
        """A copy with this value, or REMOVED, at a dotted path."""
        return replace(self, inputs=_with(self.inputs, path.split("."), value))


@dataclass(frozen=True)
class Problem:
    subject: Subject
    message: str
    unknown_field: str | None = None
    """Set where the validator has no such field, as "Type.path.to.field". Only these can be skipped."""

    def __str__(self):
        return f"{self.subject.token} {self.subject.name}: {self.message}"


def letters(name):
    """What camelCase and snake_case spellings of a name have in common."""
    return name.replace("_", "").lower()


def unknown_field(subject, path):
    dotted = ".".join([subject.short_token, *path])
    return Problem(subject, f"{dotted} maps to no field", dotted)


def subjects_of(deployment, package):
    found = []
    for resource in deployment.resources:
        # The engine keeps its own notes under names that start with two underscores.
        inputs = {key: value for key, value in resource.inputs.items() if not key.startswith("__")}
        if resource.type == f"pulumi:providers:{package}":
            inputs.pop("version", None)  # of the plugin, also the engine's note
            found.append(Subject("provider", resource.type, resource.name, inputs))
        elif resource.type.startswith(f"{package}:"):
            found.append(Subject("resource", resource.type, resource.name, inputs))
    return found


def subjects_on_mocks(stack_file, package):
    """With the function calls too, which no state records."""
    mocks = _CallRecorder()
    deployment = run_program(
        ROOT / "stacks" / "__main__.py",
        config=yaml.safe_load(stack_file.read_text())["config"],
        secrets={"gpu-platform:ngcApiKey": LEGACY_NGC_KEY},
        mocks=mocks,
    )
    return subjects_of(deployment, package) + [c for c in mocks.calls if c.token.startswith(f"{package}:")]


class _CallRecorder(GpuPlatformMocks):
    def __init__(self):
        super().__init__()
        self.calls = []

    def call(self, args):
        self.calls.append(Subject("function", args.token, "(call)", plain(args.args)))
        return super().call(args)


def _with(tree, path, value):
    head, *rest = path
    copy, key = (list(tree), int(head)) if isinstance(tree, list) else (dict(tree), head)
    if rest:
        copy[key] = _with(copy[key], rest, value)
    elif value is REMOVED:
        del copy[key]
    else:
        copy[key] = value
    return copy
