"""The Kubernetes part of a deployment as OpenTofu configuration: the same objects, charts and order."""

import base64
import json
import re

from pydantic.alias_generators import to_snake

_TYPED = {
    *("ConfigMap", "Deployment", "Ingress", "Job", "Namespace", "NetworkPolicy", "PersistentVolumeClaim"),
    *("ResourceQuota", "Secret", "Service", "ServiceAccount"),
}
# As Pulumi waits: for a Job, but not for a claim that binds with its first pod.
_WAITS = {"Job": {"wait_for_completion": True}, "PersistentVolumeClaim": {"wait_until_bound": False}}


def resources_of(deployment, schemas):
    """Patches only wait for what a release made, as Helm's provider does by itself, so they are left out."""
    ours = [
        r for r in deployment.resources if r.type.startswith("kubernetes:") and not r.type.endswith("Patch")
    ]
    addresses = {r: (_terraform_type(r), re.sub(r"\W", "_", f"{r.name}_{_kind(r)}")) for r in ours}
    config = {}
    for resource, (type_, name) in addresses.items():
        body = _literal(_body(resource, schemas[type_]["block"]))
        body["depends_on"] = [
            ".".join(addresses[each]) for each in ours if deployment.waits_for(resource, each)
        ]
        config.setdefault(type_, {})[name] = body
    return config


def _kind(resource):
    return resource.type.rpartition(":")[2]


def _terraform_type(resource):
    if _kind(resource) in _TYPED:
        return f"kubernetes_{to_snake(_kind(resource))}_v1"
    return "helm_release" if _kind(resource) == "Release" else "kubernetes_manifest"


def _body(resource, schema):
    inputs, kind = dict(resource.inputs), _kind(resource)
    if kind == "Release":
        body = {key: inputs[key] for key in ("name", "namespace", "chart", "version", "timeout")}
        body |= {"repository": inputs["repositoryOpts"]["repo"], "values": [json.dumps(inputs["values"])]}
        return body | (
            {"postrender": {"binary_path": inputs["postrender"]}} if inputs.get("postrender") else {}
        )
    inputs["metadata"] = {key: value for key, value in inputs["metadata"].items() if key != "annotations"}
    if kind not in _TYPED:
        # The provider cannot plan a custom resource whose namespace is still to be created.
        inputs["metadata"]["namespace"] = "default"
        manifest = {key: inputs[key] for key in ("apiVersion", "kind", "metadata", "spec")}
        return {"manifest": manifest, "wait": {"condition": [{"type": "Ready", "status": "True"}]}}
    if kind == "Secret":
        inputs["data"] = {key: base64.b64decode(value).decode() for key, value in inputs["data"].items()}
    fields = {key: value for key, value in inputs.items() if key not in ("apiVersion", "kind")}
    return _block(fields, schema) | _WAITS.get(kind, {})


def _block(fields, schema):
    """The provider writes Kubernetes's fields in snake case, and most lists in the singular."""
    attributes, blocks = schema.get("attributes", {}), schema.get("block_types", {})
    body = {}
    for key, value in fields.items():
        snake = to_snake(key)
        name = next(
            (each for each in (snake, snake.removesuffix("s")) if each in {*attributes, *blocks}), None
        )
        if name is None:
            raise KeyError(f"OpenTofu's provider has no field for {key}")
        if name in blocks:
            items = value if isinstance(value, list) else [value]
            value = [_block(item, blocks[name]["block"]) for item in items]
        body[name] = value
    return body


def _literal(value):
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return value.replace("${", "$${").replace("%{", "%%{") if isinstance(value, str) else value
