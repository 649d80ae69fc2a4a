"""Reads a configuration key without losing the fact that it is a secret, which `Config.get` drops."""

import pulumi
from pulumi.runtime import config as runtime


def is_secret_key(config: pulumi.Config, key: str) -> bool:
    full_key = config.full_key(key)
    return runtime.is_config_secret(full_key) or full_key in runtime.get_config_secret_keys_env()


def config_input(config: pulumi.Config, key: str) -> pulumi.Input[str] | None:
    """The key's value for a resource: a secret Output if the stack holds it as a secret."""
    return config.get_secret(key) if config.get(key) and is_secret_key(config, key) else config.get(key)
