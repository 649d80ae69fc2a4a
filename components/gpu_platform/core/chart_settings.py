"""The arguments that every chart-backed component takes."""

from typing import Annotated, Any

from pydantic import Field

from gpu_platform.core.fields import Count, Line, Text, matching
from gpu_platform.core.model import Model

ChartVersion = Annotated[
    Text, matching(r"v?\d+\.\d+\.\d+[-+\w.]*", "an exact version", "Write one such as 1.2.3")
]
Repository = Annotated[
    Text,
    matching(
        r"(https?|oci)://[^\s@]+",
        "a repository's URL",
        "Write one that starts with https:// or oci:// and holds no password",
    ),
]


class ChartSettings(Model):
    values: dict[str, Any] = Field(default={}, description="Helm values, deep-merged over ours.")
    chart: Line | None = Field(
        default=None,
        description="Another chart: its name, its URL, or a path that starts with `.`, `/` or `~`.",
    )
    version: ChartVersion | None = Field(
        default=None, description="The chart's version. Default: the pinned one."
    )
    repository: Repository | None = Field(default=None, description="Another repository for the chart.")
    timeout: Count | None = Field(default=None, ge=1, description="Seconds to wait for each step.")


def is_local_chart(chart: str) -> bool:
    return chart.startswith((".", "/", "~"))
