"""One cache for each user, shared by all checkouts and safe for runs at the same time."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout


def cache_folder() -> Path:
    return Path(os.environ.get("GPU_PLATFORM_CACHE") or "~/.cache/gpu-platform").expanduser().absolute()


def offline() -> bool:
    """Whether to leave the official plugin and the chart repositories alone."""
    return os.environ.get("GPU_PLATFORM_OFFLINE", "").lower() not in ("", "0", "false", "no")


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder of that name. `fill` makes it once, and it appears only when it is whole."""
    entry = cache_folder() / name
    if entry.is_dir():
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{entry}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        announce(f"Waiting for another run that is installing {name} ...")
        lock.acquire()
    partial = Path(f"{entry}.partial")
    try:
        if not entry.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        lock.release()
    return entry
