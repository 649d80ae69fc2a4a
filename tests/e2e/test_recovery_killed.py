"""`up` dies of SIGKILL at seeded points, and the documented recovery ends in 0 changes."""

import json
import random
import re
import threading
import time

import pytest

from tests.support.runbook import AKS_STACK, assert_settled, attempt, documented, follow, passed, uids

SEED = 5
SMALL_CLOUD_STEPS = (
    *("ResourceGroup", "VirtualNetwork", "Subnet", "UserAssignedIdentity", "RoleAssignment"),
    *("StorageAccount", "PrivateEndpoint", "PrivateZone"),
)
CHARTS = ("cert-manager", "gpu-operator", "tao-api", "traefik")
OWN_PODS = ("proof-train", "write-proof", "tao-front-door")
# Of every object that the stack declares by itself.
PLURALS = (
    *("namespaces", "secrets", "configmaps", "serviceaccounts", "services", "persistentvolumeclaims"),
    *("deployments", "jobs", "ingresses", "networkpolicies", "storageclasses"),
    *("certificates", "issuers", "clusterissuers"),
)


def points():
    chance = random.Random(SEED)
    cloud = ["AgentPool", "ManagedCluster", *chance.sample(SMALL_CLOUD_STEPS, 2)]
    charts = ["tao-api", *chance.sample([chart for chart in CHARTS if chart != "tao-api"], 2)]
    others = [*(("pod", name) for name in chance.sample(OWN_PODS, 2)), ("certificate", "")]
    for step, subject in [*(("cloud", c) for c in cloud), *(("helm", c) for c in charts), *others]:
        marks = [] if subject == charts[0] else [pytest.mark.exhaustive]
        yield pytest.param(step, subject, id=f"{step}-{subject}".strip("-"), marks=marks)


class Killer:
    """Kills the engine and its plugins once the subject exists, but before Pulumi has heard so."""

    def __init__(self, sandbox, step, subject):
        self.sandbox, self.step, self.subject = sandbox, step, subject
        self.fired = threading.Event()
        self.creating = []
        self.cloud = sandbox.accounts["aks"]
        self._create, self.cloud.create = self.cloud.create, self._create_in_cloud
        sandbox.pace.seconds = self._pace

    def _fire(self):
        if not self.fired.is_set():
            self.fired.set()
            self.sandbox.engine.command.kill()

    def _create_in_cloud(self, type_token, *arguments):
        self.creating.append(type_token)
        try:
            record = self._create(type_token, *arguments)
            if self.step == "cloud" and type_token.endswith(f":{self.subject}"):
                self._fire()
            return record
        finally:
            self.creating.remove(type_token)

    def _pace(self, activity, name):
        """Asked before a pod starts or a certificate is issued, so Pulumi is still waiting for it."""
        if activity == ("pod" if self.step == "helm" else self.step) and self.subject in name:
            self._fire()
        return 0.0


def state_file(sandbox):
    [path] = (sandbox.folder / "state" / ".pulumi" / "stacks").rglob("aks.json")
    return path


def in_flight(sandbox):
    pending = json.loads(state_file(sandbox).read_text())["checkpoint"]["latest"].get(
        "pending_operations", ()
    )
    return [f"{each['resource']['type']} {each['resource']['urn'].split('::')[-1]}" for each in pending]


def unknown_to_the_stack(sandbox):
    """Objects that Pulumi wrote and does not hold. Providers from 4.29 on refuse to create these again."""
    resources = sandbox.export()["deployment"]["resources"]
    held = {each.get("outputs", {}).get("metadata", {}).get("uid") for each in resources}
    served = sandbox.kube.discover()
    return [
        f"{plural}/{each['metadata']['name']}"
        for plural in PLURALS
        if plural in served
        for each in sandbox.kube.list(plural)
        if each["metadata"]["uid"] not in held
        and any(
            m["manager"].startswith("pulumi-kubernetes-") for m in each["metadata"].get("managedFields", ())
        )
        and "gpu-platform/revision" not in each["metadata"].get("annotations", {})  # a patch creates nothing
    ]


def delete_in_the_console(killer, report):
    for type_token, name in re.findall(r"^  (azure-native:\S+) (\S+)", report, flags=re.MULTILINE):
        for record in killer.cloud.records:
            if (record.type, record.name) == (type_token, name):
                killer.cloud.delete((record.type, record.id))


@pytest.mark.parametrize(("step", "subject"), list(points()))
def test_a_killed_up_converges(open_sandbox, eventually, step, subject):
    began = time.monotonic()
    sandbox = open_sandbox(AKS_STACK)
    killer = Killer(sandbox, step, subject)
    run = sandbox.up()
    assert (run.ok, killer.fired.is_set()) == (False, True), run.log
    eventually(lambda: not killer.creating)
    pending = in_flight(sandbox)
    expected = {"cloud": f":{subject} ", "helm": f":Release .*{subject}", "pod": subject}.get(
        step, ":Certificate "
    )
    assert any(re.search(expected, each) for each in pending), pending
    claims = uids(sandbox, "persistentvolumeclaims") if subject == "tao-api" else {}
    assert bool(claims) == (subject == "tao-api")
    if step == "cloud":  # what a kill does that lands inside a write of the state
        state_file(sandbox).with_suffix(".json.attrs").write_text("")

    [[recover, up]] = documented("A run was killed")
    done = attempt(sandbox, recover)
    if any(each.startswith("azure-native:") for each in pending):
        assert (done.returncode, in_flight(sandbox)) == (1, pending), done.stdout
        delete_in_the_console(killer, done.stdout)
        [[recover, up]] = documented("A cloud resource was being created")
        done = attempt(sandbox, recover)
    assert done.returncode == 0, done.stdout
    if step != "cloud":
        assert unknown_to_the_stack(sandbox) == []
    follow(sandbox, [up])

    assert_settled(sandbox)
    assert claims.items() <= uids(sandbox, "persistentvolumeclaims").items()
    passed(sandbox.destroy())
    assert sandbox.remains().leftovers == []
    print(f"\n{step} {subject}: recovered in {time.monotonic() - began:.0f} s from", *pending, sep="\n  ")


@pytest.mark.exhaustive
def test_a_killed_upgrade_converges(open_sandbox):
    sandbox = open_sandbox(AKS_STACK)
    passed(sandbox.up())
    services = uids(sandbox, "services")
    killer = Killer(sandbox, "helm", "traefik")
    sandbox.set_config("gpu-platform:ingress.values.deployment.replicas", 3)
    assert (sandbox.up().ok, killer.fired.is_set()) == (False, True)
    assert sandbox.kube.list("secrets", "traefik", labels="status=pending-upgrade")

    follow(sandbox, *documented("A run was killed"))

    assert_settled(sandbox)
    assert sandbox.kube.get("deployments", "traefik", "traefik")["spec"]["replicas"] == 3
    assert len(sandbox.kube.list("secrets", "traefik", labels="status=deployed,version=2")) == 1
    assert uids(sandbox, "services") == services
