"""Arguments for a GpuPlatform with every component."""

from tests.support.clusters import cluster_args

NGC_KEY = "k" * 84


def platform_args(cloud, **overrides):
    return {
        "cluster": cluster_args(cloud),
        "ingress": {"host": "tao.example.com", "allowedCidrs": ["203.0.113.0/24"]},
        "tao": {},
        "workspaces": {"vision": {"gpus": 1}},
        "ngcApiKey": NGC_KEY,
        **overrides,
    }
