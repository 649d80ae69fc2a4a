"""Programs with an ingress and TAO, for tests on the mocks."""

import pulumi
import pytest

from gpu_platform import ConfigError, GpuCluster, GpuOperator, IngressWithCerts, TaoToolkitApi
from tests.support.clusters import cluster_args

HOST = "tao.my-company.com"
LEGACY_KEY = "bGVnYWN5LWtleQ"
PERSONAL_KEY = "nvapi-personal-key"
EVERYONE = ["0.0.0.0/0"]
DNS_ZONES = {
    "aks": "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/dns"
    "/providers/Microsoft.Network/dnsZones/my-company.com",
    "eks": "Z0123456789ABCDEFGHIJ",
    "gke": "my-company",
    "oke": "ocid1.dns-zone.oc1..example",
}


def ingress_on(cluster, **settings):
    sources = {} if cluster.plan.owned else {"allowedCidrs": ["203.0.113.0/24"]}
    return IngressWithCerts("ml", {"cluster": cluster, "host": HOST, **sources, **settings})


def ingress_program(cloud="existing", *, then=lambda ingress: None, **settings):
    def program():
        ingress = ingress_on(GpuCluster("ml", cluster_args(cloud)), **settings)
        pulumi.export("then", then(ingress))
        pulumi.export("address", ingress.address)
        pulumi.export("ca", ingress.ca_certificate)
        pulumi.export("steps", ingress.next_steps)

    return program


def tao_program(cloud="existing", *, cluster=None, operator=None, ingress=None, **settings):
    """`ingress=False` leaves it out. A setting that is a function is called inside the program."""

    def program():
        handle = GpuCluster("ml", cluster_args(cloud, **(cluster or {})))
        parts = {
            "cluster": handle,
            "gpu_operator": GpuOperator("ml", {"cluster": handle, **(operator or {})}),
            "ingress": None if ingress is False else ingress_on(handle, **(ingress or {})),
            "ngc_api_key": LEGACY_KEY,
        }
        given = {key: value() if callable(value) else value for key, value in settings.items()}
        tao = TaoToolkitApi("ml", parts | given)
        pulumi.export("url", tao.url)
        pulumi.export("steps", tao.next_steps)

    return program


def refusals(deploy, program):
    """Each problem's message, by path."""
    with pytest.raises(ConfigError) as raised:
        deploy(program)
    return {problem.path: problem.message for problem in raised.value.problems}
