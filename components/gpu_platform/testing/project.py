"""A Pulumi project's program and one of its stacks, as the mocks run them."""

import contextlib
import runpy
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from gpu_platform.stack_config.document import parse_yaml, read_text
from gpu_platform.stack_config.source import Project, StackSource
from gpu_platform.stack_config.tree import is_secure, leaves
from gpu_platform.testing.kubernetes import simulated_kubeconfig

_PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml")
DUMMY_SECRET = "dummy0secret" * 7


@dataclass(frozen=True)
class ProgramOnDisk:
    file: Path
    project: str | None = None
    stack: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    secret_keys: tuple[str, ...] = ()

    @classmethod
    def at(cls, path: Path, stack: str | None) -> Self:
        """A Python file comes alone. A project's folder comes with the stack's configuration."""
        path = path.resolve(strict=True)
        if path.is_file() and path.name not in _PROJECT_FILES:
            return cls(path)
        folder = path.parent if path.is_file() else path
        settings = next(filter(Path.is_file, (folder / name for name in _PROJECT_FILES)), None)
        if settings is None:
            raise FileNotFoundError(f"{folder} has no Pulumi.yaml. Name a project's folder or a Python file.")
        main = folder / str(parse_yaml(read_text(settings), settings).data.get("main") or "")
        project = Project.around(folder)
        stack_file = _stack_file(project.stack_folder or folder, stack)
        shared = {project.full_key(key): value for key, value in project.config.items()}
        written = StackSource.read(stack_file).config if stack_file else shared
        return cls(
            main / "__main__.py" if main.is_dir() else main,
            project.name,
            _stack_name(stack_file) if stack_file else stack,
            _with_stand_ins(written),
            tuple(key for key, value in written.items() if any(is_secure(leaf) for _, leaf in leaves(value))),
        )

    def __call__(self) -> None:
        runpy.run_path(str(self.file), run_name="__main__")

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Pulumi runs a program in its folder, and in a new process: its modules declare resources again."""
        folder = self.file.parent
        hidden = _take_modules(folder)
        sys.path.insert(0, str(folder))
        try:
            with contextlib.chdir(folder):
                yield
        finally:
            sys.path.remove(str(folder))
            _take_modules(folder)
            sys.modules.update(hidden)


def _stack_name(file: Path) -> str:
    return file.stem.removeprefix("Pulumi.")


def _stack_file(folder: Path, stack: str | None) -> Path | None:
    files = {_stack_name(file): file for file in sorted(folder.glob("Pulumi.*.y*ml"))}
    if files and (stack not in files if stack else len(files) > 1):
        raise LookupError(f"Choose a stack of {folder} with stack=: {', '.join(files)}")
    return files.get(stack or next(iter(files), ""))


def _with_stand_ins(value: Any) -> Any:
    """A test has neither the key to the stack's secrets nor any business with a developer's kubeconfig."""
    if is_secure(value):
        return DUMMY_SECRET
    if isinstance(value, list):
        return list(map(_with_stand_ins, value))
    if not isinstance(value, dict):
        return value
    keys = {key.rpartition(":")[2]: key for key in value}
    replaced = {key: _with_stand_ins(item) for key, item in value.items()}
    if "kubeconfig" in keys:
        context = replaced.get(keys.get("context")) or "simulated"
        replaced[keys["kubeconfig"]] = simulated_kubeconfig(str(context).strip())
    for spelt in ("chartMirror", "chart_mirror"):
        if is_secure(value.get(keys.get(spelt))):
            replaced[keys[spelt]] = f"https://charts.invalid/{DUMMY_SECRET}"
    return replaced


def _take_modules(folder: Path) -> dict[str, Any]:
    """Removes those that `import` finds right in this folder, which leaves out a virtual environment's."""
    names = {entry.name.removesuffix(".py") for entry in folder.iterdir()} - {"__main__", "gpu_platform"}
    own = [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in names
        and Path(getattr(module, "__file__", None) or folder).is_relative_to(folder)
    ]
    return {name: sys.modules.pop(name) for name in own}
