"""30 pools and 100 workspaces beside 3 and 10, on AKS."""

from benchmarks.measuring import against, library_processes, sandbox_of, succeeded
from tests.support.clusters import cluster_args

# A file backend writes the whole state after every step. This shows what is left without that.
_ONE_CHECKPOINT = {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
_RUNS = (
    (None, {"preview": "preview", "up": "up", "second preview": "preview"}),
    (_ONE_CHECKPOINT, {"up with one checkpoint": "up"}),
)


def measure(options):
    for env, steps in _RUNS:
        small, large = (_costs(*size, steps.values(), env) for size in ((3, 10), (30, 100)))
        for step, (seconds, mb), (more_seconds, more_mb) in zip(steps, small, large, strict=True):
            yield f"{step}: {seconds:.1f} s and {more_seconds:.1f} s, {against(more_seconds / seconds, 10)}"
            yield f"  {mb:.0f} MB and {more_mb:.0f} MB, {against(more_mb / mb, 10)}"


def _costs(pools, workspaces, operations, env):
    config = {
        "gpu-platform:cluster": cluster_args("aks", gpuPools={f"p{n}": {"gpu": "T4"} for n in range(pools)}),
        "gpu-platform:workspaces": {f"team-{n}": {"gpus": 1} for n in range(workspaces)},
    }
    costs = []
    with sandbox_of(config, env=env) as sandbox:
        for operation in operations:
            with library_processes() as (program, _):
                run = succeeded(getattr(sandbox, operation)())
            costs.append((run.seconds, program.peak_mb))
    return costs
