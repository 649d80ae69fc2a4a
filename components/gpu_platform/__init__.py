"""Pulumi components for GPU Kubernetes."""

from importlib import import_module
from typing import TYPE_CHECKING

from gpu_platform.core.sdk_import import importing_sdks

if TYPE_CHECKING:
    from gpu_platform.cluster.args import GpuClusterArgs as GpuClusterArgs
    from gpu_platform.cluster.component import GpuCluster as GpuCluster
    from gpu_platform.core.problems import ConfigError as ConfigError
    from gpu_platform.gpu_operator.component import GpuOperator as GpuOperator
    from gpu_platform.gpu_operator.component import GpuOperatorArgs as GpuOperatorArgs
    from gpu_platform.ingress.component import IngressWithCerts as IngressWithCerts
    from gpu_platform.ingress.component import IngressWithCertsArgs as IngressWithCertsArgs
    from gpu_platform.kube.helm_app import HelmApp as HelmApp
    from gpu_platform.kube.helm_app import HelmAppArgs as HelmAppArgs
    from gpu_platform.platform import GpuPlatform as GpuPlatform
    from gpu_platform.platform_args import GpuPlatformArgs as GpuPlatformArgs
    from gpu_platform.tao.component import TaoToolkitApi as TaoToolkitApi
    from gpu_platform.tao.component import TaoToolkitApiArgs as TaoToolkitApiArgs
    from gpu_platform.workspace.component import GpuWorkspace as GpuWorkspace
    from gpu_platform.workspace.component import GpuWorkspaceArgs as GpuWorkspaceArgs
else:
    # Loaded on first use, so that `gpu-platform check` does not pay for importing Pulumi.
    _MODULES = {
        "ConfigError": "core.problems",
        "GpuCluster": "cluster.component",
        "GpuClusterArgs": "cluster.args",
        "GpuOperator": "gpu_operator.component",
        "GpuOperatorArgs": "gpu_operator.component",
        "GpuPlatform": "platform",
        "GpuPlatformArgs": "platform_args",
        "GpuWorkspace": "workspace.component",
        "GpuWorkspaceArgs": "workspace.component",
        "HelmApp": "kube.helm_app",
        "HelmAppArgs": "kube.helm_app",
        "IngressWithCerts": "ingress.component",
        "IngressWithCertsArgs": "ingress.component",
        "TaoToolkitApi": "tao.component",
        "TaoToolkitApiArgs": "tao.component",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with importing_sdks():
            return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
