import pulumi
import pytest

from gpu_platform.core.late_checks import LateConfigError, checked, once_passed
from gpu_platform.core.problems import ConfigError, Problem

PROBLEM = Problem("zones", "There is no such zone", "Name another")


def refuse(_value):
    raise ConfigError("The cluster", [PROBLEM])


def thing(**inputs):
    pulumi.CustomResource("test:index:Thing", "thing", inputs)


def test_a_refusal_holds_back_the_resource_and_keeps_its_message(deploy):
    with pytest.raises(LateConfigError) as raised:
        deploy(lambda: thing(size=once_passed(checked(refuse, "a"), 1)))
    assert raised.value.problems == (PROBLEM,)
    assert str(raised.value) == str(ConfigError("The cluster", [PROBLEM]))


def test_a_value_is_secret_only_if_it_was_before_the_check(deploy):
    def program():
        check = pulumi.Output.secret("key")
        thing(plain=once_passed(check, "a"), hidden=once_passed(check, pulumi.Output.secret("b")))

    assert deploy(program).one("Thing").public_inputs == {"plain": "a", "hidden": "[secret]"}
