"""Validates subjects against the models that Microsoft generates from Azure's API specifications."""

import re
import typing
from enum import EnumType

from tests.conformance.azure_operations import OPERATIONS, Operation, is_model
from tests.conformance.subjects import Problem, letters, unknown_field

_RULES = {
    "pattern": lambda value, pattern: re.search(pattern, value),
    "min_length": lambda value, limit: len(value) >= limit,
    "max_length": lambda value, limit: len(value) <= limit,
    "min_items": lambda value, limit: len(value) >= limit,
    "max_items": lambda value, limit: len(value) <= limit,
    "minimum": lambda value, limit: value >= limit,
    "maximum": lambda value, limit: value <= limit,
}


class AzureValidator:
    def problems(self, subjects):
        return [problem for subject in subjects for problem in _Review(subject).problems()]


class _Review:
    def __init__(self, subject):
        self._subject = subject

    def problems(self):
        known = OPERATIONS.get(self._subject.token.partition(":")[2])
        if known is None:
            return [unknown_field(self._subject, ())]
        self._operation = Operation(*known)
        fields = self._operation.fields(auto_named=self._subject.kind == "resource")
        return list(self._object(self._subject.inputs, fields, ()))

    def _object(self, inputs, fields, path):
        given = []
        for key, value in inputs.items():
            matches = [field for field in fields if letters(key) in map(letters, field.names)]
            # One name can mean two fields, such as a pool's `type` and that of every Azure resource.
            field = next((field for field in matches if not field.rules.get("readonly")), None)
            given += matches
            if not matches:
                yield unknown_field(self._subject, (*path, key))
            elif field is None:
                yield self._problem((*path, key), "is read-only")
            else:
                yield from self._field(value, field, (*path, key))
        for field in fields:
            if field.rules.get("required") and field not in given:
                yield self._problem((*path, field.names[-1]), "is required")

    def _field(self, value, field, path):
        if path[-1] == "userAssignedIdentities" and isinstance(value, list):
            value = {identity: {} for identity in value}  # Pulumi takes only the keys of this map
        if wrong := list(self._value(value, field.annotation, path)):
            yield from wrong
            return
        for rule, holds in _RULES.items():
            if rule in field.rules and not holds(value, field.rules[rule]):
                yield self._problem(path, f"{value!r} breaks the rule {rule} {field.rules[rule]}")

    def _value(self, value, annotation, path):
        type_ = _narrowest(annotation)
        container, arguments = typing.get_origin(type_), typing.get_args(type_)
        if isinstance(type_, EnumType):
            if value not in (allowed := [member.value for member in type_]):
                yield self._problem(path, f"{value!r} is not one of {allowed}")
        elif is_model(type_) and isinstance(value, dict):
            yield from self._object(value, self._operation.fields_of(type_), path)
        elif container in (list, dict) and isinstance(value, container):
            for item in value.values() if container is dict else value:
                yield from self._value(item, arguments[-1], path)
        elif type(value) is not type_ and (type(value), type_) != (int, float):
            yield self._problem(path, f"{value!r} is not of type {type_.__name__}")

    def _problem(self, path, message):
        return Problem(self._subject, f"{'.'.join(path)} {message}")


def _narrowest(annotation):
    """The SDK writes an enum as "str or the enum", to let future values through. Here none may pass."""
    if typing.get_origin(annotation) is not typing.Union:
        return annotation
    choices = typing.get_args(annotation)
    return next((choice for choice in choices if isinstance(choice, EnumType)), choices[0])
