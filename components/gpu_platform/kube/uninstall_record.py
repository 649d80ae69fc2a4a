"""Helm's record of a release: the objects that `helm uninstall` deletes and then waits for."""

import base64
import gzip
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

import yaml

from gpu_platform.diagnosis.client import Client
from gpu_platform.diagnosis.objects import Json, KubeObject

_SEPARATOR = re.compile(r"^---\s*$", re.MULTILINE)
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}


@dataclass(frozen=True)
class Member:
    """One object of a release."""

    kind: str
    path: str
    document: str = field(repr=False)

    def look(self, client: Client) -> KubeObject | None:
        """Its metadata, while it exists."""
        response = client.request("GET", self.path, headers=_METADATA_ONLY)
        return KubeObject(self.kind, response.json()) if response.is_success else None


class ReleaseRecord:
    def __init__(self, client: Client, secret: KubeObject) -> None:
        self._client = client
        self._secret = secret
        packed = base64.b64decode(base64.b64decode(secret.get("data.release")))
        self._release: Json = json.loads(gzip.decompress(packed))
        self._documents = _SEPARATOR.split(self._release.get("manifest", ""))
        self.members = [member for document in self._documents if (member := self._member(document))]

    @classmethod
    def find(cls, client: Client, namespace: str, name: str) -> "ReleaseRecord | None":
        query = {"labelSelector": f"owner=helm,name={name},status!=superseded"}
        listed = client.body(client.request("GET", f"/api/v1/namespaces/{namespace}/secrets", params=query))
        revisions = [KubeObject("Secret", raw) for raw in listed.get("items") or []]
        return cls(client, max(revisions, key=lambda r: int(r.labels["version"]))) if revisions else None

    def forget(self, members: Collection[Member]) -> None:
        """Helm then neither deletes these nor waits for them."""
        dropped = {member.document for member in members}
        manifest = "\n---\n".join(document for document in self._documents if document not in dropped)
        packed = gzip.compress(json.dumps(self._release | {"manifest": manifest}).encode())
        patch = {"data": {"release": base64.b64encode(base64.b64encode(packed)).decode()}}
        path = f"/api/v1/namespaces/{self._secret.namespace}/secrets/{self._secret.name}"
        headers = {"Content-Type": "application/merge-patch+json"}
        self._client.body(self._client.request("PATCH", path, content=json.dumps(patch), headers=headers))

    def _member(self, document: str) -> Member | None:
        raw = yaml.load(document, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        if not isinstance(raw, dict):
            return None
        subject, version = KubeObject(raw.get("kind", ""), raw), raw.get("apiVersion", "")
        if subject.annotations.get("helm.sh/resource-policy", "").strip().lower() == "keep":
            return None
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if not (resource := _resources(self._client, root).get(subject.kind)):
            return None
        if resource["namespaced"]:
            root += f"/namespaces/{subject.namespace or self._secret.namespace}"
        return Member(subject.kind, f"{root}/{resource['name']}/{subject.name}", document)


@cache
def _resources(client: Client, root: str) -> dict[str, Json]:
    response = client.request("GET", root)
    listed = response.json()["resources"] if response.is_success else []
    return {resource["kind"]: resource for resource in listed if "/" not in resource["name"]}
