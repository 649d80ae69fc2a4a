"""What holds for a DNS zone on every cloud."""

from gpu_platform.core.late_checks import refusal


def host_in_zone(host: str, domain: str) -> str:
    """The host, or a refusal. Some providers would silently append the zone's name to any other."""
    domain = domain.lower().removesuffix(".")
    if domain and not f".{host}".endswith(f".{domain}"):
        cause = f"{host} is not in the zone {domain}"
        raise refusal("dnsZone", cause, "Name the zone that holds the host", "The ingress")
    return host
