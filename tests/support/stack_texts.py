"""Stack files for the tests of reading them."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIPPED = sorted(ROOT.glob("stacks/Pulumi.*.yaml"))

# The address is only text: from a retired range, since a private or example one draws a remark.
CLEAN = """\
config:
  gpu-platform:cluster:
    cloud: eks
    region: us-east-1
    allowedCidrs: [192.88.99.7/32]
    gpuPools:
      train: {gpu: A10G, min: 1, max: 4}
      dev: {gpu: T4, min: 0, max: 4, spot: true}
"""
