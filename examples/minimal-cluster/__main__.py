import pulumi

from gpu_platform import GpuCluster, GpuClusterArgs, GpuOperator, GpuOperatorArgs, GpuPool, SharedStorage

cluster = GpuCluster(
    "ml",
    GpuClusterArgs(
        cloud="eks",
        region="us-east-1",
        allowed_cidrs=pulumi.Config().require_object("allowedCidrs"),
        gpu_pools={"train": GpuPool(gpu="A10G", min=1, max=4)},
        shared_storage=SharedStorage(enabled=False),
    ),
)
gpus = GpuOperator("ml", GpuOperatorArgs(cluster=cluster))

pulumi.export("kubeconfig", cluster.kubeconfig)
pulumi.export("loginCommand", cluster.login_command)
pulumi.export("gpuProof", gpus.proof)
