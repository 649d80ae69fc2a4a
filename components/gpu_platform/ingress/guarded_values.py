"""Helm values that a user may not override, because a promise rests on them."""

from collections.abc import Iterable, Mapping
from typing import Any

from gpu_platform.core.problems import Problem


def refuse_values(values: Mapping[str, Any], reasons: Mapping[str, tuple[str, str]]) -> Iterable[Problem]:
    """`reasons` maps each dotted path to a cause and a remedy."""
    reported: set[str] = set()
    for path, (cause, remedy) in reasons.items():
        if (found := _overridden_at(values, path)) and found not in reported:
            reported.add(found)
            yield Problem(f"values.{found}", cause, remedy)


def _overridden_at(values: Mapping[str, Any], path: str) -> str | None:
    """The path itself, or a parent of it that is no mapping: a null there would erase all of ours."""
    keys = path.split(".")
    node: Any = values
    for depth, key in enumerate(keys):
        if not isinstance(node, Mapping):
            return ".".join(keys[:depth])
        if key not in node:
            return None
        node = node[key]
    return path
