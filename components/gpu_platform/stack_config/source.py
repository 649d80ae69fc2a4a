"""A stack file's keys as Pulumi will hand them to the program, and where each stands in the file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from gpu_platform.core.problems import ConfigError, Problem
from gpu_platform.platform_args import CONFIG_NAMESPACE
from gpu_platform.stack_config.document import Document, LineProblem, parse_yaml, read_text, refusal
from gpu_platform.stack_config.model import is_known_key
from gpu_platform.stack_config.tree import Location, dotted, path_steps

_PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml")


@dataclass(frozen=True)
class Project:
    name: str = CONFIG_NAMESPACE
    stack_folder: Path | None = None
    program_folder: Path | None = None
    """Where the program runs, and so where relative paths start."""
    config: dict[str, Any] = field(default_factory=dict)
    """What its Pulumi.yaml gives every stack."""

    @classmethod
    def around(cls, folder: Path) -> Self:
        """The nearest one, as Pulumi finds it. Without one, a project like ours."""
        candidates = (parent / name for parent in (folder, *folder.parents) for name in _PROJECT_FILES)
        try:
            path = next(filter(Path.is_file, candidates), None)
            data = parse_yaml(read_text(path), path).data if path else None
        except (ConfigError, OSError):
            return cls()
        if path is None or not isinstance(data, dict):
            return cls()
        declared = data["config"] if isinstance(data.get("config"), dict) else {}
        config = {
            key: entry.get("value", entry.get("default")) if isinstance(entry, dict) else entry
            for key, entry in declared.items()
        }
        stack_folder = (path.parent / str(data.get("stackConfigDir") or "")).resolve()
        main = path.parent / str(data.get("main") or "")
        program_folder = next(filter(Path.is_dir, (main, main.parent, path.parent)))
        given = {key: value for key, value in config.items() if value is not None}
        return cls(str(data.get("name")), stack_folder, program_folder, given)

    def full_key(self, key: str) -> str:
        return key.replace(":config:", ":", 1) if ":" in key else f"{self.name}:{key}"


@dataclass
class StackSource:
    project: Project
    config: dict[str, Any] = field(default_factory=dict)
    """By full key. Encrypted values are still {"secure": ...}."""
    problems: list[Problem] = field(default_factory=list)
    """Those of the file itself, which Pulumi does not pass on."""
    _lines: dict[tuple[str, ...], int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises ConfigError if the file is no stack file at all."""
        document = parse_yaml(read_text(path), path)
        top = {} if document.data is None else document.data
        if not isinstance(top, dict) or not isinstance(top.get("config") or {}, dict):
            remedy = f"Start with the line config: and indent {CONFIG_NAMESPACE}:cluster: under it"
            raise refusal(path, "This is not a stack file", remedy, document.lines.get(("config",), 1))
        folder = path.absolute().parent.resolve()
        project = Project.around(folder)
        source = cls(project if project.stack_folder == folder else Project())
        source._take_lines(document)
        source._take_config(top.get("config") or {}, document)
        source.problems += _top_level_problems(top, document)
        return source

    def located(self, problems: Iterable[Problem]) -> list[LineProblem]:
        """The file's own problems and these, each with its line, in the order of the file."""
        found = [self._with_line(problem) for problem in (*self.problems, *problems)]
        failed = {problem.path for problem in found if not problem.warning}
        kept = (problem for problem in found if not (problem.warning and problem.path in failed))
        return sorted(kept, key=lambda problem: problem.line or 0)

    def _with_line(self, problem: Problem) -> LineProblem:
        if isinstance(problem, LineProblem):
            return problem
        # A key that is missing, or that an alias brought in, gets the line of its nearest parent.
        steps = path_steps(problem.path)
        lines = (self._lines.get(steps[:length]) for length in range(len(steps), -1, -1))
        line = next(filter(None, lines), 1)
        return LineProblem(problem.path, problem.cause, problem.remedy, problem.warning, line)

    def _path(self, at: Location) -> str:
        if len(at) < 2 or at[0] != "config":
            return dotted(at)
        return dotted((self.project.full_key(str(at[1])).removeprefix(f"{CONFIG_NAMESPACE}:"), *at[2:]))

    def _take_lines(self, document: Document) -> None:
        for at, line in document.lines.items():
            if at[0] == "config":
                self._lines.setdefault(path_steps(self._path(at)) if at[1:] else (), line)
        self.problems += (
            LineProblem(self._path(each.at), each.cause, each.remedy, each.warning, each.line)
            for each in document.remarks
        )

    def _take_config(self, written: dict[str, Any], document: Document) -> None:
        for key, value in written.items():
            full, at = self.project.full_key(key), ("config", key)
            line = document.lines.get(at)
            if full.count(":") != 1:
                cause, remedy = "Pulumi takes one colon in a key", "Indent the rest under the section"
                self.problems.append(LineProblem(self._path(at), cause, remedy, line=line))
                continue
            if full in self.config:
                cause = "This key is given twice, with and without its namespace"
                self.problems.append(LineProblem(self._path(at), cause, "Keep one of the two", line=line))
            self.config[full] = value
        shared = {self.project.full_key(key): value for key, value in self.project.config.items()}
        self.config = shared | self.config


def _top_level_problems(top: dict[str, Any], document: Document) -> Iterator[Problem]:
    """Other keys are left alone: they are Pulumi's own, or hold anchors."""
    for key in top:
        path, line = dotted((key,)), document.lines.get((key,))
        if key.startswith("\xa0"):
            cause = "This line is indented with no-break spaces, so Pulumi ignores it"
            yield LineProblem(path, cause, "Type plain spaces in their place", line=line)
        elif key.startswith(f"{CONFIG_NAMESPACE}:") or is_known_key(key):
            yield LineProblem(
                path, "Pulumi ignores a key outside config", "Indent it under config:", line=line
            )
        elif key != "config" and get_close_matches(key.lower(), ["config"], cutoff=0.8):
            yield LineProblem(path, "Pulumi ignores this key", "Did you mean config?", line=line)
        elif key == "environment":
            cause = "Only `pulumi` sees what this environment adds"
            yield LineProblem(path, cause, "Run pulumi preview to check those keys", warning=True, line=line)
