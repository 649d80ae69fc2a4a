"""The rule by which TAO's server decides whether a queued job may start."""

from collections import Counter

GPU = "nvidia.com/gpu"


def has_free_gpu(kube, gpus):
    """Whether TAO would find a node with this many free GPUs.

    Unlike the scheduler, it counts pods that have finished, and it does not count init containers.
    """
    taken = Counter()
    for pod in kube.list("pods"):
        for container in pod["spec"]["containers"]:
            requests = container.get("resources", {}).get("requests", {})
            taken[pod["spec"].get("nodeName")] += int(requests.get(GPU, 0))
    return any(
        int(node["status"].get("allocatable", {}).get(GPU, 0)) - taken[node["metadata"]["name"]] >= gpus
        for node in kube.list("nodes")
    )


def gpus_of_a_job(deployment):
    """What a TAO job asks for by default, according to the Helm values in a `Deployment`."""
    (release,) = (each for each in deployment.all("Release") if each.inputs["name"] == "tao-api")
    return int(release.inputs["values"]["maxNumGpuPerNode"])
