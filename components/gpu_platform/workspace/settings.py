"""GpuWorkspace's arguments, as a stack file gives them."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from gpu_platform.cluster.plan import ClusterPlan
from gpu_platform.core.fields import Count, DnsLabel, Line, Many, NewNamespace, PodSecurity, matching
from gpu_platform.core.model import Model
from gpu_platform.core.problems import Problem, suggest

CLAIM = "shared"

Group = Annotated[
    Line, matching(r"(?!system:).*", "a team's group: every user or pod may be in it", "Name the team's own")
]


class WorkspaceSettings(Model):
    gpus: Count | None = Field(
        default=None, ge=0, description="The most GPUs in use at once. Default: no limit."
    )
    namespace: NewNamespace | None = Field(
        default=None, description="Default: the workspace's name, or `renamedFrom` if that is set."
    )
    renamed_from: NewNamespace | None = Field(
        default=None, description="The workspace's earlier name. Its namespace, claim and jobs stay."
    )
    pool: DnsLabel | None = Field(
        default=None,
        description="The pool that its `nodeSelector` and `tolerations` outputs lead to. Default: any.",
    )
    storage_gib: Count = Field(
        default=100,
        ge=0,
        description="The size of its shared claim. 0 creates none, and leaves one that exists.",
    )
    groups: Many[Group] = Field(default=(), description="Groups that may work in the namespace.")
    pod_security: PodSecurity = Field(
        default="baseline", description="The Pod Security level that it enforces."
    )

    def namespace_of(self, name: str) -> str:
        return self.namespace or self.renamed_from or name

    def problems_on(self, cluster: ClusterPlan, name: str = "") -> Iterable[Problem]:
        if self.storage_gib and (
            problem := cluster.profile.shared_claim_problem(self.namespace_of(name), CLAIM)
        ):
            yield problem
        if self.storage_gib and not cluster.has_shared_storage:
            key = "sharedStorage" if cluster.owned else "sharedStorageClass"
            remedy = f"Give the cluster {key}, or set storageGib: 0"
            yield Problem("storageGib", "The cluster has no shared storage for the claim", remedy)
        if self.pool is not None and self.pool not in cluster.args.gpu_pools:
            remedy = (
                suggest(self.pool, cluster.args.gpu_pools) if cluster.args.gpu_pools else "Remove this key"
            )
            yield Problem("pool", f"The cluster has no pool {self.pool}", remedy)
