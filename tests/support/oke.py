"""Deploys an OKE cluster on mocks."""

import base64
import json

import pulumi

from gpu_platform.cluster.component import GpuCluster
from gpu_platform.testing.run import run_program
from tests.support.clusters import cluster_args

EXISTING_NETWORK = {
    "id": "ocid1.vcn.oc1.iad.mine",
    "subnetIds": ["ocid1.subnet.oc1.iad.nodes"],
    "apiSubnetId": "ocid1.subnet.oc1.iad.api",
    "loadBalancerSubnetId": "ocid1.subnet.oc1.iad.lb",
}


def deploy_oke(*, then=None, provider=None, mocks=None, preview=False, **overrides):
    """`provider` holds the settings of a caller's own. What `then(cluster)` returns is the output `then`."""

    def program():
        import pulumi_oci

        providers = [pulumi_oci.Provider("mine", **provider)] if provider is not None else []
        args = {key: value() if callable(value) else value for key, value in overrides.items()}
        cluster = GpuCluster("ml", cluster_args("oke", **args), pulumi.ResourceOptions(providers=providers))
        pulumi.export("kubeconfig", cluster.kubeconfig)
        pulumi.export("loginCommand", cluster.login_command)
        pulumi.export("sharedStorageId", cluster.shared_storage_id)
        pulumi.export("then", then and then(cluster))

    return run_program(program, mocks=mocks, preview=preview)


def login_of(deployment):
    return json.loads(deployment.outputs["kubeconfig"])["users"][0]["user"]["exec"]


def boot_script(pool):
    """To be read, never run: it calls the instance metadata service."""
    return base64.b64decode(pool.inputs["nodeMetadata"]["user_data"]).decode()


def sources_admitted(deployment, group, port):
    """The ranges that the rules of a security group, by its Pulumi name, admit on a TCP port."""
    owner = deployment.one("NetworkSecurityGroup", group)
    return sorted(
        rule.inputs["source"]
        for rule in deployment.all("NetworkSecurityGroupSecurityRule")
        if owner.urn in rule.dependencies
        and rule.inputs.get("sourceType") == "CIDR_BLOCK"
        and rule.inputs["protocol"] != "1"
        and (ports := rule.inputs.get("tcpOptions", {}).get("destinationPortRange", {"min": 1, "max": 65535}))
        and ports["min"] <= port <= ports["max"]
    )
