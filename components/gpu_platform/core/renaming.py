"""Keeps a rename from deleting what is named after the component."""

from collections.abc import Iterator, Mapping

import pulumi

from gpu_platform.core.naming import fit_name
from gpu_platform.core.problems import ConfigError, Problem


def refuse_moving_rename(
    kind: str, name: str, opts: pulumi.ResourceOptions | None, defaulted: Mapping[str, int]
) -> None:
    """`defaulted` has the arguments that were left to follow the name, each with its length limit."""
    former = next((each for each in _aliased_names(opts) if each != name), None)
    problems = [
        Problem(
            key,
            f"It follows the component's name, so the rename from {former!r} would delete the old one",
            f"Set {key}: {fit_name(former, limit)}",
        )
        for key, limit in defaulted.items()
        if former
    ]
    if problems:
        raise ConfigError(f"{kind} {name!r}", problems)


def _aliased_names(opts: pulumi.ResourceOptions | None) -> Iterator[str]:
    for alias in (opts.aliases if opts else None) or ():
        if isinstance(alias, str):
            yield alias.rpartition("::")[2]
        elif isinstance(alias, pulumi.Alias) and isinstance(alias.name, str):
            yield alias.name
