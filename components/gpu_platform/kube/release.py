"""A Helm release with the settings that keep a failure diagnosable."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.core.chart_settings import ChartSettings
from gpu_platform.core.merge import deep_merge
from gpu_platform.kube.chart_source import locate_chart
from gpu_platform.kube.scope import Scope
from gpu_platform.kube.uninstall import UninstallGuard
from gpu_platform.versions import ChartPin

DEFAULT_TIMEOUT_SECONDS = 600


def install_chart(
    scope: Scope,
    role: str,
    *,
    pin: ChartPin | None,
    namespace: pulumi.Input[str],
    values: Mapping[str, Any],
    settings: ChartSettings | None = None,
    release_name: str | None = None,
    default_timeout: int = DEFAULT_TIMEOUT_SECONDS,
    login: tuple[pulumi.Input[str], pulumi.Input[str]] | None = None,
    postrender: str | None = None,
    after: Sequence[pulumi.Resource] = (),
) -> k8s.helm.v3.Release:
    """The release is named after its role, unless `release_name` says otherwise."""
    settings = settings or ChartSettings()
    source = locate_chart(settings, pin)
    repository: k8s.helm.v3.RepositoryOptsArgsDict = {"repo": source.repository} if source.repository else {}
    # The login is for the chart's own repository, and a mirror must not see it.
    if login and not source.mirrored:
        repository |= {"username": login[0], "password": pulumi.Output.secret(login[1])}
    release = k8s.helm.v3.Release(
        scope.child(role),
        name=release_name or role,
        namespace=namespace,
        chart=source.chart,
        version=source.version,
        repository_opts=repository or None,
        values=deep_merge(values, settings.values),
        timeout=settings.timeout or default_timeout,
        # A rollback would erase the pods that show why it failed.
        atomic=False,
        max_history=10,
        postrender=postrender,
        opts=scope.options(*after, delete_before_replace=True),
    )
    UninstallGuard(
        scope,
        role,
        release,
        namespace=namespace,
        release_name=release_name or role,
        known_chart=pin is not None,
    )
    return release
