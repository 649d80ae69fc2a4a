from tests.support.cloud_checks import OtherStacks, ShippedStack

ACCOUNT = "deployer@my-project.iam.gserviceaccount.com"


class TestShippedStack(ShippedStack):
    cloud = "gke"


class TestOtherStacks(OtherStacks):
    cloud, sdk = "gke", "pulumi_gcp"
    provider_settings = f"project='my-project', impersonate_service_account={ACCOUNT!r}"
    login_has = (f"--impersonate_service_account={ACCOUNT}",)
    contradiction = {"auth": {"role": "another@my-project.iam.gserviceaccount.com"}}
