"""What must hold on every cloud. Each has a test file that inherits it, so that they run in parallel."""

import json

import pytest

from gpu_platform.sandbox.api import Sandbox
from gpu_platform.sandbox.rehearsal import rehearse
from tests.support.cloud_life import AUTOSCALED_TO, COLLEAGUES, Life, changes, succeeded
from tests.support.clusters import cluster_args
from tests.support.shared_data import ROOT
from tests.support.urns import STACK_FILES, on_mocks, urns_of

_CALLERS_PROGRAM = """
import pulumi
from {sdk} import Provider
from gpu_platform import GpuCluster

provider = Provider("mine", {settings})
cluster = GpuCluster("ml", {args!r}, pulumi.ResourceOptions(providers=[provider]))
pulumi.export("kubeconfig", cluster.kubeconfig)
"""


class ShippedStack:
    cloud: str

    @pytest.fixture(scope="class")
    @classmethod
    def life(cls):
        with Sandbox(STACK_FILES[cls.cloud]) as sandbox:
            yield Life(cls.cloud, sandbox)

    def test_a_missing_login_command_stops_up_with_nothing_created(self, life):
        seen = life.after("up_without_login_command")
        assert not seen.run.ok
        assert f"Command {life.account.cloud.login_command}" in "\n".join(seen.run.errors)
        assert seen.records == []

    def test_it_comes_up_at_once_with_no_finding(self, life):
        seen = life.after("up")
        assert list(seen.run.findings) == []
        assert {pod["status"]["phase"] for pod in seen.pods} == {"Running", "Succeeded"}

    def test_tao_finds_a_free_gpu_for_its_first_job(self, life):
        assert life.after("up").tao_finds_a_gpu

    def test_the_engine_gives_the_urns_that_the_mocks_give(self, life):
        assert urns_of(life.after("up").deployment) == on_mocks(self.cloud)

    def test_a_preview_shows_no_change_even_after_the_autoscaler(self, life):
        assert changes(life.after("preview_after_autoscaling").run) == []

    def test_adding_pools_touches_no_other_and_resets_no_count(self, life):
        seen = life.after("up_with_more_pools")
        added = [("create", "platform-pool-early"), ("create", "platform-pool-zoo")]
        assert changes(seen.run, life.is_pool) == added
        assert {operation for operation, _ in changes(seen.run)} <= {"create", "update"}
        assert seen.nodes["train"] == AUTOSCALED_TO

    def test_removing_and_reordering_touch_no_other_pool_but_a_new_machine_replaces_its_own(self, life):
        edited = [("delete", "platform-pool-early"), ("replace", "platform-pool-zoo")]
        assert changes(life.after("colleagues_preview").run, life.is_pool) == edited

    def test_a_colleagues_preview_with_a_refresh_replaces_and_resets_nothing_else(self, life):
        seen = life.after("colleagues_preview")
        assert any(COLLEAGUES[self.cloud][1] in " ".join(words) for words in seen.logins)

        def is_unrelated(step):
            # OKE's autoscaler has the list of pools.
            return not step.name.endswith(("-early", "-zoo", "-autoscaler"))

        assert changes(seen.run, lambda step: is_unrelated(step) and life.is_in_cloud(step)) == []
        assert changes(seen.run, lambda step: is_unrelated(step) and step.op != "update") == []

    def test_destroy_leaves_only_the_file_system_and_says_so(self, life):
        kept, seen = life.after("up").deployment.outputs["sharedStorageId"], life.after("destroy")
        assert list(seen.run.findings) == []
        assert seen.remains.leftovers == []
        assert any(line.endswith(f" {kept}") for line in seen.remains.kept)
        assert [line for line in seen.remains.kept if line.startswith("volume")] == []
        assert f"Kept the shared file system {kept}" in seen.run.log

    @pytest.mark.exhaustive
    def test_tao_finds_its_directory_in_a_new_stack(self, life):
        first, second = life.after("up"), life.after("new_stack")
        (claim,) = (name for name in first.places if "proof" not in name)
        assert claim.startswith("tao")
        assert first.places[claim][0] == first.deployment.outputs["sharedStorageId"]
        assert second.places[claim] == first.places[claim]
        assert changes(second.preview) == []
        assert second.remains == life.after("destroy").remains


class OtherStacks:
    cloud: str
    sdk: str
    provider_settings: str
    """The arguments of a caller's provider, as Python."""
    login_has: tuple[str, ...]
    contradiction: dict
    """Arguments that disagree with that provider."""

    def callers_project(self, folder, **overrides):
        args = cluster_args(self.cloud, gpuPools={}, sharedStorage=False, **overrides)
        program = _CALLERS_PROGRAM.format(sdk=self.sdk, settings=self.provider_settings, args=args)
        (folder / "__main__.py").write_text(program)
        (folder / "Pulumi.yaml").write_text("name: caller\nruntime: python\n")
        return folder

    @pytest.mark.exhaustive
    def test_the_callers_provider_reaches_the_kubeconfig(self, open_sandbox, tmp_path):
        sandbox = open_sandbox(self.callers_project(tmp_path), stack="dev")
        succeeded(sandbox.up())
        login = json.loads(sandbox.outputs()["kubeconfig"])["users"][0]["user"]["exec"]
        assert [words for words in self.login_has if words not in " ".join(login["args"])] == []
        assert changes(succeeded(sandbox.preview())) == []

        self.callers_project(tmp_path, **self.contradiction)
        refused = sandbox.preview()
        assert not refused.ok
        assert sum("has 1 problem:" in error for error in refused.errors) == 1
        assert "Traceback" not in refused.log

    @pytest.mark.exhaustive
    def test_naming_the_stacks_own_file_system_loses_nothing(self, open_sandbox):
        cluster = cluster_args(self.cloud, gpuPools={}, sharedStorage={"keepOnDestroy": False})
        sandbox = open_sandbox({"gpu-platform:cluster": cluster})
        succeeded(sandbox.up())
        own = sandbox.outputs()["sharedStorageId"]
        sandbox.set_config("gpu-platform:cluster.sharedStorage", {"existingId": own})
        sandbox.remove_config("gpu-platform:cluster.sharedStorage.keepOnDestroy")
        assert changes(succeeded(sandbox.up()), lambda step: step.op == "replace") == []
        succeeded(sandbox.destroy())
        assert own in [record.id for record in sandbox.records]
        assert sandbox.remains().leftovers == []

    @pytest.mark.exhaustive
    def test_the_private_stack_rehearses(self, open_sandbox):
        result = rehearse(open_sandbox(ROOT / "tests" / "stacks" / f"Pulumi.{self.cloud}-private.yaml"))
        assert result.ok, result.as_json()
