"""30 pools and 100 workspaces beside 3 and 10, on AKS."""

from benchmarks.measuring import against, library_processes, sandbox_of, succeeded
from tests.support.clusters import cluster_args

STEPS = ("preview", "up", "second preview")


def measure(options):
    small, large = _costs(3, 10), _costs(30, 100)
    for step, (seconds, mb), (more_seconds, more_mb) in zip(STEPS, small, large, strict=True):
        yield f"{step}: {seconds:.1f} s and {more_seconds:.1f} s, {against(more_seconds / seconds, 10)}"
        yield f"  {mb:.0f} MB and {more_mb:.0f} MB, {against(more_mb / mb, 10)}"


def _costs(pools, workspaces):
    config = {
        "gpu-platform:cluster": cluster_args("aks", gpuPools={f"p{n}": {"gpu": "T4"} for n in range(pools)}),
        "gpu-platform:workspaces": {f"team-{n}": {"gpus": 1} for n in range(workspaces)},
    }
    costs = []
    with sandbox_of(config) as sandbox:
        for operation in (sandbox.preview, sandbox.up, sandbox.preview):
            with library_processes() as (program, _):
                run = succeeded(operation())
            costs.append((run.seconds, program.peak_mb))
    return costs
