"""The vocabulary in which a simulated cloud is written. Property names are Pulumi's wire names."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Properties = Mapping[str, Any]


class CloudRefusalError(Exception):
    """The real cloud would refuse this request."""


def require(condition: object, refusal: str) -> None:
    if not condition:
        raise CloudRefusalError(refusal)


@dataclass(frozen=True)
class Record:
    """A resource that is alive in the simulated cloud."""

    type: str
    name: str
    id: str
    inputs: Properties
    outputs: Properties
    provider: Properties
    """The configuration of the provider that created it."""


@dataclass(frozen=True)
class Call:
    """A create, an update or an invoke, with all that the cloud knows at that moment."""

    name: str
    """The resource's Pulumi name, or the function's token."""
    inputs: Properties
    provider: Properties
    server: str
    """The URL of the API server that stands in for any cluster."""
    ca_data: str
    """That server's certificate authority, PEM in base64."""
    seed: str
    """Differs for each creation, and stays the same for the updates of one resource."""
    records: Sequence[Record] = ()
    previous: Record | None = None

    def unique(self, length: int = 8) -> str:
        """Hex digits for generated names and ids."""
        return hashlib.sha256(self.seed.encode()).hexdigest()[:length]

    def alive(self, type_token: str) -> list[Record]:
        return [record for record in self.records if record.type == type_token]


@dataclass(frozen=True)
class NodeGroup:
    """Identical Nodes, as this cloud would register them."""

    name: str
    count: int
    vcpus: int
    memory_gib: float
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Mapping[str, str]] = ()
    """In Kubernetes's form: key, value, effect."""
    gpus: int = 0
    driver_installed: bool = False
    """The image or the cloud brings the NVIDIA driver."""
    cloud_plugin_gpus: int = 0
    """What the cloud's own device plugin advertises; 0 where it runs none."""


@dataclass(frozen=True)
class ResourceKind:
    outputs: Callable[[Call], Properties]
    """What the cloud adds to the inputs, with the resource's id under "id". May raise CloudRefusalError."""
    replaced_by: tuple[str, ...] = ()
    """Dotted input paths whose change forces a replacement; `*` stands for every list item."""
    deleted_first: Callable[[Properties], bool] = lambda inputs: False
    """Whether the provider deletes before it replaces, as it must for a fixed name."""
    role: Literal["cluster", "network", "storage", "other"] = "other"
    """A network cannot go under a live load balancer. Storage is what a stack may keep on purpose."""
    nodes: Callable[[Call], Sequence[NodeGroup]] = lambda call: ()
    autoscaled: Callable[[Properties, int], Properties] | None = None
    """For a pool: its properties after the cloud's autoscaler has set this node count."""
    before_delete: Callable[[Record, Sequence[Record]], None] = lambda record, records: None
    """Raises CloudRefusalError where the cloud would not delete it yet."""


@dataclass(frozen=True)
class BuiltInStorageClass:
    name: str
    provisioner: str
    default: bool = False


@dataclass(frozen=True)
class SimulatedCloud:
    name: str
    package: str
    """The Pulumi package that it stands in for, such as `aws`."""
    resources: Mapping[str, ResourceKind]
    functions: Mapping[str, Callable[[Call], Properties]]
    login_command: str
    login_problem: Callable[[Sequence[str], Sequence[Record]], str | None]
    """Why the login command, given these arguments, would not yield an admin of a live cluster."""
    storage_classes: Sequence[BuiltInStorageClass] = ()
    csi_drivers: Callable[[Sequence[Record]], Sequence[str]] = lambda records: ()
    """The provisioners that the cloud itself runs, given what is alive."""
    file_system_of: Callable[[Properties, Sequence[Record]], str | None] = lambda parameters, records: None
    """The id of the file system in which a storage class with these parameters puts its volumes."""
    load_balancer_address: Literal["ip", "hostname"] = "ip"
    critical_pods_need_quota: bool = False
    """Outside kube-system, pods of a system-critical priority class need a ResourceQuota."""
