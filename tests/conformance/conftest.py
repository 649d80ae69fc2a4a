import pytest

pytest.register_assert_rewrite("tests.conformance.suite")


def pytest_generate_tests(metafunc):
    if "mistake" in metafunc.fixturenames:
        metafunc.parametrize("mistake", metafunc.cls.mistakes)
