"""The providers behind `lifecycle`.

Every stack's state refers to these classes by module and name, and holds their inputs: never move or rename
one, give one instance attributes, or require an input that an older state lacks. What reads a cluster is
imported on use, since the program itself only pickles them.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pulumi.dynamic import (
    CheckFailure,
    CheckResult,
    CreateResult,
    DiffResult,
    ReadResult,
    ResourceProvider,
    UpdateResult,
)
from pulumi.output import Unknown

from gpu_platform.diagnosis.finding import Finding, FindingError
from gpu_platform.kube.lifecycle_report import forgets_unreachable, say

Props = dict[str, Any]


@contextmanager
def _without_traceback() -> Iterator[None]:
    """Pulumi prints a provider's whole traceback, which would bury the finding."""
    try:
        yield
    except FindingError as error:
        sys.tracebacklimit = 0
        raise RuntimeError(f"stopped by\n{error}") from None


def _refused(news: Props, error: FindingError) -> CheckResult:
    return CheckResult(news, [CheckFailure("", f"\n{error}\n")])


def _has_unknowns(props: Props) -> bool:
    return any(isinstance(value, Unknown) for value in props.values())


def _changed(olds: Props, news: Props, *keys: str) -> list[str]:
    return [key for key in keys if olds.get(key) != news.get(key)]


class _Provider(ResourceProvider):
    serialize_as_secret_always = False
    inputs: tuple[str, ...] = ()

    def diff(self, _id: str, olds: Props, news: Props) -> DiffResult:
        return DiffResult(changes=bool(_changed(olds, news, *self.inputs)))

    def update(self, _id: str, _olds: Props, news: Props) -> UpdateResult:
        return UpdateResult(self._outputs(news))

    def _outputs(self, props: Props) -> Props:
        return {key: props[key] for key in self.inputs if props.get(key) is not None}


class _ClusterBoundProvider(_Provider):
    def read(self, id_: str, props: Props) -> ReadResult:
        if forgets_unreachable():
            from gpu_platform.kube.lifecycle_cluster import is_gone

            if is_gone(props["kubeconfig"], props.get("clusterId", id_)):
                return ReadResult("", {})
        return ReadResult(id_, props)


class LoginCheckProvider(_Provider):
    inputs = ("commands",)

    def check(self, _olds: Props, news: Props) -> CheckResult:
        cause = "It is not on PATH, and the cluster cannot be reached without it."
        missing = [
            Finding("missing-command", f"Command {command}", cause, hint)
            for command, hint in news.get("commands", {}).items()
            if not shutil.which(command)
        ]
        return _refused(news, FindingError(*missing)) if missing else CheckResult(news, [])

    def create(self, props: Props) -> CreateResult:
        return CreateResult("login", self._outputs(props))


class FarewellNoticeProvider(_Provider):
    inputs = ("message",)

    def create(self, props: Props) -> CreateResult:
        return CreateResult("notice", self._outputs(props))

    def delete(self, _id: str, props: Props) -> None:
        if props.get("message"):
            say(props["message"])


class ClusterGateProvider(_ClusterBoundProvider):
    inputs = ("kubeconfig", "cloudClusterId", "owned")

    def check(self, olds: Props, news: Props) -> CheckResult:
        """Adds `foundId`, the cluster that the kubeconfig leads to today, for `diff` to judge."""
        preview = news.pop("preview", False)
        if _has_unknowns(news) or (news["owned"] and not olds):
            return CheckResult(news, [])
        from gpu_platform.kube import lifecycle_cluster as cluster

        is_new = bool(_changed(olds, news, "kubeconfig", "cloudClusterId"))
        patience = 0 if preview else cluster.patience(owned=news["owned"], is_new=is_new)
        try:
            news["foundId"] = cluster.wait_for_access(news["kubeconfig"], patience)
        except FindingError as error:
            if not (preview and news["owned"]):
                return _refused(news, error)
            say(error)  # the update that is being previewed may be the mend, such as new allowedCidrs
        return CheckResult(news, [])

    def diff(self, id_: str, olds: Props, news: Props) -> DiffResult:
        found = news.get("foundId")
        is_another = found != id_ if found else bool(_changed(olds, news, "cloudClusterId"))
        if not is_another:
            return super().diff(id_, olds, news)
        if olds["owned"] or news["owned"]:
            return DiffResult(changes=True, replaces=["cloudClusterId"], delete_before_replace=False)
        from gpu_platform.kube.lifecycle_cluster import wrong_cluster

        with _without_traceback():
            raise FindingError(wrong_cluster(news["kubeconfig"], expected=id_, found=str(found)))

    def create(self, props: Props) -> CreateResult:
        from gpu_platform.kube import lifecycle_cluster as cluster

        with _without_traceback():
            patience = cluster.patience(owned=props["owned"], is_new=True)
            return CreateResult(cluster.wait_for_access(props["kubeconfig"], patience), self._outputs(props))

    def delete(self, id_: str, props: Props) -> None:
        if props["owned"]:
            from gpu_platform.kube.lifecycle_sweep import release_cloud_resources

            with _without_traceback():
                release_cloud_resources(props["kubeconfig"], id_)


class NamespaceGuardProvider(_ClusterBoundProvider):
    inputs = ("kubeconfig", "clusterId", "namespace", "owner", "waitUntilGone")

    def check(self, olds: Props, news: Props) -> CheckResult:
        if _has_unknowns(news):
            return CheckResult(news, [])
        from gpu_platform.kube.lifecycle_namespace import require_usable

        former = None if _changed(olds, news, "clusterId", "namespace") else olds["owner"]
        try:
            require_usable(news["kubeconfig"], news["namespace"], owner=news["owner"], former_owner=former)
        except FindingError as error:
            return _refused(news, error)
        return CheckResult(news, [])

    def diff(self, id_: str, olds: Props, news: Props) -> DiffResult:
        if moved := _changed(olds, news, "clusterId", "namespace"):
            return DiffResult(changes=True, replaces=moved, delete_before_replace=False)
        return super().diff(id_, olds, news)

    def create(self, props: Props) -> CreateResult:
        return CreateResult(props["namespace"], self._outputs(props))

    def delete(self, _id: str, props: Props) -> None:
        if props["waitUntilGone"]:
            from gpu_platform.kube.lifecycle_namespace import wait_until_gone

            with _without_traceback():
                wait_until_gone(props["kubeconfig"], props["clusterId"], props["namespace"])
