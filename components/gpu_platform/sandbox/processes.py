"""Child processes that never outlive their owner, however it ends."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

# Its input ends when the owner dies, even of SIGKILL. As it leads the group, the group's id is never reused.
_TETHER = "import os, signal; signal.signal(2, signal.SIG_IGN); os.read(0, 1); os.killpg(0, 9)"
# Below the range that systems hand to outgoing connections.
_PORTS = range(20000, 32000)


class ProcessGroup:
    """Programs that end together, with all that they started. The terminal's Ctrl-C does not reach them."""

    def __init__(self) -> None:
        self._tether = subprocess.Popen(
            [sys.executable, "-ISc", _TETHER],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._members = [self._tether]

    def start(
        self,
        command: Sequence[str | Path],
        output: IO[bytes] | int,
        *,
        errors: IO[bytes] | int = subprocess.STDOUT,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env=env,
            cwd=cwd,
            process_group=self._tether.pid,
        )
        self._members.append(process)
        return process

    def kill(self) -> None:
        if self._tether.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._tether.pid, signal.SIGKILL)
        for process in self._members:
            process.wait()
        if self._tether.stdin:
            self._tether.stdin.close()


def free_port() -> int:
    """A loopback port that is free at this moment."""
    while True:
        port = secrets.choice(_PORTS)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def last_lines(log: Path, count: int = 15) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-count:])
