"""Resources that act at the edges of a deployment: before it, and during `pulumi destroy`.

They are dynamic resources because a plain destroy does not run the program, and mocks do not run providers.
"""

from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi.dynamic import Resource

from gpu_platform.kube import lifecycle_providers as providers


def _keeping_kubeconfig_secret(opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions.merge(
        opts, pulumi.ResourceOptions(additional_secret_outputs=["kubeconfig"])
    )


class LoginCheck(Resource, module="gpu-platform", name="LoginCheck"):
    """Fails every preview and update while a command is not on PATH. `commands` maps each to a hint."""

    def __init__(
        self, name: str, commands: Mapping[str, str], opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(providers.LoginCheckProvider(), name, {"commands": dict(commands)}, opts)


class ClusterGate(Resource, module="gpu-platform", name="ClusterGate"):
    """Exists once the cluster accepts us as an admin. Its id is the UID of the kube-system namespace.

    Deleting the gate of an `owned` cluster waits until the cluster has no load balancer or disk left.
    """

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Input[str],
        cloud_cluster_id: pulumi.Input[str] | None,
        owned: bool,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {
            "kubeconfig": pulumi.Output.secret(kubeconfig),
            "cloudClusterId": cloud_cluster_id,
            "owned": owned,
            "preview": pulumi.runtime.is_dry_run(),  # a provider is not told; `check` takes it out again
        }
        super().__init__(providers.ClusterGateProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class NamespaceGuard(Resource, module="gpu-platform", name="NamespaceGuard"):
    """Goes before a namespace. Refuses one that is another's or terminating, and edits that lose its claims.

    On deletion it explains a namespace that will not go. `key` is the stack key that names the namespace.
    """

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Input[str],
        cluster_id: pulumi.Input[str],
        namespace: str,
        owner: str,
        wait_until_gone: bool,
        key: str = "namespace",
        claim: Mapping[str, Any] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = {
            "kubeconfig": pulumi.Output.secret(kubeconfig),
            "clusterId": cluster_id,
            "namespace": namespace,
            "owner": owner,
            "waitUntilGone": wait_until_gone,
            "key": key,
            "claim": dict(claim or {}),
        }
        super().__init__(providers.NamespaceGuardProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class DestroyGuard(Resource, module="gpu-platform", name="DestroyGuard"):
    """Depends on all that is in the cluster through `after`, so that a destroy deletes it first.

    It then stops for other people's load balancers and disks, and names what holds up later deletions.
    """

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Output[str],
        cluster_id: pulumi.Output[str],
        owned: bool,
        after: pulumi.Output[str],
        opts: pulumi.ResourceOptions,
    ) -> None:
        inputs = {
            "kubeconfig": kubeconfig,
            "clusterId": cluster_id,
            "owned": owned,
            "stack": f"{pulumi.get_project()}/{pulumi.get_stack()}",
            "after": after,
        }
        super().__init__(providers.DestroyGuardProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class ReleaseGuard(Resource, module="gpu-platform", name="ReleaseGuard"):
    """Goes before a Helm release, and refuses a move of it that would lose a claim or could not finish.

    `key` is the path of the stack keys that configure the release.
    """

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Output[str],
        cluster_id: pulumi.Output[str],
        namespace: pulumi.Input[str],
        release: str,
        key: str,
        creates_namespace: bool | None,
        opts: pulumi.ResourceOptions,
    ) -> None:
        inputs = {
            "kubeconfig": kubeconfig,
            "clusterId": cluster_id,
            "namespace": namespace,
            "release": release,
            "key": key,
            "createsNamespace": creates_namespace,
        }
        super().__init__(providers.ReleaseGuardProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class PoolGuard(Resource, module="gpu-platform", name="PoolGuard"):
    """Names the GPU pods of a pool that is replaced or removed. Nodes have their pool's name in `label`."""

    def __init__(
        self,
        name: str,
        *,
        kubeconfig: pulumi.Output[str],
        cluster_id: pulumi.Output[str],
        label: str,
        pools: Mapping[str, pulumi.CustomResource],
        opts: pulumi.ResourceOptions,
    ) -> None:
        inputs = {
            "kubeconfig": kubeconfig,
            "clusterId": cluster_id,
            "label": label,
            **{providers.POOL_PREFIX + key: pool.id for key, pool in pools.items()},
        }
        super().__init__(providers.PoolGuardProvider(), name, inputs, _keeping_kubeconfig_secret(opts))


class FarewellNotice(Resource, module="gpu-platform", name="FarewellNotice"):
    """Prints its message when it is deleted."""

    def __init__(
        self, name: str, message: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(providers.FarewellNoticeProvider(), name, {"message": message}, opts)
