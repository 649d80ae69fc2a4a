import pulumi
from nextflow_config import nextflow_config

from gpu_platform import GpuPlatform

platform = GpuPlatform.from_config()
platform.export()

workspace = platform.workspaces["pipelines"]
pulumi.export("nextflowConfig", pulumi.Output.from_input(workspace.outputs).apply(nextflow_config))
