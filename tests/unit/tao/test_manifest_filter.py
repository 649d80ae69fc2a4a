import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

from gpu_platform import ConfigError
from gpu_platform.tao.filter_command import PROGRAM, filter_command
from gpu_platform.tao.manifest_filter import filter_manifests

API = {
    "kind": "Service",
    "metadata": {"name": "tao-api-service"},
    "spec": {"type": "NodePort", "selector": {"name": "app"}, "ports": [{"port": 8000, "nodePort": 32080}]},
}


def named(kind, name, **more):
    return {"kind": kind, "metadata": {"name": name}, **more}


def app(**variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    return named("Deployment", "app", spec={"template": {"spec": {"containers": [{"env": env}]}}})


def filtered(*objects):
    return list(yaml.safe_load_all(filter_manifests(yaml.safe_dump_all(objects))))


def test_every_other_way_in_is_closed():
    closed = API | {"spec": {"type": "ClusterIP", "selector": {"name": "app"}, "ports": [{"port": 8000}]}}
    ways_in = [named("Ingress", "auth"), named("Deployment", "tao-api-jupyterlab-pod"), API]
    assert filtered(*ways_in, app()) == [closed, app()]


def test_other_objects_keep_their_text():
    text = 'kind: ConfigMap\ndata:\n  size: "1e3"\n  page: |\n    kind: Ingress\n    ---\n    é\n'
    assert filter_manifests(f"---\n# Source: empty\n---\n{text}---\nkind: Ingress\n") == f"---\n{text}"


def test_the_api_gets_ten_minutes_to_start_unless_the_chart_has_its_own_startup_probe():
    alive = {"httpGet": {"path": "/alive", "port": 8000}, "timeoutSeconds": 3, "failureThreshold": 3}
    others = [{"livenessProbe": alive, "startupProbe": {"tcpSocket": {"port": 1}}}, {"name": "no-probe"}]
    spec = {"template": {"spec": {"containers": [{"livenessProbe": alive}, *others]}}}
    unrelated = named("Deployment", "tao-api-workflow-pod", spec=spec)
    api, after = filtered(named("Deployment", "tao-api-app-pod", spec=spec), unrelated)
    assert api["spec"]["template"]["spec"]["containers"] == [
        {"livenessProbe": alive, "startupProbe": alive | {"periodSeconds": 10, "failureThreshold": 60}},
        *others,
    ]
    assert after == unrelated


@pytest.mark.parametrize("annotations", [None, {"example.com/note": "stays"}])
def test_helm_is_told_to_keep_every_claim(annotations):
    claim = {"kind": "PersistentVolumeClaim", "metadata": {"name": "any", "annotations": annotations}}
    (kept,) = filtered(claim)
    assert kept["metadata"]["annotations"] == {**(annotations or {}), "helm.sh/resource-policy": "keep"}


def test_tao_6_listens_to_the_front_door_and_its_jobs_can_report():
    bundled = named("Service", "tao-api-ingress-nginx-controller", spec={"selector": {"name": "nginx"}})
    config = named("ConfigMap", "env", data={"INGRESSENABLED": "false"})
    deployment, config, _, callback = filtered(app(INGRESSENABLED="false"), config, bundled, API)
    assert (deployment, config["data"]) == (app(INGRESSENABLED="true"), {"INGRESSENABLED": "true"})
    assert callback["metadata"] == bundled["metadata"]
    assert callback["spec"] == {"selector": {"name": "app"}, "ports": [{"port": 80, "targetPort": 8000}]}


@pytest.mark.parametrize(
    ("rendered", "words"),
    [(yaml.safe_dump(app(AIRGAPPED_MODE="True")), "authentication off"), ("key: 'secret", "not YAML")],
)
def test_the_installed_program_fails_the_release_in_one_line(rendered, words):
    result = subprocess.run([filter_command()], input=rendered, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert words in result.stderr and "secret" not in result.stderr


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts the program in that folder, and runs from the `main` folder of a project."""
    (tmp_path / "project/stacks").mkdir(parents=True)
    (tmp_path / "project/Pulumi.yaml").touch()
    monkeypatch.chdir(tmp_path / "project/stacks")

    def install(folder, *, on_path):
        scripts = tmp_path / folder
        scripts.mkdir(parents=True)
        (scripts / PROGRAM).touch(mode=0o755)
        monkeypatch.setattr(sysconfig, "get_path", lambda name: str(scripts))
        monkeypatch.setenv("PATH", os.pathsep.join([str(scripts)] * on_path))
        return scripts / PROGRAM

    return install


def test_the_projects_own_environment_is_named_the_same_on_every_machine(install):
    install("project/.venv/bin", on_path=1)
    assert filter_command() == f"../.venv/bin/{PROGRAM}"


def test_an_environment_on_the_users_path_needs_no_folder(install):
    install("elsewhere/bin", on_path=2)
    assert filter_command() == PROGRAM


def test_an_environment_that_only_the_program_has_is_named_in_full(install):
    program = install("elsewhere/bin", on_path=1)
    assert Path(filter_command()) == program.resolve()


def test_a_missing_program_is_explained(install):
    install("elsewhere/bin", on_path=1).unlink()
    with pytest.raises(ConfigError, match="is not installed"):
        filter_command()
