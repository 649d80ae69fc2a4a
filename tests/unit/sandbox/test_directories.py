import pytest

from gpu_platform.sandbox.cloud.directories import directory

EFS = {"subPathPattern": "${.PVC.namespace}/${.PVC.name}"}


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"subDir": "${pvc.metadata.namespace}/${pvc.metadata.name}"}, "tao/data"),
        ({"shareName": "${pvc.metadata.namespace}-pvc-${pvc.metadata.name}"}, "tao-pvc-data"),
        (EFS | {"ensureUniqueDirectory": "false"}, "tao/data"),
        # With these, a new stack would not find its files.
        (EFS, "tao/data-pvc-1"),
        ({}, "pvc-1"),
    ],
)
def test_a_claims_directory_follows_the_class(parameters, expected):
    assert directory(parameters, "tao", "data", "pvc-1") == expected
