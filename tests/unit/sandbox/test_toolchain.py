from concurrent.futures import ThreadPoolExecutor

import pytest

from gpu_platform.sandbox import toolchain
from gpu_platform.sandbox.cache import cached


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path / "cache"))


def test_a_failed_install_leaves_no_entry_and_the_next_starts_afresh():
    def fail(folder):
        (folder / "half").touch()
        raise OSError("no space left")

    with pytest.raises(OSError, match="no space"):
        cached("program", fail)

    assert [path.name for path in cached("program", lambda f: (f / "whole").touch()).iterdir()] == ["whole"]


def test_runs_at_the_same_time_install_once():
    filled = []
    with ThreadPoolExecutor(8) as threads:
        entries = set(threads.map(lambda _: cached("program", filled.append), range(8)))

    assert (len(entries), len(filled)) == (1, 1)


@pytest.mark.parametrize(
    ("own", "expected"),
    [([], ["ours"]), (["pulumi"], ["own", "ours"]), (["pulumi", "pulumi-language-python"], ["own"])],
)
def test_the_users_pulumi_comes_first_and_ours_fills_in(own, expected, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    for name in own:
        (tmp_path / "own" / name).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "own"))
    monkeypatch.setattr(toolchain, "install_programs", lambda *specs: tmp_path / "ours")

    assert [folder.name for folder in toolchain.pulumi_folders()] == expected
