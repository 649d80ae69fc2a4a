"""Runs the shipped program on a stack file, on mocks."""

import yaml

from gpu_platform.testing import run_program
from tests.support.shared_data import ROOT

LEGACY_NGC_KEY = "a1" * 42


def config_of(cloud):
    return yaml.safe_load((ROOT / "stacks" / f"Pulumi.{cloud}.yaml").read_text())["config"]


def deploy_config(config):
    secrets = {"gpu-platform:ngcApiKey": LEGACY_NGC_KEY}
    return run_program(ROOT / "stacks" / "__main__.py", config=config, secrets=secrets)
