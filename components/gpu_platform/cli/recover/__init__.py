"""`gpu-platform recover`: settles what a killed run was working on, so that Pulumi can go on."""

import json
import shutil
import subprocess
import sys
from typing import Annotated, NoReturn

import typer

from gpu_platform.cli.recover.file_backend import UNREADABLE, drop_torn_attributes
from gpu_platform.cli.recover.state import StackState
from gpu_platform.diagnosis.finding import FindingError
from gpu_platform.diagnosis.text import one_line

_HELP = "docs/recovery.md"


def recover(
    stack: Annotated[str, typer.Option(help="The stack, of the Pulumi project in this folder.")],
    deleted: Annotated[
        bool, typer.Option("--deleted", help="What it told you to look for is deleted, or never existed.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing: no run is going on.")] = False,
) -> None:
    """Clean up after a killed `pulumi up` or `destroy`, so that it can be run again."""
    from gpu_platform.cli.recover.plan import plan_recovery

    if not yes and not sys.stdin.isatty():
        raise typer.BadParameter("there is no terminal to ask on; add --yes once no run is going on.")
    try:
        plan = plan_recovery(_state_of(stack))
        if plan.by_hand and not deleted:
            listed = "\n".join(f"  {line}" for line in plan.by_hand)
            _stop(
                f"These were being created. They may exist, and be billed, unknown to Pulumi:\n{listed}\n"
                f"Look for each, delete what the killed run made, and run this again with --deleted.\n"
                f"The stack and its cluster are unchanged. See {_HELP}"
            )
        steps = [
            "Release the stack's lock",
            *(f"Delete {each}" for each in plan.removals),
            "Refresh the stack",
        ]
        typer.echo("\n".join(steps))
        if not yes:
            typer.confirm("This would break a run that is still going. Is there none?", abort=True)
        # With no lock to release, some backends report an error. The refresh fails if one remains.
        _pulumi(stack, "cancel", "--yes")
        for removal in plan.removals:
            removal.carry_out()
    except FindingError as error:
        _stop(str(error))
    if _pulumi(stack, "refresh", "--yes", "--skip-preview", "--clear-pending-creates", shown=True).returncode:
        _stop(f"The refresh failed. Mend its cause, and run this again. See {_HELP}")
    typer.echo("Recovered. Run the command that was killed again.")


def _state_of(stack: str) -> StackState:
    if not shutil.which("pulumi"):
        _stop("The pulumi command is not on PATH.")
    done = _pulumi(stack, "stack", "export", "--show-secrets")
    if done.returncode and UNREADABLE in done.stderr:
        backend = subprocess.run(["pulumi", "whoami", "--json"], capture_output=True, text=True, check=False)
        for path in drop_torn_attributes(json.loads(backend.stdout or "{}").get("url", ""), stack):
            typer.echo(f"Removed the empty file {path}, which kept Pulumi from reading the state.")
        done = _pulumi(stack, "stack", "export", "--show-secrets")
    if done.returncode:
        _stop(
            f"Pulumi cannot read the stack: {one_line(done.stderr)}\n"
            "Run this in the project's folder, with the stack's passphrase set."
        )
    return StackState(done.stdout)


def _pulumi(stack: str, *words: str, shown: bool = False) -> "subprocess.CompletedProcess[str]":
    command = ["pulumi", *words, f"--stack={stack}", "--non-interactive"]
    return subprocess.run(command, capture_output=not shown, text=True, check=False)


def _stop(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
