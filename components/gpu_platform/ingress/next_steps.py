"""What is left for the user to do about a host."""

import ipaddress

from gpu_platform.ingress.tls_settings import Tls

TRUST_CA = "Trust the private CA: pulumi stack output caCertificate > ca.crt, then curl --cacert ca.crt ..."


def record_step(host: str, address: str, *, awaits_http01: bool) -> str:
    try:
        kind = "A" if ipaddress.ip_address(address).version == 4 else "AAAA"
    except ValueError:
        kind = "CNAME"
    then = ". Let's Encrypt issues once it resolves; until then a temporary certificate is served"
    return f"Create the DNS record: {host} {kind} {address}" + (then if awaits_http01 else "")


def secret_step(host: str, secret: str, tls: Tls) -> str:
    command = f"kubectl -n {tls.namespace_name} create secret tls {secret} --cert=tls.crt --key=tls.key"
    return f"HTTPS for {host} starts once its secret exists. If it does not yet: {command}"


def issuer_step(host: str, tls: Tls) -> str:
    command = f"kubectl -n {tls.namespace_name} get certificates"
    return f"{host} has a temporary certificate until your {tls.kind} {tls.name} issues one. See: {command}"
