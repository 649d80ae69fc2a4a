"""A chart as files in memory."""

import gzip
import io
import tarfile
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class Chart:
    files: dict[str, bytes]

    @classmethod
    def from_folder(cls, folder: Path) -> "Chart":
        rules = folder / ".helmignore"
        ignored = [".git", *(rules.read_text().splitlines() if rules.exists() else ())]
        files = {}
        for path in sorted(folder.rglob("*")):
            inside = path.relative_to(folder)
            if path.is_file() and not any(_matches(inside, rule.strip()) for rule in ignored):
                files[inside.as_posix()] = path.read_bytes()
        return cls(files)

    @classmethod
    def from_archive(cls, archive: bytes) -> "Chart":
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            members = ((member.name, tar.extractfile(member)) for member in tar if member.isfile())
            return cls({name.partition("/")[2]: content.read() for name, content in members if content})

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(yaml.safe_load(self.files["Chart.yaml"]))

    def labelled(self, name: str, version: str) -> "Chart":
        metadata = {**self.metadata, "name": name, "version": version}
        if metadata.get("appVersion") in (None, "v0.0.0"):  # as in a chart's source tree
            metadata["appVersion"] = version
        return Chart({**self.files, "Chart.yaml": yaml.safe_dump(metadata).encode()})

    def archive(self) -> bytes:
        packed, top = io.BytesIO(), self.metadata["name"]
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for name, content in self.files.items():
                member = tarfile.TarInfo(f"{top}/{name}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        return gzip.compress(packed.getvalue(), compresslevel=1, mtime=0)


def _matches(path: Path, rule: str) -> bool:
    """A rule with a slash inside is about whole paths; any other is about names at any depth."""
    anchored = "/" in rule.rstrip("/")
    candidates = (part.as_posix() if anchored else part.name for part in (path, *path.parents[:-1]))
    return any(fnmatch(candidate, rule.strip("/")) for candidate in candidates)
