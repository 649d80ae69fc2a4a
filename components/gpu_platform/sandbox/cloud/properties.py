"""Reading and comparing the nested properties of a resource."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gpu_platform.simulation.model import Properties

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
"""How the engine writes a value that a preview cannot know."""


def values_at(value: Any, path: Sequence[str]) -> Any:
    if not path or value == UNKNOWN:
        return value
    head, *rest = path
    if isinstance(value, list):
        if head == "*":
            return [found for item in value if (found := values_at(item, rest)) is not None] or None
        return values_at(value[int(head)], rest) if head.isdigit() and int(head) < len(value) else None
    return values_at(value.get(head), rest) if isinstance(value, Mapping) else None


def differs(path: str, old: Properties, new: Properties) -> bool:
    return bool(values_at(old, path.split(".")) != values_at(new, path.split(".")))


def changed_keys(old: Properties, new: Properties) -> list[str]:
    keys = (key for key in {*old, *new} if not key.startswith("__"))
    return sorted(key for key in keys if old.get(key) != new.get(key))


def keeping(paths: Sequence[str], old: Properties, new: Properties) -> Properties:
    """`new`, but with the old values at these ignoreChanges paths."""
    result = copy.deepcopy(dict(new))
    for path in paths:
        _carry_over(re.findall(r'[^.\[\]"]+', path), old, result)
    return result


def _carry_over(path: Sequence[str], old: Any, new: Any) -> None:
    head, *rest = path
    keys: list[Any] = []
    if isinstance(old, list) and isinstance(new, list):
        keys = [index for index in range(min(len(old), len(new))) if head in ("*", str(index))]
    elif isinstance(old, Mapping) and isinstance(new, dict):
        keys = [key for key in old if head in ("*", key) and (key in new or not rest)]
    for key in keys:
        if rest:
            _carry_over(rest, old[key], new[key])
        else:
            new[key] = old[key]


def overlaid(base: Any, top: Any) -> Any:
    """`top`, with whatever only `base` has at any depth."""
    if isinstance(base, Mapping) and isinstance(top, Mapping):
        return {**base, **{key: overlaid(base.get(key), value) for key, value in top.items()}}
    if isinstance(base, list) and isinstance(top, list) and len(base) == len(top):
        return list(map(overlaid, base, top))
    # Some outputs have the name of an input but another shape.
    return UNKNOWN if isinstance(base, Mapping) and isinstance(top, list) else top


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(item)
