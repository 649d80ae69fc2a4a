"""The ingress's record in OCI DNS."""

from dataclasses import dataclass

import pulumi

from gpu_platform.cluster.contract import Dns01Access, DnsRequest
from gpu_platform.cluster.oke.ids import is_zone_name
from gpu_platform.cluster.oke.refusals import refusal
from gpu_platform.cluster.oke.tenancy import Tenancy


@dataclass(frozen=True)
class OciDns:
    tenancy: Tenancy

    def record(
        self, request: DnsRequest, host: pulumi.Input[str], address: pulumi.Input[str]
    ) -> pulumi.Resource:
        from pulumi_oci import dns

        domain = pulumi.Output.all(host, request.zone).apply(lambda both: _inside_zone(*both))
        # Deleted first, since naming the same zone another way would else delete the new record.
        options = self.tenancy.options(delete_before_replace=True)
        return dns.Rrset(
            f"{request.name}-record",
            zone_name_or_id=pulumi.Output.from_input(request.zone).apply(lambda zone: zone.removesuffix(".")),
            domain=domain,
            rtype="A",
            items=[{"domain": domain, "rtype": "A", "rdata": address, "ttl": 300}],
            opts=options.merge(pulumi.ResourceOptions(parent=request.parent)),
        )

    def dns01(self, request: DnsRequest, namespace: str, service_account: str) -> Dns01Access:
        cause = "cert-manager has no built-in DNS-01 solver for OCI DNS"
        raise refusal("ingress.tls", cause, "Use HTTP-01, an issuer of your own, or mode: selfSigned")


def _inside_zone(host: str, zone: str) -> str:
    if is_zone_name(zone) and not f".{host}".endswith(f".{zone.lower().removesuffix('.')}"):
        raise refusal("ingress.dnsZone", f"{host} is not in the zone {zone}", "Name the zone that holds it")
    return host
