"""The provider, resource group and conventions that all Azure resources of one cluster share."""

import re
from typing import Any

import pulumi
import pulumi_azure_native as azure
from pulumi_azure_native import resources

from gpu_platform.cluster.aks.ids import IdForm, ResourceId
from gpu_platform.cluster.aks.login import PROVIDER_SETTINGS, SignIn, settle_sign_in
from gpu_platform.cluster.contract import BuildRequest
from gpu_platform.core.problems import ConfigError, Problem, shown


class Site:
    def __init__(self, request: BuildRequest) -> None:
        _require_usable_name(request.name)
        self.request = request
        self.plan = request.plan
        self.args = request.plan.args
        self.tags = dict(self.args.tags) or None
        self.provider = request.callers_provider("azure-native") or self._own_provider()
        self.sign_in = self._sign_in()
        # Through sign_in, so that a contradiction there stops the run before the first resource.
        self.location = self.sign_in.apply(lambda _: self.plan.region)
        self.group = self.new_group("group")

    def child(self, part: str) -> str:
        return f"{self.request.name}-{part}"

    def options(self, *after: pulumi.Resource, **extra: Any) -> pulumi.ResourceOptions:
        return self.request.options(self.provider, *after, **extra)

    def invoke_options(self) -> pulumi.InvokeOptions:
        return pulumi.InvokeOptions(parent=self.request.parent, provider=self.provider)

    def new_group(self, part: str, **extra: Any) -> resources.ResourceGroup:
        """Auto-named, so that a group that an earlier stack kept is never in the way."""
        return resources.ResourceGroup(
            self.child(part), location=self.location, tags=self.tags, opts=self.options(**extra)
        )

    def _own_provider(self) -> pulumi.ProviderResource:
        auth = self.args.auth
        # An explicit provider does not read the stack's azure-native: keys by itself.
        configured = pulumi.Config("azure-native")
        subscription = self.args.subscription_id
        return azure.Provider(
            self.child("azure"),
            location=self.plan.region,
            environment=configured.get("environment"),
            subscription_id=configured.get("subscriptionId") if subscription is None else subscription,
            tenant_id=configured.get("tenantId") if auth.tenant_id is None else auth.tenant_id,
            client_id=auth.client_id,
            use_oidc=auth.login_mode == "workloadidentity" or None,
            use_msi=auth.login_mode == "msi" or None,
            opts=pulumi.ResourceOptions(parent=self.request.parent),
        )

    def _sign_in(self) -> pulumi.Output[SignIn]:
        # A preview reports a provider's unset settings as unknown. future() gives None for those.
        outputs = {key: getattr(self.provider, key, None) for key in PROVIDER_SETTINGS}
        settings = {key: output.future() for key, output in outputs.items() if output is not None}
        asked = {
            "subscriptionId": self.args.subscription_id,
            "auth.tenantId": self.args.auth.tenant_id,
            "auth.clientId": self.args.auth.client_id,
            "auth.loginMode": self.args.auth.login_mode,
        }
        return pulumi.Output.all(settings, asked).apply(lambda both: settle_sign_in(*both))


def _require_usable_name(name: str) -> None:
    """Resource groups are named after the component, with up to 16 characters added."""
    if not re.fullmatch(r"[-\w.()]{1,74}", name, flags=re.ASCII):
        cause = f"{shown(name)} cannot begin the name of an Azure resource group"
        remedy = "Name the component with up to 74 letters, digits and - _ . ( )"
        raise ConfigError("The cluster", [Problem("", cause, remedy)])


def parsed(form: IdForm, key: str, value: pulumi.Input[str]) -> pulumi.Output[ResourceId]:
    return pulumi.Output.from_input(value).apply(lambda text: form.parse(key, text))
