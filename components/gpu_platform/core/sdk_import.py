"""Makes importing Pulumi's generated SDKs cheaper."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MODULES_OF_AN_SDK = 50


@contextmanager
def importing_sdks() -> Iterator[None]:
    """An SDK makes countless objects that live for good. Searching them for garbage is wasted time."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        # Only after a real import, so that a long-lived process does not freeze its garbage on every run.
        if len(sys.modules) - modules >= _MODULES_OF_AN_SDK:
            gc.freeze()
        if was_enabled:
            gc.enable()
