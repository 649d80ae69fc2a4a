"""Checks of values that are known only once the run is under way."""

from collections.abc import Callable
from typing import Any, TypeVar

import pulumi

from gpu_platform.cluster.aks.ids import IdForm, ResourceId
from gpu_platform.core.problems import ConfigError

T = TypeVar("T")


def checked(function: Callable[..., T], *inputs: Any) -> pulumi.Output[T]:
    """Applies a function that may refuse. Pulumi prints a RunError alone, and buries any other in context."""

    def run(values: list[Any]) -> T:
        try:
            return function(*values)
        except ConfigError as error:
            raise pulumi.RunError(str(error)) from None

    return pulumi.Output.all(*inputs).apply(run)


def parsed(form: IdForm, key: str, value: pulumi.Input[str]) -> pulumi.Output[ResourceId]:
    return checked(form.parse, key, value)
