"""The finding for a taint that keeps a workload off a node."""

import json

from gpu_platform.diagnosis.finding import Finding
from gpu_platform.diagnosis.objects import Json, KubeObject
from gpu_platform.diagnosis.snapshot import Snapshot


def untolerated(
    snapshot: Snapshot, workload: KubeObject, node: KubeObject, taints: list[Json], consequence: str
) -> Finding:
    written = ", ".join(
        f"{t['key']}={t['value']}:{t['effect']}" if t.get("value") else f"{t['key']}:{t['effect']}"
        for t in taints
    )
    tolerations = [{"key": t["key"], "operator": "Exists", "effect": t["effect"]} for t in taints]
    removal = snapshot.command("taint", node, *(f"{t['key']}:{t['effect']}-" for t in taints))
    remedy = (
        f"Add these tolerations in the chart's values or the pod's spec: {json.dumps(tolerations)}\n"
        f"Or, if the taint is a mistake, take it off the pool, and off the node:\n{removal}"
    )
    cause = f"It does not tolerate the taint {written} on node {node.name}, {consequence}."
    return Finding("untolerated-taint", str(workload), cause, remedy)
