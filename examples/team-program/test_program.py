from pathlib import Path

import pytest

KEY = "made-up-database-key"


@pytest.fixture(scope="module", params=["dev", "prod"])
def deployment(request, deploy):
    return deploy(Path(__file__).parent, stack=request.param, secrets={"databaseKey": KEY})


def test_the_database_has_its_disk_and_its_key(deployment):
    values = deployment.one("Release", "qdrant-release").inputs["values"]
    assert values == {"apiKey": KEY, "persistence": {"size": "50Gi"}}


def test_the_key_is_encrypted_in_the_state(deployment):
    assert deployment.exposing(KEY) == []


def test_our_secret_goes_into_our_cluster(deployment):
    provider = deployment.provider_of(deployment.one("Secret", "database"))
    assert provider is deployment.one("pulumi:providers:kubernetes", "search")


def test_jobs_learn_of_the_database_once_it_is_up(deployment):
    database = deployment.one("Release", "qdrant-release")
    assert deployment.waits_for(deployment.one("Secret", "database"), database)
    assert deployment.outputs["databaseUrl"] == "http://qdrant.qdrant.svc:6333"
