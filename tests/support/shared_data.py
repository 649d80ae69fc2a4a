"""Other people's files (chart values, schemas, CRDs, machine tables), which live outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared_data(relative):
    """The path of that file, or a skipped test."""
    path = Path(os.environ.get("GPU_PLATFORM_TEST_DATA", ROOT.parent / "shared" / "data")) / relative
    if not path.exists():
        pytest.skip(f"{relative} is third-party data; set GPU_PLATFORM_TEST_DATA to a folder that has it")
    return path
