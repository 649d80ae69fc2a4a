"""Runs a Pulumi program on mocks, and records what plain mocks do not see: dependencies and options."""

import asyncio
import contextvars
import json
import logging
import runpy
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from logging.handlers import BufferingHandler
from os import PathLike, fspath
from typing import Any

import pulumi
from pulumi.runtime import rpc
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.rpc_manager import RPCManager
from pulumi.runtime.settings import SETTINGS
from pulumi.runtime.stack import run_pulumi_func

from gpu_platform.testing.deployment import Deployment, Resource
from gpu_platform.testing.mocks import GpuPlatformMocks
from gpu_platform.testing.values import plain


def run_program(
    program: Callable[[], object] | str | PathLike[str],
    *,
    config: Mapping[str, Any] | None = None,
    secrets: Mapping[str, str] | None = None,
    mocks: pulumi.runtime.Mocks | None = None,
    project: str = "gpu-platform",
    stack: str = "test",
    preview: bool = False,
) -> Deployment:
    """`config` and `secrets` have keys such as "gpu-platform:cluster". Raises what the program raises."""
    monitor = _RecordingMonitor(mocks or GpuPlatformMocks())
    log = BufferingHandler(capacity=1_000_000)
    logger = logging.Logger("pulumi", logging.WARNING)
    logger.addHandler(log)
    outputs: dict[str, Any] = {}

    def declare() -> None:
        if callable(program):
            program()
        else:
            runpy.run_path(fspath(program), run_name="__main__")
        exported = getattr(pulumi.runtime.get_root_resource(), "outputs", {})
        for key, value in exported.items():
            pulumi.Output.all(key, value).apply(lambda pair: outputs.update([(pair[0], plain(pair[1]))]))

    async def run() -> None:
        # Pulumi calls mocks in the default executor, and leaves an open event loop in each of its threads.
        calls = ThreadPoolExecutor(1, initializer=asyncio.set_event_loop, initargs=(mock_loop,))
        asyncio.get_running_loop().set_default_executor(calls)
        values = {**(config or {}), **(secrets or {})}
        as_text = {
            key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()
        }
        # By default all contexts share these two, and a failed run leaves tasks of its closed loop there.
        SETTINGS.outputs, SETTINGS.rpc_manager = set(), RPCManager()
        pulumi.runtime.set_mocks(monitor.mocks, project, stack, preview, logger, monitor)
        pulumi.runtime.set_all_config(as_text, list(secrets or {}))
        await run_pulumi_func(declare)

    # Pulumi's state lives in context variables and the event loop: each run gets its own of both.
    with closing(asyncio.new_event_loop()) as mock_loop, ThreadPoolExecutor(1) as thread:
        thread.submit(contextvars.Context().run, asyncio.run, run()).result()
    return Deployment(monitor.recorded, outputs, (record.getMessage() for record in log.buffer))


class _RecordingMonitor(MockMonitor):
    def __init__(self, mocks: pulumi.runtime.Mocks) -> None:
        super().__init__(mocks)
        self.recorded: list[Resource] = []

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        """As the engine does it, with the whole chain of parents."""
        parent_type = parent.split("::")[2] if parent else "pulumi:pulumi:Stack"
        chain = type_ if parent_type == "pulumi:pulumi:Stack" else f"{parent_type}${type_}"
        return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{chain}::{name}"

    def RegisterResource(self, request: Any) -> Any:  # noqa: N802
        urn = self.make_urn(request.parent, request.type, request.name)
        if any(resource.urn == urn for resource in self.recorded):
            raise ValueError(f"Duplicate resource URN {urn}")
        response = super().RegisterResource(request)  # type: ignore[no-untyped-call]
        if request.type != "pulumi:pulumi:Stack":
            inputs = rpc.deserialize_properties(request.object)
            resource = Resource(
                urn,
                request.type,
                plain(inputs),
                plain(inputs, hide_secrets=True),
                custom=request.custom,
                parent=request.parent or None,
                provider=request.provider.rpartition("::")[0] or None,
                dependencies=frozenset(request.dependencies),
                protect=request.protect,
                retain_on_delete=request.retainOnDelete,
                delete_before_replace=request.deleteBeforeReplace,
                ignore_changes=tuple(request.ignoreChanges),
                replace_on_changes=tuple(request.replaceOnChanges),
            )
            self.recorded.append(resource)
        return response
