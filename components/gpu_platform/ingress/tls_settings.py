"""Where certificates come from."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from gpu_platform.core.chart_settings import ChartSettings
from gpu_platform.core.fields import DnsLabel, Flag, NewNamespace, ObjectName, Text, matching, one_of
from gpu_platform.core.model import Model
from gpu_platform.core.problems import Problem

Email = Annotated[
    Text, matching(r"[\w.%+-]+@[\w-]+(\.[\w-]+)+", "an email address", "Write one such as ops@example.com")
]
Kind = Annotated[Text, matching(r"[A-Z][A-Za-z0-9]*", "a Kubernetes kind", "Write ClusterIssuer or Issuer")]

_KEYS_OF_MODE = {
    "selfSigned": (),
    "letsEncrypt": ("email", "staging", "challenge"),
    "issuer": ("name", "kind", "group", "wait"),
    "secret": ("name",),
}


class Tls(Model):
    mode: Annotated[Literal["selfSigned", "letsEncrypt", "issuer", "secret"], one_of(*_KEYS_OF_MODE)] = Field(
        default="selfSigned",
        description="A private CA, Let's Encrypt, your cert-manager issuer, or your secret.",
    )
    email: Email | None = Field(default=None, description="`letsEncrypt`: the account's contact.")
    staging: Flag = Field(
        default=False,
        description="`letsEncrypt`: its staging CA, which has high limits and no browser's trust.",
    )
    challenge: Annotated[Literal["http01", "dns01"], one_of("http01", "dns01")] | None = Field(
        default=None,
        description="`letsEncrypt`: by default `dns01` where `dnsZone` allows it, else `http01`.",
    )
    name: ObjectName | None = Field(default=None, description="`issuer` and `secret`: its name.")
    kind: Kind = Field(default="ClusterIssuer", description="`issuer`: its kind.")
    group: ObjectName = Field(default="cert-manager.io", description="`issuer`: its API group.")
    wait: Flag = Field(default=False, description="`issuer`: whether `up` waits until it has issued.")
    namespace: DnsLabel | None = Field(
        default=None,
        description="Where certificates live. With `issuer` or `secret`, name one that exists. "
        "Default: a new one, `ingress-certificates`.",
    )

    @property
    def namespace_name(self) -> str:
        return self.namespace or "ingress-certificates"

    @property
    def creates_namespace(self) -> bool:
        return self.namespace is None or self.mode in ("selfSigned", "letsEncrypt")

    def problems(self) -> Iterable[Problem]:
        for key, field in Tls.model_fields.items():
            modes = [mode for mode, keys in _KEYS_OF_MODE.items() if key in keys]
            if modes and self.mode not in modes and getattr(self, key) != field.default:
                remedy = f"Remove it, or set mode: {' or '.join(modes)}"
                yield Problem(key, f"Mode {self.mode} has no use for this key", remedy)
        if self.creates_namespace and (
            self.namespace == "default" or self.namespace_name.startswith("kube-")
        ):
            cause = f"Mode {self.mode} creates and deletes this namespace"
            yield Problem("namespace", cause, "Choose a new name")
        if self.mode in ("issuer", "secret") and self.name is None:
            yield Problem("name", f"Mode {self.mode} needs the name of your {self.mode}", "Add it")


class CertManagerSettings(ChartSettings):
    install: Flag = Field(
        default=True, description="False uses the cert-manager that the cluster already runs."
    )
    namespace: NewNamespace = Field(default="cert-manager", description="The namespace that it creates.")
