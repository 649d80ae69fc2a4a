"""The order that docs/architecture.md draws, and where each of its steps is in a deployment."""

from itertools import permutations

EDGES = [
    ("network", "cluster"),
    ("identity", "cluster"),
    ("cluster", "system pool"),
    ("network", "file system"),
    ("system pool", "GPU pools"),
    ("GPU pools", "GPU Operator"),
    ("GPU Operator", "GPU proof"),
    ("GPU proof", "TAO"),
    ("system pool", "storage class"),
    ("file system", "storage class"),
    ("storage class", "write proof"),
    ("write proof", "TAO"),
    ("system pool", "cert-manager"),
    ("cert-manager", "issuer"),
    ("issuer", "certificate"),
    ("certificate", "TAO"),
    ("system pool", "Traefik"),
    ("Traefik", "load balancer address"),
    ("load balancer address", "TAO"),
]

# Each step as (kind, name without the component's). The file system is its way in from the network.
_IN_CLUSTER = {
    "GPU Operator": ("Release", "gpu-operator"),
    "GPU proof": ("Job", "proof-train"),
    "storage class": ("StorageClass", "shared"),
    "write proof": ("Job", "write-proof"),
    "cert-manager": ("Release", "cert-manager"),
    "issuer": ("Issuer", "issuer"),
    "certificate": ("Certificate", "certificate"),
    "Traefik": ("Release", "traefik"),
    "load balancer address": ("ServicePatch", "address"),
    "TAO": ("Release", "tao-api"),
}
_IN_CLOUD = {
    "aks": {
        "network": ("Subnet", "nodes"),
        "identity": ("RoleAssignment", "network-role"),
        "cluster": ("ManagedCluster", None),
        "system pool": ("ManagedCluster", None),  # AKS has it inside the cluster resource
        "GPU pools": ("AgentPool", "pool-train"),
        "file system": ("PrivateEndpoint", None),
    },
    "eks": {
        "network": ("Subnet", "private-zone1"),
        "identity": ("RolePolicyAttachment", "cluster-AmazonEKSClusterPolicy"),
        "cluster": ("Cluster", None),
        "system pool": ("NodeGroup", "system"),
        "GPU pools": ("NodeGroup", "pool-train"),
        "file system": ("MountTarget", "shared-zone1"),
    },
    "gke": {
        "network": ("Subnetwork", None),
        "identity": ("IAMMember", "node-role"),
        "cluster": ("Cluster", None),
        "system pool": ("NodePool", "system"),
        "GPU pools": ("NodePool", "pool-train"),
        "file system": ("Instance", "files"),
    },
    "oke": {  # OKE needs no identity before the cluster
        "network": ("Vcn", None),
        "cluster": ("Cluster", None),
        "system pool": ("NodePool", "system"),
        "GPU pools": ("NodePool", "pool-train"),
        "file system": ("Export", None),
    },
}


def steps_of(deployment, cloud):
    places = _IN_CLOUD[cloud] | _IN_CLUSTER
    return {step: deployment.one(kind, name and f"platform-{name}") for step, (kind, name) in places.items()}


def missing_edges(deployment, cloud):
    steps = steps_of(deployment, cloud)
    return [
        (first, then)
        for first, then in EDGES
        if first in steps
        and steps[first] is not steps[then]
        and not deployment.waits_for(steps[then], steps[first])
    ]


def needless_edges(deployment, cloud):
    steps = steps_of(deployment, cloud)
    designed = set(EDGES)
    while implied := {(a, d) for a, b in designed for c, d in designed if b == c} - designed:
        designed |= implied
    return [
        (first, then)
        for first, then in permutations(steps, 2)
        if (first, then) not in designed and deployment.waits_for(steps[then], steps[first])
    ]
