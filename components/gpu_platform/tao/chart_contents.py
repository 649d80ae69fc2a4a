"""Reads what a Helm chart says of itself, from a folder or an archive."""

import io
import re
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import yaml


class UnreadableChartError(Exception):
    pass


@dataclass(frozen=True)
class ChartContents:
    version: str
    keys: frozenset[str]
    """The top-level values that it declares, or that its templates use."""

    @classmethod
    def at(cls, path: Path) -> Self:
        try:
            if not path.is_dir():
                return cls.of_archive(path.read_bytes())
            files = [*path.glob("*.yaml"), *path.glob("templates/**/*")]
            return cls._of({f.relative_to(path).as_posix(): f.read_bytes() for f in files if f.is_file()})
        except OSError as error:
            raise UnreadableChartError(error.strerror) from error

    @classmethod
    def of_archive(cls, archive: bytes) -> Self:
        try:
            with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
                opened = ((member.name, tar.extractfile(member)) for member in tar if member.isfile())
                return cls._of({name.partition("/")[2]: file.read() for name, file in opened if file})
        except (tarfile.TarError, EOFError) as error:
            raise UnreadableChartError("It is not a chart archive") from error

    @classmethod
    def _of(cls, files: Mapping[str, bytes]) -> Self:
        try:
            version = str(yaml.safe_load(files["Chart.yaml"])["version"])
            declared = map(str, yaml.safe_load(files.get("values.yaml", b"")) or ())
        except (KeyError, TypeError, yaml.YAMLError) as error:
            raise UnreadableChartError("It has no valid Chart.yaml and values.yaml") from error
        templates = b"\n".join(text for name, text in files.items() if name.startswith("templates/"))
        used = (key.decode() for key in re.findall(rb"\.Values\.(\w+)", templates))
        return cls(version, frozenset((*declared, *used)))
