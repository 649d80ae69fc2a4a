"""Where a chart comes from: the given folder, its repository, a stand-in, or a placeholder, in that order."""

import contextlib
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin

import httpx
import yaml

from gpu_platform import versions
from gpu_platform.sandbox.cache import cache_folder, cached, offline
from gpu_platform.sandbox.charts.package import Chart
from gpu_platform.sandbox.errors import UsageError

Origin = Literal["given", "downloaded", "stand-in", "placeholder"]

_STAND_INS = Path(__file__).with_name("stand_ins")
_DEPTH = 5
_NOT_A_CHART = (tarfile.TarError, yaml.YAMLError, KeyError, TypeError, ValueError, EOFError, OSError)
_REPOSITORIES = {
    pin.name: pin.repository for pin in vars(versions).values() if isinstance(pin, versions.ChartPin)
}


class ChartSources:
    def __init__(self, given: Path | None = None) -> None:
        self._given = list(_charts_under(given, _DEPTH)) if given else []
        if given and not self._given:
            raise UsageError(f"{given} holds no chart. Put chart folders or .tgz files in it.")

    def find(self, name: str, version: str) -> tuple[Chart, Origin]:
        if named := [chart for chart in self._given if chart.metadata["name"] == name]:
            return max(named, key=lambda chart: str(chart.metadata.get("version")) == version), "given"
        if name in _REPOSITORIES and (chart := downloaded(_REPOSITORIES[name], name, version)):
            return chart, "downloaded"
        if (_STAND_INS / name).is_dir():
            return _stand_in(name), "stand-in"
        return _stand_in("placeholder"), "placeholder"


def downloaded(repository: str, name: str, version: str) -> Chart | None:
    entry = f"charts/{name}-{version}"

    def fill(folder: Path) -> None:
        with httpx.Client(follow_redirects=True, timeout=httpx.Timeout(30, connect=5)) as http:
            index = http.get(f"{repository}/index.yaml").raise_for_status().content
            listed = yaml.load(index, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["entries"][name]
            address = {str(release["version"]): release["urls"][0] for release in listed}[version]
            archive = http.get(urljoin(f"{repository}/", address)).raise_for_status().content
        if Chart.from_archive(archive).metadata["name"] != name:
            raise ValueError(f"{address} is another chart")
        (folder / "chart.tgz").write_bytes(archive)

    if offline() and not (cache_folder() / entry).is_dir():
        return None
    try:
        return Chart.from_archive((cached(entry, fill) / "chart.tgz").read_bytes())
    except (httpx.HTTPError, *_NOT_A_CHART):
        return None


def _stand_in(name: str) -> Chart:
    shared = {
        "Chart.yaml": yaml.safe_dump({"apiVersion": "v2", "name": name, "version": "0.0.0"}).encode(),
        "templates/_shared.tpl": (_STAND_INS / "_shared.tpl").read_bytes(),
    }
    return Chart({**Chart.from_folder(_STAND_INS / name).files, **shared})


def _charts_under(path: Path, depth: int) -> Iterator[Chart]:
    is_folder = (path / "Chart.yaml").is_file()
    if is_folder or (path.is_file() and path.name.endswith((".tgz", ".tar.gz"))):
        with contextlib.suppress(*_NOT_A_CHART):
            chart = Chart.from_folder(path) if is_folder else Chart.from_archive(path.read_bytes())
            if chart.metadata["name"]:
                yield chart
    elif path.is_dir() and depth:
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _charts_under(child, depth - 1)
