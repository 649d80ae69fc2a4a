"""A small Kubernetes client for plain dictionaries. Kinds go by their plural, such as `pods`."""

import builtins
import json
import ssl
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

Object = dict[str, Any]

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_METADATA_ONLY = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"


class KubeError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class KubeClient:
    def __init__(self, server: str, ca_pem: str, token: str) -> None:
        self._http = httpx.Client(
            base_url=server,
            verify=ssl.create_default_context(cadata=ca_pem),
            headers={"Authorization": f"Bearer {token}", "User-Agent": "gpu-platform-sandbox"},
            timeout=60,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=100),
            trust_env=False,
        )
        self._kinds: dict[str, Object] = {}

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self._http.request(method, path, **options)
        if response.is_error:
            raise KubeError(response.status_code, f"{method} {path}: {response.text}")
        return response

    def discover(self) -> dict[str, Object]:
        """Every kind that the server has now, by plural. The core group wins a shared name."""
        kinds: dict[str, Object] = {}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": _DISCOVERY}).json()["items"]:
                for version in group["versions"]:
                    api = "/".join(filter(None, (group["metadata"].get("name"), version["version"])))
                    for kind in version.get("resources", ()):
                        kinds.setdefault(kind["resource"], {**kind, "api": api, "root": f"{root}/{api}"})
        self._kinds = kinds
        return kinds

    def get(self, plural: str, name: str, namespace: str | None = None) -> Object | None:
        try:
            return self._json("GET", self._path(plural, namespace, name))
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def list(
        self, plural: str, namespace: str | None = None, *, labels: str = "", metadata_only: bool = False
    ) -> builtins.list[Object]:
        headers = {"Accept": f"{_METADATA_ONLY}List"} if metadata_only else {}
        path = self._path(plural, namespace)
        return self._json("GET", path, params={"labelSelector": labels}, headers=headers)["items"] or []

    def create(self, plural: str, body: Mapping[str, Any]) -> Object:
        """`apiVersion` and `kind` may be left out."""
        kind = self._kind(plural)
        whole = {"apiVersion": kind["api"], "kind": kind["responseKind"]["kind"], **body}
        return self._json("POST", self._path(plural, body["metadata"].get("namespace")), json=whole)

    def patch(
        self,
        plural: str,
        name: str,
        namespace: str | None,
        changes: Mapping[str, Any],
        *,
        status: bool = False,
    ) -> Object:
        """A JSON merge patch, of the object or of its status."""
        path = self._path(plural, namespace, name) + ("/status" if status else "")
        headers = {"Content-Type": "application/merge-patch+json"}
        return self._json("PATCH", path, content=json.dumps(changes), headers=headers)

    def delete(self, plural: str, name: str, namespace: str | None = None, **options: Any) -> None:
        """Does not wait, and accepts that the object is gone. `options` are Kubernetes's DeleteOptions."""
        try:
            body = {"propagationPolicy": "Background", **options}
            self.request("DELETE", self._path(plural, namespace, name), json=body)
        except KubeError as error:
            if error.status != 404:
                raise

    def watch(self, plural: str, *, fields: str = "", metadata_only: bool = False) -> Iterator[Object]:
        """First an event of type LISTED with all `items`, then each change until the server hangs up."""
        path, params = self._path(plural), {"fieldSelector": fields}
        accept = _METADATA_ONLY if metadata_only else ""
        listed = self._json("GET", path, params=params, headers={"Accept": accept and f"{accept}List"})
        kind = {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")}
        yield {"type": "LISTED", "items": [{**kind, **item} for item in listed["items"] or ()]}
        params |= {"watch": "true", "resourceVersion": listed["metadata"]["resourceVersion"]}
        with self._http.stream("GET", path, params=params, headers={"Accept": accept}, timeout=None) as feed:
            feed.raise_for_status()
            for line in feed.iter_lines():
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return
                yield event

    def _json(self, method: str, path: str, **options: Any) -> Object:
        answer: Object = self.request(method, path, **options).json()
        return answer

    def _kind(self, plural: str) -> Object:
        kind = self._kinds.get(plural) or self.discover().get(plural)
        if kind is None:
            raise KubeError(404, f"the server has no kind with the plural {plural!r}")
        return kind

    def _path(self, plural: str, namespace: str | None = None, name: str | None = None) -> str:
        parts = (self._kind(plural)["root"], namespace and f"namespaces/{namespace}", plural, name)
        return "/".join(part for part in parts if part)
