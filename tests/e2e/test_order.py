"""The order as the real engine recorded it."""

from dataclasses import replace

import pytest

from gpu_platform.testing import Deployment
from tests.support.order import EDGES, missing_edges, needless_edges, steps_of


@pytest.fixture(scope="module")
def deployment(aks_state):
    return Deployment.from_state(aks_state)


def test_the_state_holds_the_designed_graph_and_no_more(deployment):
    assert missing_edges(deployment, "aks") == []
    assert needless_edges(deployment, "aks") == []


@pytest.mark.parametrize(("first", "then"), [edge for edge in EDGES if edge != ("cluster", "system pool")])
def test_taking_out_an_edge_is_noticed(deployment, first, then):
    steps = steps_of(deployment, "aks")
    earlier, later = steps[first], steps[then]
    behind = {earlier.urn} | {
        r.urn for r in deployment.resources if r.custom and deployment.waits_for(r, earlier)
    }
    cut = replace(
        later,
        dependencies=later.dependencies - behind,
        provider=None if later.provider in behind else later.provider,
    )
    without_edge = Deployment([cut if r is later else r for r in deployment.resources], {})
    assert (first, then) in missing_edges(without_edge, "aks")


def test_every_kubernetes_resource_has_the_one_explicit_provider(deployment):
    provider = deployment.one("providers:kubernetes")
    assert provider.inputs["clusterIdentifier"]
    assert {r.provider for r in deployment.resources if r.type.startswith("kubernetes:")} == {provider.urn}


def test_releases_are_pinned_named_and_not_atomic(deployment):
    releases = [release.inputs for release in deployment.all("Release")]
    assert sorted(each["name"] for each in releases) == ["cert-manager", "gpu-operator", "tao-api", "traefik"]
    assert all(each["version"] and not each.get("atomic") for each in releases)
