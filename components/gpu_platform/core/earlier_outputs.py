"""Reads what a component registered as its outputs in the last run that got that far."""

from dataclasses import dataclass
from typing import Any

import pulumi

from gpu_platform.core.component import Component


@dataclass(frozen=True)
class Resolved:
    value: Any
    """None where it is not known."""
    is_known: bool = True
    is_secret: bool = False


async def resolved(given: pulumi.Input[Any]) -> Resolved:
    """Unlike `apply`, this also answers for a value that a preview does not know."""
    output = pulumi.Output.from_input(given)
    return Resolved(await output.future(), await output.is_known(), await output.is_secret())


async def earlier_outputs(component: Component, *names: str) -> list[Resolved]:
    """The engine keeps them until the component's `register_outputs`, which must therefore wait for this."""
    urn = await component.urn.future()
    if not urn:
        return [Resolved(None) for _ in names]
    stored = pulumi.ComponentResource(
        component.component_type,
        component.component_name,
        dict.fromkeys(names),
        pulumi.ResourceOptions(urn=urn),
    )
    return [await resolved(getattr(stored, name)) for name in names]
