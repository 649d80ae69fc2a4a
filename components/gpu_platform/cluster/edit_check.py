"""Compares a GpuCluster's settings with those that it was last built with, before anything is changed.

The record is an output of the component. Pulumi stores that only once the cluster is built, so a value that
the cloud refused never counts as the cluster's own.
"""

from typing import Any

import pulumi

from gpu_platform.cluster.edits import FILE_SYSTEM, VERSION, Settings, edit_problems, judged_settings
from gpu_platform.cluster.plan import ClusterPlan
from gpu_platform.core.component import Component
from gpu_platform.core.earlier_outputs import earlier_outputs, resolved
from gpu_platform.core.late_checks import LateConfigError, once_passed

RECORD = "builtWith"


class EditCheck:
    def __init__(self, cluster: Component, plan: ClusterPlan) -> None:
        self._cluster = cluster
        self._plan = plan
        self._wanted = judged_settings(plan)
        self.passed: pulumi.Output[list[pulumi.Resource]] = pulumi.Output.from_input(self._check())
        """For `depends_on`: no resource, but only once the edit is known to be safe or accepted."""

    def record(self, running_version: pulumi.Input[str | None]) -> pulumi.Output[dict[str, Any]]:
        """For `register_outputs`. The version is the cloud's, since `--target` may skip the cluster."""
        version = pulumi.Output.from_input(running_version).apply(
            lambda text: text and text.removeprefix("v")
        )
        values = self._wanted | {VERSION: version}
        secret_keys = pulumi.Output.all(self._secret_keys())[0]
        record = {"keys": list(values), "values": values, "secretKeys": secret_keys}
        return once_passed(self.passed, record)

    async def _secret_keys(self) -> list[str]:
        return [key for key, value in self._wanted.items() if (await resolved(value)).is_secret]

    async def _check(self) -> list[pulumi.Resource]:
        record, file_system = await earlier_outputs(self._cluster, RECORD, "sharedStorageId")
        if record.value is None and file_system.value is None:
            return []
        stored = record.value or {}
        # Pulumi does not store a value that is None.
        values = dict.fromkeys(stored.get("keys", ())) | _whole_numbers(stored.get("values", {}))
        hidden = [*stored.get("secretKeys", ()), *([FILE_SYSTEM] if file_system.is_secret else [])]
        old = Settings(values, hidden, file_system.value)
        wanted = {key: await resolved(value) for key, value in self._wanted.items()}
        known = {key: each.value for key, each in wanted.items() if each.is_known}
        if problems := edit_problems(self._plan, old, Settings(known, await self._secret_keys())):
            raise LateConfigError(f"The edit of GpuCluster {self._cluster.component_name!r}", problems)
        return []


def _whole_numbers(values: dict[str, Any]) -> dict[str, Any]:
    return {key: int(value) if isinstance(value, float) else value for key, value in values.items()}
