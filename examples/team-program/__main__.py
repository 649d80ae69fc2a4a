import pulumi
import pulumi_kubernetes as k8s

from gpu_platform import GpuCluster, GpuOperator, GpuWorkspace, HelmApp

config = pulumi.Config()
api_key = config.require_secret("databaseKey")

cluster = GpuCluster("search", config.require_object("cluster"))
gpus = GpuOperator("search", {"cluster": cluster})
jobs = GpuWorkspace("embedding", {"cluster": cluster, "gpu_operator": gpus, "gpus": 2, "storage_gib": 0})

database = HelmApp(
    "qdrant",
    {
        "cluster": cluster,
        "chart": "qdrant",
        "repository": "https://qdrant.github.io/qdrant-helm",
        "version": "1.19.0",
        "pod_security": "baseline",
        "values": {"apiKey": api_key, "persistence": {"size": "50Gi"}},
    },
)
url = pulumi.Output.format("http://{0}.{1}.svc:6333", database.release_name, database.namespace)

# A resource of our own: it tells the jobs where the database is.
k8s.core.v1.Secret(
    "database",
    metadata={"name": "database", "namespace": jobs.namespace},
    string_data={"QDRANT_URL": url, "QDRANT_API_KEY": api_key},
    opts=cluster.resource_options(),
)

pulumi.export("databaseUrl", url)
pulumi.export("jobs", jobs.outputs)
