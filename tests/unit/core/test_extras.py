import json
from importlib import metadata
from types import SimpleNamespace

import pytest

from gpu_platform.core.extras import install_command

GIT = {"vcs": "git", "commit_id": "abc123"}


@pytest.mark.parametrize(
    ("origin", "arguments"),
    [
        ({"url": "file:///my%20code", "dir_info": {"editable": True}}, "--editable '/my code[eks]'"),
        ({"url": "file:///code", "dir_info": {}}, "'gpu-platform[eks] @ file:///code'"),
        (
            {"url": "https://token@git.example/ml.git?key=token", "vcs_info": GIT, "subdirectory": "gpu"},
            "'gpu-platform[eks] @ git+https://git.example/ml.git@abc123#subdirectory=gpu'",
        ),
        (
            {"url": "ssh://git@git.example/ml.git", "vcs_info": GIT},
            "'gpu-platform[eks] @ git+ssh://git@git.example/ml.git@abc123'",
        ),
        (None, "'PATH-OF-ITS-CHECKOUT[eks]'"),
    ],
)
def test_the_command_names_where_the_package_came_from(monkeypatch, origin, arguments):
    installed = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: installed)
    assert install_command("eks") == f"pip install {arguments}"
