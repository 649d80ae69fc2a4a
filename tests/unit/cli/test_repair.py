import json

from gpu_platform.cli.recover.repair import missing_urns, repaired

STACK = {"urn": "stack", "type": "pulumi:pulumi:Stack"}
SECRET = {"4dabf18193072939515e22adb298388d": "1b47", "ciphertext": "v1:abc"}
GUARD = {"urn": "guard", "type": "pulumi-python:dynamic/gpu-platform:UninstallGuard", "parent": "release"}
USERS = {
    "urn": "users",
    "type": "kubernetes:core/v1:Secret",
    "parent": "release",
    "deletedWith": "release",
    "dependencies": ["stack", "release", "guard"],
    "propertyDependencies": {"data": ["release"], "kind": None},
    "inputs": {"data": SECRET},
}


def test_only_the_references_and_an_orphaned_guard_go():
    assert missing_urns([STACK, GUARD, USERS]) == ["release"]
    export = {
        "version": 3,
        "deployment": {"secrets_providers": {"type": "passphrase"}, "resources": [STACK, GUARD, USERS]},
    }
    deployment = json.loads(repaired(json.dumps(export)))["deployment"]
    kept = {key: USERS[key] for key in ("urn", "type", "inputs")}
    edges = {"parent": "stack", "dependencies": ["stack"], "propertyDependencies": {"data": [], "kind": None}}
    assert deployment == export["deployment"] | {"resources": [STACK, kept | edges]}
