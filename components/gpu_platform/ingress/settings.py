"""IngressWithCerts's arguments, as a stack file gives them."""

import ipaddress
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field
from pydantic.alias_generators import to_camel

from gpu_platform.cluster.plan import ClusterPlan
from gpu_platform.core.chart_settings import ChartSettings
from gpu_platform.core.fields import (
    Cidr,
    DnsLabel,
    Flag,
    Hostname,
    Identifier,
    LowerText,
    Many,
    NewNamespace,
    OrOutput,
    matching,
)
from gpu_platform.core.problems import Problem, under
from gpu_platform.ingress.guarded_values import refuse_values
from gpu_platform.ingress.tls_settings import CertManagerSettings, Tls

Address = Annotated[
    LowerText, matching(r"[a-z0-9][-a-z0-9.]*", "an IPv4 address or host name", "Write one such as 10.0.0.8")
]

_BYPASS = ("This would open a way in that the allow-list does not cover", "Remove it")
_RENAMED = ("The load balancer's address is read from a Service of a fixed name", "Remove it")
_GUARDED_TRAEFIK = {
    "service.spec.loadBalancerSourceRanges": ("This would replace the allow-list", "Use allowedCidrs"),
    **dict.fromkeys(
        ("service.spec.type", "service.enabled"),
        ("The allow-list and the address need a LoadBalancer", "Run your own Traefik, with install: false"),
    ),
    **dict.fromkeys(("service.additionalServices", "service.spec.externalIPs", "hostNetwork"), _BYPASS),
    **dict.fromkeys(("ports.web.hostPort", "ports.websecure.hostPort"), _BYPASS),
    **dict.fromkeys(("fullnameOverride", "service.nameOverride", "service.single"), _RENAMED),
    "namespaceOverride": ("Traefik would leave its namespace", "Use the namespace key"),
    **dict.fromkeys(
        ("ingressClass.name", "providers.kubernetesIngress.ingressClass"),
        ("Traefik would no longer serve our routes", "Use className"),
    ),
    "tlsOptions.default.sniStrict": ("Traefik could serve its built-in certificate", "Remove it"),
    "ports.web.http.redirections": ("HTTP would no longer redirect to HTTPS", "Remove it"),
}
_GUARDED_CERT_MANAGER = {
    "crds.enabled": ("The issuer and certificates need cert-manager's CRDs", "Remove it"),
    "startupapicheck.enabled": ("Without this check the first `up` races the webhook", "Remove it"),
    "serviceAccount.name": ("The DNS identity is bound to this account's name", "Remove it"),
}
_NEVER_PUBLIC = (".example.com", ".example.org", ".example.net", ".example", ".internal", ".local", ".test")


