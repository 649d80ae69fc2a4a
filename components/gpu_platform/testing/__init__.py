"""Pulumi mocks for unit tests of programs that use gpu-platform. Every cloud in them is simulated."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpu_platform.testing.deployment import Deployment as Deployment
    from gpu_platform.testing.deployment import Resource as Resource
    from gpu_platform.testing.kubernetes import simulated_kubeconfig as simulated_kubeconfig
    from gpu_platform.testing.mocks import GpuPlatformMocks as GpuPlatformMocks
    from gpu_platform.testing.run import run_program as run_program
else:
    # pytest imports this package in every project that has it installed, so it loads Pulumi only on use.
    _MODULES = {
        "Deployment": "deployment",
        "Resource": "deployment",
        "GpuPlatformMocks": "mocks",
        "run_program": "run",
        "simulated_kubeconfig": "kubernetes",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
