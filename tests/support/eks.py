"""An EKS cluster on mocks, in a simulated account whose answers a test can change."""

from gpu_platform import GpuCluster
from gpu_platform.testing.mocks import GpuPlatformMocks
from gpu_platform.testing.run import run_program
from tests.support.clusters import cluster_args

ROLE = "arn:aws:iam::111122223333:role/deployer"
ADMIN = "arn:aws:iam::111122223333:role/platform/admin"
SUBNETS = ["subnet-0123456789abcdef0", "subnet-0123456789abcdef1"]
USERS_NETWORK = {"id": "vpc-0123456789abcdef0", "subnetIds": SUBNETS}


class Answers(GpuPlatformMocks):
    """By function name, a callable that turns the simulation's answer into another."""

    def __init__(self, **changes):
        super().__init__()
        self._changes = changes

    def call(self, args):
        answer, failures = super().call(args)
        return self._changes.get(args.token.rpartition(":")[2], dict)(answer), failures


def deploy_eks(*, mocks=None, options=lambda: None, then=lambda cluster: None, run=None, **overrides):
    def program():
        then(GpuCluster("ml", cluster_args("eks", **overrides), options()))

    return run_program(program, mocks=mocks, **(run or {}))
