"""Turns Pulumi inputs back into the Terraform configuration that they stand for, by the provider's schema."""

import json
import re

from tests.conformance.subjects import letters, unknown_field

# Where Pulumi's module, or module and type together, are not spelled as in Terraform.
_RENAMED = {
    "autoscalingtag": "autoscalinggrouptag",
    "projects": "project",
    "serviceaccountaccount": "serviceaccount",
}
_COLLECTIONS = ("list", "set")


def terraform_type(token, prefix, types):
    """Such as aws_eks_cluster for aws:eks/cluster:Cluster, and aws_vpc for aws:ec2/vpc:Vpc."""
    _, module, name = token.split(":")
    module, name = letters(module.partition("/")[0]), letters(name.removeprefix("get"))
    qualified = _RENAMED.get(module + name, _RENAMED.get(module, module) + name)
    by_spelling = {letters(each): each for each in types}
    return by_spelling.get(prefix + qualified) or by_spelling.get(prefix + name)


def literal(text):
    """Terraform reads every JSON string as a template."""
    return re.sub(r"([$%])\{", r"\1\1{", text)


class Translation:
    """`body` is the subject in Terraform's JSON syntax, without the inputs that `problems` names."""

    def __init__(self, subject, block):
        self.problems = []
        self._subject = subject
        self.body = self._object(subject.inputs, _fields_of(block), ())
        name = block.get("attributes", {}).get("name", {})
        is_settable = name.get("required") or name.get("optional")
        if subject.kind == "resource" and is_settable and not {"name", "name_prefix"} & self.body.keys():
            self.body["name"] = literal(f"{subject.name}-1a2b3c4")  # as Pulumi's auto-naming would

    def _object(self, inputs, fields, path):
        names = _pulumi_names(fields)
        body = {}
        for key, value in inputs.items():
            if (name := names.get(letters(key))) is None:
                self.problems.append(unknown_field(self._subject, (*path, key)))
                continue
            # A provider's settings all travel as text, the structured ones as JSON.
            if self._subject.kind == "provider" and isinstance(value, str) and fields[name] != "string":
                value = json.loads(value)
            body[name] = self._value(value, fields[name], (*path, key))
        return body

    def _value(self, value, type_, path):
        """A value of the wrong shape passes unchanged, for the validator to refuse."""
        match type_, value:
            case _, str():
                return literal(value)
            case ["list" | "set", element], list():
                return [self._value(item, element, path) for item in value]
            case ["list" | "set", element], dict():  # Pulumi flattens a list of at most one
                return [self._value(value, element, path)]
            case ["map", element], dict():
                return {literal(key): self._value(item, element, path) for key, item in value.items()}
            case ["block", fields], dict():
                return self._object(value, fields, path)
            case ["object", fields], dict():  # unlike a block, it has to spell out every field
                return dict.fromkeys(fields) | self._object(value, fields, path)
        return value


def _fields_of(block):
    """Attributes and blocks alike, in the notation of Terraform's types."""
    fields = {
        name: attribute.get("type") or _nested(attribute["nested_type"], attribute["nested_type"])
        for name, attribute in block.get("attributes", {}).items()
    }
    return fields | {
        name: _nested(each, each["block"]) for name, each in block.get("block_types", {}).items()
    }


def _nested(nesting, block):
    one, mode = ["block", _fields_of(block)], nesting["nesting_mode"]
    return [mode, one] if mode in (*_COLLECTIONS, "map") else one


def _pulumi_names(fields):
    """Pulumi puts the name of a list in the plural, unless another field has that name."""
    plurals = {
        letters(plural): name
        for name, type_ in fields.items()
        if type_[0] in _COLLECTIONS
        for plural in (f"{name}s", f"{name}es", re.sub("y$", "ies", name))
    }
    return plurals | {letters(name): name for name in fields}
