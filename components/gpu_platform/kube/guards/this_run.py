"""What the guards have learnt of the current run. Pulumi runs them all in one process.

This only ever spares the user a needless stop. Without it, a guard takes its deletion for a full destroy.
"""

from dataclasses import dataclass, field


@dataclass
class ThisRun:
    is_update: bool = False
    """Pulumi checks inputs in `up` and `preview`, and never in `destroy` or `refresh`."""
    is_targeted: bool = False
    """Pulumi has asked what else must go with a resource, which a destroy of everything has no need to."""
    staying_clusters: set[str] = field(default_factory=set)
    """The ids of the clusters that the program still declares."""


this_run = ThisRun()
