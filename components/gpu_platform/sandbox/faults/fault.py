"""What every fault has in common."""

import time
from collections.abc import Callable, Mapping
from typing import ClassVar, Literal

from gpu_platform.sandbox.client import Object
from gpu_platform.sandbox.cluster.simulated import SimulatedCluster


class Fault:
    """One fault in one cluster. It only changes the cluster: it knows nothing of the diagnosis."""

    name: ClassVar[str]
    step: ClassVar[Literal["up", "destroy"]] = "up"
    code: ClassVar[str]
    """Of the finding that names its true cause."""
    does: ClassVar[str]
    needs: ClassVar[str]
    """What a stack must have for the fault to touch it."""

    def __init__(self, cluster: SimulatedCluster) -> None:
        self.cluster = cluster
        self.visible_at: float | None = None
        """The Unix time at which the cluster first showed the cause."""

    def inject(self) -> None:
        with self.cluster.paused():
            self._begin()
            # First, so that it sees an object before the simulation moves it on.
            self.cluster.behaviours.insert(0, self)

    def lift(self) -> None:
        with self.cluster.paused():
            if self in self.cluster.behaviours:
                self.cluster.behaviours.remove(self)
                if self.cluster.is_running:
                    self._end()

    def reconcilers(self) -> Mapping[str, Callable[[Object], None]]:
        return {}

    def _begin(self) -> None:
        raise NotImplementedError

    def _end(self) -> None:
        raise NotImplementedError

    def _shows(self) -> None:
        self.visible_at = self.visible_at or time.time()
