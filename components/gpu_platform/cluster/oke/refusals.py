"""Bad input that shows at preview and not in `check`, since only the tenancy or an Output can tell."""

import pulumi

from gpu_platform.cluster.oke.ids import ocid_problem
from gpu_platform.core.problems import Problem


def refusal(path: str, cause: str, remedy: str) -> pulumi.RunError:
    """Not a ConfigError: Pulumi buries a ValueError from an Output under its own stack traces."""
    return pulumi.RunError(str(Problem(path, cause, remedy)))


def checked_ocid(path: str, value: pulumi.Input[str] | None, *kinds: str) -> pulumi.Output[str]:
    def check(text: str | None) -> str:
        if problem := ocid_problem(path, text or "", *kinds):
            raise pulumi.RunError(str(problem))
        return text or ""

    return pulumi.Output.from_input(value).apply(check)
