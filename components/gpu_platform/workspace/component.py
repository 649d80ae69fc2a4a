"""GpuWorkspace: a namespace in which a team, or its workflow engine, runs GPU jobs."""

from collections.abc import Iterable, Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s
from pydantic import Field

from gpu_platform.cluster.component import GpuCluster
from gpu_platform.core.component import Component
from gpu_platform.core.fields import Line, OrOutput, Text
from gpu_platform.core.labels import POOL_LABEL
from gpu_platform.core.naming import fit_name
from gpu_platform.core.problems import Problem
from gpu_platform.core.renaming import refuse_moving_rename
from gpu_platform.core.taints import GPU_RESOURCE, tolerations
from gpu_platform.gpu_operator.component import GpuOperator
from gpu_platform.kube.namespace import DeclaredClaim, create_namespace, named_after
from gpu_platform.kube.pull_secret import ngc_pull_secret
from gpu_platform.kube.scope import Scope
from gpu_platform.workspace.access import SERVICE_ACCOUNT, admit_groups, job_service_account
from gpu_platform.workspace.claim import UNUSED_CLAIM, declare_claim, keep_unused_claim
from gpu_platform.workspace.settings import CLAIM, WorkspaceSettings

PULL_SECRET = "ngc"


class GpuWorkspaceArgs(WorkspaceSettings):
    cluster: GpuCluster = Field(description="The cluster that it is in.")
    gpu_operator: GpuOperator | None = Field(
        default=None, description="The operator that its jobs need, unless the cluster's owner runs one."
    )
    renamed_from: Line | None = Field(
        default=None, description="The component's earlier name. Its namespace, claim and jobs stay."
    )
    ngc_api_key: OrOutput[Text] | None = Field(
        default=None, repr=False, description="Adds a pull secret for NGC."
    )

    def problems(self) -> Iterable[Problem]:
        if self.gpu_operator and self.gpu_operator.cluster is not self.cluster:
            yield Problem("gpuOperator", "It belongs to another cluster", "Pass the operator of this one")
        yield from self.problems_on(self.cluster.plan)


class GpuWorkspace(Component):
    """A namespace with a GPU quota, a shared claim, a pull secret and a service account for jobs."""

    namespace: pulumi.Output[str]
    service_account: pulumi.Output[str]
    claim: pulumi.Output[str] | None
    pull_secret: pulumi.Output[str] | None
    tolerations: list[dict[str, str]]
    node_selector: Mapping[str, str]

    def __init__(
        self,
        name: str,
        args: GpuWorkspaceArgs | Mapping[str, Any],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        args = self._start("GpuWorkspace", name, GpuWorkspaceArgs, args, opts)
        refuse_moving_rename(
            "GpuWorkspace", name, opts, {} if args.namespace or args.renamed_from else {"namespace": 63}
        )
        cluster, scope = args.cluster, Scope(self, args.cluster)
        namespace = args.namespace or fit_name(args.renamed_from or name, 63)
        key = _stack_key(name, opts)
        # Deleting the namespace ends the team's jobs, which must happen while GPUs and storage still work.
        needs = cluster.workload_needs
        if args.gpu_operator:
            # The release comes after every pool. Naming each again would bloat the state of a large stack.
            needs = [*(each for each in needs if each not in cluster.gpu_pools), args.gpu_operator.release]
        # Not the class's Output: replacing the class would then replace the claim under the team's pods.
        storage_class, size = cluster.shared_storage_class_name or "", f"{args.storage_gib}Gi"
        declared: DeclaredClaim = {
            "name": CLAIM,
            "size": size,
            "sizeKey": f"{key}.storageGib",
            "class": storage_class,
            "classKey": "cluster.sharedStorageClass",
        }
        self.namespace = create_namespace(
            scope,
            "namespace",
            namespace,
            key=key,
            claim=declared if args.storage_gib else None,
            pod_security=args.pod_security,
            after=needs,
        )

        self.claim = self.pull_secret = None
        if args.storage_gib:
            claim = declare_claim(scope, self.namespace, storage_class, size)
            self.claim = named_after(claim, CLAIM)
            scope.explain(namespace, after=needs, until=[claim])
        if args.ngc_api_key is not None:
            secret = ngc_pull_secret(
                scope, "ngc", name=PULL_SECRET, namespace=self.namespace, key=args.ngc_api_key
            )
            self.pull_secret = named_after(secret, PULL_SECRET)
        if args.gpus is not None:
            self._add_quota(scope, args.gpus)
        if args.groups:
            admit_groups(scope, self.namespace, args.groups)
        binding = job_service_account(
            scope, self.namespace, CLAIM if args.storage_gib else None, self.pull_secret
        )
        self.service_account = named_after(binding, SERVICE_ACCOUNT)

        pool = cluster.plan.pools.get(args.pool or "")
        self.tolerations = tolerations(pool.taints) if pool else cluster.gpu_tolerations
        self.node_selector = {POOL_LABEL: pool.name} if pool else cluster.gpu_node_selector
        cluster.delete_after_destroy_guard(binding)
        unused = {} if args.storage_gib else {UNUSED_CLAIM: keep_unused_claim(scope, self.namespace)}
        self.register_outputs(self.outputs | unused)

    @property
    def outputs(self) -> dict[str, Any]:
        """All that a job's manifest has to name."""
        outputs = {
            "namespace": self.namespace,
            "serviceAccount": self.service_account,
            "claim": self.claim,
            "pullSecret": self.pull_secret,
            "tolerations": self.tolerations,
            "nodeSelector": self.node_selector,
        }
        return {key: value for key, value in outputs.items() if value is not None}

    def _options_from(self, args: GpuWorkspaceArgs) -> pulumi.ResourceOptions | None:
        return (
            pulumi.ResourceOptions(aliases=[pulumi.Alias(name=args.renamed_from)])
            if args.renamed_from
            else None
        )

    def _add_quota(self, scope: Scope, gpus: int) -> None:
        k8s.core.v1.ResourceQuota(
            scope.child("gpus"),
            metadata={"name": "gpus", "namespace": self.namespace},
            spec={"hard": {f"requests.{GPU_RESOURCE}": str(gpus)}},
            opts=scope.options(),
        )


def _stack_key(name: str, opts: pulumi.ResourceOptions | None) -> str:
    """A GpuPlatform puts its own name before each workspace's key."""
    parent = opts and opts.parent
    return "workspaces." + name.removeprefix(
        f"{parent.component_name}-" if isinstance(parent, Component) else ""
    )
