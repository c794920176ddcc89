"""The `stuntbox` program: where it is, and running it so that it never outlives this process."""

import importlib.metadata
import os
import queue
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from ._errors import ApiError
from ._http import as_ours
from ._variables import LOAN

Folder = str | os.PathLike[str] | None

START_TIMEOUT = 120
STOP_TIMEOUT = 10
LAST_LINES = 10
GREETING = "stuntbox listening on "

# No handler of ours runs after SIGKILL or a crash, but the system still closes our end of a pipe.
WATCHDOG = """
import os, signal, sys
sys.stdin.read()
os.kill(int(sys.argv[1]), signal.SIGTERM)
"""


def find_program() -> str:
    """`STUNTBOX_BIN`, or else the one that came with this package, or else the one on PATH."""
    if chosen := os.environ.get("STUNTBOX_BIN"):
        return os.path.abspath(shutil.which(chosen) or chosen)
    for package in importlib.metadata.distributions(name="stuntbox"):
        for file in package.files or []:
            if file.name in ("stuntbox", "stuntbox.exe") and os.path.isfile(path := str(file.locate())):
                return os.path.abspath(path)
    if found := shutil.which("stuntbox"):
        return os.path.abspath(found)
    raise ApiError("not_started", "the stuntbox program was not found; put it on PATH or set STUNTBOX_BIN")


class Child:
    """The program, running. It has a session of its own, so Ctrl-C in a debugger does not end it."""

    @as_ours()
    def __init__(self, args: Sequence[str], **options: Any) -> None:
        program = find_program()
        try:
            self.process = subprocess.Popen(
                [program, *args], stdin=subprocess.DEVNULL, start_new_session=True, **options
            )
        except OSError as error:
            raise ApiError("not_started", f"{program} could not be started: {error}") from None
        watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", WATCHDOG, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._stop = weakref.finalize(self, _stop, os.getpid(), self.process, watchdog)

    def stop(self) -> None:
        self._stop()


def _stop(owner: int, process: subprocess.Popen[bytes], watchdog: subprocess.Popen[bytes]) -> None:
    if os.getpid() != owner:
        return  # A fork of the owner is ending.
    with process, watchdog:
        process.terminate()
        watchdog.kill()
        try:
            process.wait(STOP_TIMEOUT)
        except subprocess.TimeoutExpired:
            process.kill()


class Server:
    """`stuntbox serve`, running. It always has an admin key, so that an agent cannot read the checks."""

    def __init__(self, args: Sequence[str], admin_key: str | None, cwd: Folder) -> None:
        self.admin_key = admin_key or secrets.token_hex(16)
        # Free ports, since other test processes start servers too.
        ours = {"STUNTBOX_ADMIN_KEY": self.admin_key, "STUNTBOX_PORT": "0", "STUNTBOX_SMTP_PORT": "0"}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._log.close)
        self._owner, self._was_stopped = os.getpid(), False
        options = {"cwd": cwd, "env": LOAN.without(os.environ) | ours, "stdout": subprocess.PIPE, "stderr": self._log}
        self._child = Child(["serve", *args], **options)
        output = self._child.process.stdout or ()
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=lambda: lines.put(next(iter(output), b"")), daemon=True).start()
        try:
            line = lines.get(timeout=START_TIMEOUT).decode(errors="replace")
        except queue.Empty:
            line = f"it said nothing for {START_TIMEOUT} s"
        if not line.startswith(GREETING):
            self.stop()
            raise ApiError("not_started", f"the stuntbox server did not start: {self._said() or line or self._end()}")
        self.url = line.removeprefix(GREETING).strip()

    def stop(self) -> None:
        self._was_stopped = self._was_stopped or self._child.process.poll() is None
        self._child.stop()

    def death(self, patience: float) -> str | None:
        """How it died, if it has within that many seconds. A fork of its owner cannot tell."""
        if self._was_stopped or os.getpid() != self._owner:
            return None
        try:
            self._child.process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        said = "\n".join(self._said().splitlines()[-LAST_LINES:])
        return f"the stuntbox server died ({self._end()}), and its sandboxes are lost" + (
            said and f". It said:\n{said}"
        )

    def _end(self) -> str:
        status = self._child.process.returncode
        return f"signal {-status}" if status < 0 else f"exit status {status}"

    def _said(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace").strip()
