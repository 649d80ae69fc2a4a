"""The code of each released format, from this repository's own history."""

import io
import subprocess
import tarfile

import pytest

from tests.support.shared_data import ROOT

RELEASES = {"format-1": "8030d99"}


def source_of(release, folder):
    """The folder to put on PYTHONPATH, so that Pulumi's program and guards are that release's."""
    archive = subprocess.run(
        ["git", "archive", RELEASES[release], "components"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"The commit {RELEASES[release]} is not in this checkout's history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / release, filter="data")
    return str(folder / release / "components")
