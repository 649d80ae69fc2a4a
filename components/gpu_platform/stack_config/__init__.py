"""A stack's `gpu-platform:` keys, judged the same way under Pulumi and by `gpu-platform check`."""

from gpu_platform.stack_config.running import read_stack_config, without_traceback

__all__ = ["read_stack_config", "without_traceback"]
