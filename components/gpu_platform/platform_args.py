"""GpuPlatform's arguments: the `gpu-platform:` keys of a stack file. Needs neither Pulumi nor an SDK."""

from collections.abc import Iterable

from pydantic import Field

from gpu_platform.cluster.args import GpuClusterArgs
from gpu_platform.core.fields import NewNamespace, OrOutput, Text
from gpu_platform.core.model import Model
from gpu_platform.core.problems import Problem, under
from gpu_platform.gpu_operator.settings import GpuOperatorSettings
from gpu_platform.ingress.settings import IngressSettings
from gpu_platform.tao.settings import TaoSettings
from gpu_platform.workspace.settings import WorkspaceSettings

CONFIG_NAMESPACE = "gpu-platform"
SECRET_KEYS = ("ngcApiKey", "ngcLegacyApiKey")
# Read by every chart-backed component, so it is configuration but no argument.
MIRROR_KEY = "chartMirror"


class GpuPlatformArgs(Model):
    cluster: GpuClusterArgs = Field(description="The cluster.")
    gpu_operator: GpuOperatorSettings = Field(
        default_factory=GpuOperatorSettings, description="The GPU Operator, which is always installed."
    )
    ingress: IngressSettings | None = Field(default=None, description="TLS ingress. Leave it out for none.")
    tao: TaoSettings | None = Field(default=None, description="The TAO API. Leave it out for none.")
    workspaces: dict[NewNamespace, WorkspaceSettings] = Field(default={}, description="Workspaces by name.")
    ngc_api_key: OrOutput[Text] | None = Field(
        default=None,
        repr=False,
        description="For TAO, and for the workspaces' pull secrets. Set it with `--secret`.",
    )
    ngc_legacy_api_key: OrOutput[Text] | None = Field(
        default=None,
        repr=False,
        description="TAO 6's second key, for pretrained models. Set it with `--secret`.",
    )

    def problems(self) -> Iterable[Problem]:
        plan = self.cluster.plan
        yield from under("cluster", self.cluster.problems())
        yield from under("gpuOperator", self.gpu_operator.problems_on(plan))
        if self.ingress:
            yield from under("ingress", self.ingress.problems_on(plan))
        if self.tao:
            yield from under("tao", self.tao.problems_on(plan, self.ingress))
            yield from self.tao.key_problems(self.ngc_api_key, self.ngc_legacy_api_key)
        for name, workspace in self.workspaces.items():
            yield from under(f"workspaces.{name}", workspace.problems_on(plan, name))
        yield from list(self._rename_clashes()) or self._namespace_clashes()

    def _rename_clashes(self) -> Iterable[Problem]:
        successors: dict[str, str] = {}
        for name, each in self.workspaces.items():
            path, earlier = f"workspaces.{name}.renamedFrom", each.renamed_from
            if earlier in self.workspaces:
                cause = f"The stack still has a workspace named {earlier}"
                yield Problem(path, cause, "Give the name that this workspace had before, or remove the key")
            elif earlier and successors.setdefault(earlier, name) != name:
                cause = f"workspaces.{successors[earlier]} is renamed from {earlier} too"
                yield Problem(path, cause, "Keep the key on the one that takes over its namespace")

    def _namespace_clashes(self) -> Iterable[Problem]:
        claims = [("gpuOperator", self.gpu_operator.namespace)]
        claims += [("ingress", name) for name in self.ingress.namespaces] if self.ingress else []
        claims += [("tao", self.tao.namespace)] if self.tao else []
        claims += [(f"workspaces.{name}", each.namespace_of(name)) for name, each in self.workspaces.items()]
        owners: dict[str, str] = {}
        for path, namespace in claims:
            if owners.setdefault(namespace, path) != path:
                cause = f"The namespace {namespace} belongs to {owners[namespace]}"
                remedy = (
                    "Choose another for the one that is not deployed yet: moving a deployed one deletes its "
                    "namespace"
                )
                yield Problem(f"{path}.namespace", cause, remedy)
