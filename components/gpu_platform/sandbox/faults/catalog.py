"""The faults by name."""

from gpu_platform.core.problems import shown
from gpu_platform.sandbox.errors import UsageError
from gpu_platform.sandbox.faults import deployment, teardown
from gpu_platform.sandbox.faults.fault import Fault

FAULTS: dict[str, type[Fault]] = {
    fault.name: fault
    for fault in (
        deployment.UntoleratedTaint,
        deployment.BadPullSecret,
        deployment.NoGpu,
        deployment.UnboundClaim,
        deployment.CrashLoop,
        deployment.ForbiddenIdentity,
        teardown.StuckFinalizer,
        teardown.StuckChartObject,
        teardown.DeadApiService,
    )
}


def fault_named(name: str) -> type[Fault]:
    if name not in FAULTS:
        listing = "".join(f"\n  {fault.name:20}{fault.does}" for fault in FAULTS.values())
        raise UsageError(f"There is no fault {shown(name)}. Choose one of:{listing}")
    return FAULTS[name]
