"""How long simulated things take."""

import time
from collections.abc import Callable


class Pace:
    """Everything is instant, unless `seconds` is replaced.

    `seconds(activity, subject)` is asked about `create`, `update` and `delete` of a cloud type, and
    about `pod`, `load-balancer`, `volume` and `certificate` with the object's name.
    """

    def __init__(self) -> None:
        self.seconds: Callable[[str, str], float] = lambda activity, subject: 0.0
        self._began: dict[tuple[str, str], float] = {}

    def wait(self, activity: str, subject: str) -> None:
        time.sleep(self.seconds(activity, subject))

    def is_done(self, activity: str, subject: str, uid: str) -> bool:
        """For those who must not block: whether the time has passed since they first asked."""
        now = time.monotonic()
        return now - self._began.setdefault((activity, uid), now) >= self.seconds(activity, subject)
