"""All `gpu-platform:` keys: GpuPlatform's arguments, and what is configuration only."""

from typing import Annotated

from pydantic import Field
from pydantic.alias_generators import to_camel

from gpu_platform.core.fields import OrOutput, Text, matching
from gpu_platform.core.model import Model
from gpu_platform.platform_args import GpuPlatformArgs

MirrorUrl = Annotated[
    Text,
    matching(
        r"(https?|oci)://([^\s@{}]|\{chart\}|\{version\})+",
        "a Helm repository's URL",
        "Start with https:// or oci://, hold no password, and use no placeholder but {chart} and {version}",
    ),
]


class StackConfig(GpuPlatformArgs):
    chart_mirror: OrOutput[MirrorUrl] | None = Field(
        None, description="A Helm repository that serves every chart. May hold `{chart}` and `{version}`."
    )


def spellings(model: type[Model]) -> dict[str, str]:
    """Each accepted spelling of a key, to its camelCase one."""
    return {spelt: to_camel(name) for name in model.model_fields for spelt in (name, to_camel(name))}


def is_known_key(key: str) -> bool:
    return key in spellings(StackConfig)
