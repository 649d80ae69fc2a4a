"""The checks of one GPU pool that all clouds share. Paths are relative to the pool."""

from collections.abc import Iterator

from gpu_platform.cluster.mig import profiles_of
from gpu_platform.cluster.plan import ClusterPlan
from gpu_platform.cluster.pools import MIG_LABEL, SHARING_LABEL, Pool
from gpu_platform.core.problems import Problem

# A kubelet that is given a label of the first two domains refuses to start.
_RESERVED_DOMAINS = ("kubernetes.io", "k8s.io", "gpu-platform")
_SET_BY_KEY = {MIG_LABEL: "mig", SHARING_LABEL: "timeSlices"}


def pool_problems(plan: ClusterPlan, pool: Pool) -> Iterator[Problem]:
    if pool.name == "system":
        yield Problem("", "That name belongs to the system pool", "Choose another")
    if pool.max < pool.min:
        yield Problem("max", f"max {pool.max} is below min {pool.min}", "Raise max or lower min")
    if pool.settings.spot and pool.settings.reservation is not None:
        yield Problem("reservation", "Spot machines cannot draw on a reservation", "Remove one of the two")
    if len(set(pool.settings.zones)) < len(pool.settings.zones):
        yield Problem("zones", "A zone is listed twice", "List each once")
    yield from _label_problems(plan, pool)
    yield from _taint_problems(pool)
    yield from _mig_problems(pool)


def _label_problems(plan: ClusterPlan, pool: Pool) -> Iterator[Problem]:
    for key in pool.settings.labels:
        domain = "." + key.rpartition("/")[0]
        if key in _SET_BY_KEY:
            yield Problem(f"labels.{key}", "This label is set for you", f"Use the key {_SET_BY_KEY[key]}")
        elif key.startswith(plan.profile.reserved_label_prefixes) or any(
            domain.endswith(f".{reserved}") for reserved in _RESERVED_DOMAINS
        ):
            yield Problem(f"labels.{key}", "This label is reserved", "Use a prefix of your own")


def _taint_problems(pool: Pool) -> Iterator[Problem]:
    seen = set()
    for index, taint in enumerate(pool.settings.taints):
        if (taint.key, taint.effect) in seen:
            yield Problem(f"taints[{index}]", "A node has one taint per key and effect", "Remove the repeat")
        seen.add((taint.key, taint.effect))


def _mig_problems(pool: Pool) -> Iterator[Problem]:
    profile, machine = pool.settings.mig, pool.machine
    if profile is None:
        return
    if machine.mig is False:
        yield Problem("mig", f"The {machine.gpu} of {machine.name} has no MIG", "Use timeSlices instead")
    elif (offered := profiles_of(machine)) and profile not in offered:
        cause = f"The {machine.gpu} of {machine.name} has no profile {profile}"
        yield Problem("mig", cause, f"Use one of: {', '.join(offered)}")
