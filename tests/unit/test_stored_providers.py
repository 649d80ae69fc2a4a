"""States hold each dynamic provider as a pickle, which `pulumi destroy` must still be able to open."""

import base64
import json
from pathlib import Path

import dill
import pytest
from pulumi.dynamic import ResourceProvider

from tests.support.stack_files import config_of, deploy_config

RELEASED = json.loads((Path(__file__).parent / "stored_providers.json").read_text())


@pytest.mark.parametrize("kind", RELEASED)
def test_a_released_provider_still_opens(kind):
    provider = dill.loads(base64.b64decode(RELEASED[kind]))
    assert isinstance(provider, ResourceProvider)
    assert type(provider).__module__.startswith("gpu_platform.")


def test_every_provider_in_use_is_on_the_list():
    in_use = [r for r in deploy_config(config_of("aks")).resources if "__provider" in r.inputs]
    assert in_use
    assert {resource.type.rpartition(":")[2] for resource in in_use} <= RELEASED.keys()
