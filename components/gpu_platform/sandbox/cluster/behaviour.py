"""The shape of each part of the simulation."""

from collections.abc import Callable, Mapping
from typing import Protocol

from gpu_platform.sandbox.client import Object


class Behaviour(Protocol):
    def reconcilers(self) -> Mapping[str, Callable[[Object], None]]:
        """By plural: called for each object of that kind, whenever anything in the cluster has changed."""
