"""A Job that does to the shared storage what TAO does as it starts."""

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.cluster.component import GpuCluster
from gpu_platform.core.naming import digest
from gpu_platform.kube.namespace import named_after
from gpu_platform.kube.proof import proof_job
from gpu_platform.kube.release import DEFAULT_TIMEOUT_SECONDS
from gpu_platform.kube.scope import Scope
from gpu_platform.tao.settings import TaoSettings

SCRIPT = (
    'd="$1/proof-$(hostname)"; mkdir -p "$d"; chmod 777 "$d"; echo ok > "$d/f"; grep ok "$d/f"; rm -r "$d"'
)


def prove_storage(
    scope: Scope, cluster: GpuCluster, settings: TaoSettings, namespace: pulumi.Input[str]
) -> pulumi.Resource:
    # A claim cannot change its class, so another class gets another claim.
    given_class = cluster.plan.args.shared_storage_class
    name = f"write-proof-{digest(given_class)}" if given_class else "write-proof"
    claim = k8s.core.v1.PersistentVolumeClaim(
        scope.child("write-proof"),
        # The Job does the waiting: Pulumi's own wait for a claim is fixed at five minutes.
        metadata={"name": name, "namespace": namespace, "annotations": {"pulumi.com/skipAwait": "true"}},
        spec={
            "access_modes": ["ReadWriteMany"],
            "storage_class_name": cluster.shared_storage_class,
            "resources": {"requests": {"storage": "1Gi"}},
        },
        opts=scope.options(),
    )
    container = {
        "name": "proof",
        "image": settings.write_proof_image,
        "command": ["sh", "-ec", SCRIPT, "write-proof", "/shared"],
        "securityContext": {"allowPrivilegeEscalation": False},
        "volumeMounts": [{"name": "shared", "mountPath": "/shared"}],
    }
    volume = {"name": "shared", "persistentVolumeClaim": {"claimName": named_after(claim, name)}}
    job = proof_job(
        scope,
        "write-proof",
        namespace=namespace,
        pod={"containers": [container], "volumes": [volume]},
        timeout=settings.timeout or DEFAULT_TIMEOUT_SECONDS,
    )
    scope.explain(settings.namespace, after=[claim], until=[job])
    return job
