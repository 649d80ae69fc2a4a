"""The environment variables with which a user accepts a loss, for one run."""

import os

ALLOW = "GPU_PLATFORM_ALLOW"
ON_DESTROY = "GPU_PLATFORM_ON_DESTROY"


def allowed_keys() -> set[str]:
    """The key paths in GPU_PLATFORM_ALLOW, without the configuration's namespace."""
    given = (key.strip().removeprefix("gpu-platform:") for key in os.environ.get(ALLOW, "").split(","))
    return {key for key in given if key}


def is_allowed(key: str) -> bool:
    """Accepts camelCase and snake_case, as the keys themselves do."""
    return common_spelling(key) in map(common_spelling, allowed_keys())


def allowing(*keys: str) -> str:
    """The assignment that accepts these changes, and those that are accepted already."""
    return f"{ALLOW}={','.join(sorted({*allowed_keys(), *keys}))}"


def common_spelling(key: str) -> str:
    return key.replace("_", "").lower()
