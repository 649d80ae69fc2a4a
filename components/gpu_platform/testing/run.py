"""Runs a Pulumi program on mocks, and records what plain mocks do not see: dependencies and options."""

import asyncio
import contextvars
import json
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from logging.handlers import BufferingHandler
from os import PathLike
from pathlib import Path
from typing import Any, cast

import pulumi
from pulumi.runtime import rpc
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.rpc_manager import RPCManager
from pulumi.runtime.settings import SETTINGS
from pulumi.runtime.stack import run_pulumi_func

from gpu_platform.core.merge import deep_merge
from gpu_platform.stack_config.source import Project
from gpu_platform.testing.deployment import Deployment, Resource
from gpu_platform.testing.mocks import GpuPlatformMocks
from gpu_platform.testing.project import ProgramOnDisk
from gpu_platform.testing.values import plain


def run_program(
    program: Callable[[], object] | str | PathLike[str],
    *,
    config: Mapping[str, Any] | None = None,
    secrets: Mapping[str, str] | None = None,
    mocks: pulumi.runtime.Mocks | None = None,
    project: str | None = None,
    stack: str | None = None,
    preview: bool = False,
) -> Deployment:
    """`program` is a function, a Python file or a project's folder. Raises what the program raises.

    `config` and `secrets` have keys such as "gpu-platform:cluster", and are merged over a folder's stack.
    """
    on_disk = None if callable(program) else ProgramOnDisk.at(Path(program), stack)
    if on_disk:
        project, stack = project or on_disk.project, stack or on_disk.stack
    names = Project(project or "gpu-platform")
    given = {names.full_key(key): value for key, value in {**(config or {}), **(secrets or {})}.items()}
    values = deep_merge(on_disk.config, given) if on_disk else given
    secret_keys = [*(on_disk.secret_keys if on_disk else ()), *map(names.full_key, secrets or ())]
    with on_disk.entered() if on_disk else nullcontext():
        return _run(
            on_disk or cast(Callable[[], object], program),
            {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()},
            secret_keys,
            _RecordingMonitor(mocks or GpuPlatformMocks()),
            (names.name, stack or "test", preview),
        )


def _run(
    program: Callable[[], object],
    config: dict[str, str],
    secret_keys: list[str],
    monitor: "_RecordingMonitor",
    project_stack_preview: tuple[str, str, bool],
) -> Deployment:
    log = BufferingHandler(capacity=1_000_000)
    logger = logging.Logger("pulumi", logging.WARNING)
    logger.addHandler(log)
    outputs: dict[str, Any] = {}

    def declare() -> None:
        program()
        exported = getattr(pulumi.runtime.get_root_resource(), "outputs", {})
        for key, value in exported.items():
            pulumi.Output.all(key, value).apply(lambda pair: outputs.update([(pair[0], plain(pair[1]))]))

    async def run() -> None:
        # Pulumi calls mocks in the default executor, and leaves an open event loop in each of its threads.
        calls = ThreadPoolExecutor(1, initializer=asyncio.set_event_loop, initargs=(mock_loop,))
        asyncio.get_running_loop().set_default_executor(calls)
        # By default all contexts share these two, and a failed run leaves tasks of its closed loop there.
        SETTINGS.outputs, SETTINGS.rpc_manager = set(), RPCManager()  # type: ignore[no-untyped-call]
        pulumi.runtime.set_mocks(monitor.mocks, *project_stack_preview, logger, monitor)
        pulumi.runtime.set_all_config(config, secret_keys)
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
        if urn in self.resources:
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
