"""The base of every component."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pulumi

from gpu_platform.core.model import Model

ArgsT = TypeVar("ArgsT", bound=Model)


class Component(pulumi.ComponentResource):
    def _start(
        self,
        kind: str,
        name: str,
        model: type[ArgsT],
        args: ArgsT | Mapping[str, Any],
        opts: pulumi.ResourceOptions | None,
    ) -> ArgsT:
        """Validates the arguments, and only then registers the component."""
        parsed, warnings = model.parse(args, f"{kind} {name!r}")
        self._check_environment(parsed)
        super().__init__(f"gpu-platform:index:{kind}", name, None, opts)
        self.component_name = name
        for warning in warnings:
            pulumi.log.warn(str(warning), resource=self)
        return parsed

    def _check_environment(self, args: Any) -> None:
        """Raises ConfigError where valid arguments cannot work on this machine."""