class IngressSettings(ChartSettings):
    host: OrOutput[Hostname] = Field(description="The host name that clients use.")
    allowed_cidrs: Many[Cidr] = Field(default=(), description="Who may connect. Default: the cluster's.")
    internal: Flag = Field(
        default=False, description="A load balancer that only the cluster's network reaches."
    )
    dns_zone: OrOutput[Identifier] | None = Field(
        default=None, description="A zone in the cloud's DNS, for the host's record and for DNS-01."
    )
    tls: Tls = Field(default_factory=Tls, description="Where certificates come from.")
    install: Flag = Field(default=True, description="False uses the Traefik that the cluster already runs.")
    class_name: DnsLabel = Field(
        default="traefik", description="The IngressClass: ours, or that of your Traefik."
    )
    address: OrOutput[Address] | None = Field(
        default=None, description="Your Traefik's address, if it does not publish it on Ingress objects."
    )
    namespace: NewNamespace = Field(
        default="traefik", description="The namespace that it creates for Traefik."
    )
    cert_manager: CertManagerSettings = Field(
        default_factory=CertManagerSettings, description="cert-manager's chart. The other chart is Traefik."
    )

    @property
    def installs_cert_manager(self) -> bool:
        return self.cert_manager.install and self.tls.mode != "secret"

    @property
    def namespaces(self) -> list[str]:
        """Those that it creates."""
        candidates = [
            (self.namespace, self.install),
            (self.cert_manager.namespace, self.installs_cert_manager),
            (self.tls.namespace_name, self.tls.creates_namespace),
        ]
        return [name for name, created in candidates if created]

    def sources(self, cluster: ClusterPlan) -> tuple[str, ...]:
        """An internal load balancer does not inherit the list of public addresses for the API server."""
        return self.allowed_cidrs or (() if self.internal else cluster.args.allowed_cidrs)

    def is_restricted(self, cluster: ClusterPlan) -> bool:
        ranges = ipaddress.collapse_addresses(map(ipaddress.IPv4Network, self.sources(cluster)))
        return any(each.prefixlen > 0 for each in ranges)

    def challenge(self, cluster: ClusterPlan) -> str | None:
        if self.tls.mode != "letsEncrypt":
            return None
        return self.tls.challenge or ("http01" if self._dns01_obstacle(cluster) else "dns01")

    def problems_on(self, cluster: ClusterPlan) -> Iterable[Problem]:
        yield from under("tls", self.tls.problems())
        yield from self._controller_problems(cluster)
        yield from self._cert_manager_problems()
        yield from self._dns_problems(cluster)
        yield from self._acme_problems(cluster)
        if not self.sources(cluster) and not self.internal:
            remedy = "List who may connect, set internal: true, or write 0.0.0.0/0 for everyone"
            yield Problem("allowedCidrs", "Neither the ingress nor the cluster has an allow-list", remedy)
        if len(set(self.namespaces)) < len(self.namespaces):
            cause = "Traefik, cert-manager and the certificates each create a namespace"
            yield Problem("namespace", cause, "Give them three different names")

    def _controller_problems(self, cluster: ClusterPlan) -> Iterable[Problem]:
        if not self.install:
            yield from _unused(self, (*_CHART_KEYS, "internal"), "Traefik is not ours to set up")
            if cluster.owned and self.address is None:
                cause = "A cluster that this stack creates has no Traefik yet"
                yield Problem("install", cause, "Install yours first, or remove this key", warning=True)
            return
        yield from refuse_values(self.values, _GUARDED_TRAEFIK)
        if self.address is not None:
            yield Problem("address", "The load balancer chooses its address", "Remove it")
        service = self.values.get("service")
        if self.internal and not cluster.owned and not (isinstance(service, dict) and service):
            yield Problem(
                "internal",
                "Only you know what makes a load balancer of this cluster internal",
                "Add its annotation under values.service.annotations",
            )

    def _cert_manager_problems(self) -> Iterable[Problem]:
        if self.installs_cert_manager:
            found = refuse_values(self.cert_manager.values, _GUARDED_CERT_MANAGER)
        else:
            found = _unused(self.cert_manager, _CHART_KEYS, "No cert-manager is installed")
        return under("certManager", found)

    def _dns_problems(self, cluster: ClusterPlan) -> Iterable[Problem]:
        if self.dns_zone is None:
            return
        if not cluster.profile.has_dns:
            cause = f"{cluster.profile.title} has no cloud DNS that this stack can write to"
            yield Problem("dnsZone", cause, "Remove it, and create the record that nextSteps names")
        elif isinstance(self.dns_zone, str) and (problem := cluster.profile.dns_zone_problem(self.dns_zone)):
            yield from under("dnsZone", [problem])

    def _acme_problems(self, cluster: ClusterPlan) -> Iterable[Problem]:
        challenge, obstacle = self.challenge(cluster), self._dns01_obstacle(cluster)
        if challenge == "dns01" and obstacle:
            remedy = "Fix that, or use mode: issuer with a DNS-01 issuer of your own"
            yield Problem("tls.challenge", f"DNS-01 cannot work: {obstacle}", remedy)
        # On your Traefik the allow-list guards our routes only, and challenges pass beside it.
        if challenge == "http01" and self.install and (self.internal or self.is_restricted(cluster)):
            barrier = "an internal load balancer" if self.internal else "the allow-list (allowedCidrs)"
            dns01 = f"DNS-01 is no way out yet: {obstacle}" if obstacle else "Set tls.challenge: dns01"
            yield Problem(
                "tls.mode",
                f"Let's Encrypt's HTTP-01 check comes from unpublished addresses and cannot pass {barrier}",
                f"{dns01}. Or use mode selfSigned, issuer or secret, "
                "or a public load balancer with allowedCidrs: [0.0.0.0/0]",
            )
        if challenge and isinstance(self.host, str) and f".{self.host}".endswith(_NEVER_PUBLIC):
            cause = f"Let's Encrypt issues no certificate for a reserved name such as {self.host}"
            yield Problem("host", cause, "Use a name in a public domain of yours", warning=True)

    def _dns01_obstacle(self, cluster: ClusterPlan) -> str | None:
        if not cluster.profile.has_dns:
            return "it needs dnsZone, which this cluster cannot have"
        if not cluster.profile.solves_dns01:
            return f"cert-manager has no built-in solver for the DNS of {cluster.profile.title}"
        if self.dns_zone is None:
            return "it needs dnsZone"
        return None if self.cert_manager.install else "your cert-manager cannot be given the DNS identity"


_CHART_KEYS = ("values", "chart", "version", "repository", "namespace")


def _unused(settings: ChartSettings, keys: Iterable[str], cause: str) -> Iterable[Problem]:
    for key in keys:
        if getattr(settings, key) != type(settings).model_fields[key].default:
            yield Problem(to_camel(key), f"{cause}, so this key would do nothing", "Remove it")
