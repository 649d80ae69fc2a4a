from tests.support.cloud_checks import OtherStacks, ShippedStack

ACCOUNT = "deployer@my-project.iam.gserviceaccount.com"


class TestShippedStack(ShippedStack):
    cloud = "gke"

    def test_tao_finds_its_directory_in_a_new_stack(self, life):
        """Not marked exhaustive: GKE is the sample, since it must also take over the kept network."""
        super().test_tao_finds_its_directory_in_a_new_stack(life)


class TestOtherStacks(OtherStacks):
    cloud, sdk = "gke", "pulumi_gcp"
    provider_settings = f"project='my-project', impersonate_service_account={ACCOUNT!r}"
    login_has = (f"--impersonate_service_account={ACCOUNT}",)
    contradiction = {"auth": {"role": "another@my-project.iam.gserviceaccount.com"}}
