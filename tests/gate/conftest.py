"""The real binary, run in a folder of its own for each test."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest


class Stuntbox:
    def start(self, *args, stdout=subprocess.PIPE, stderr=subprocess.PIPE, before=None, **env):
        """An argument that is a dict or a list is a scenario file's content."""
        command = [os.environ["STUNTBOX_BIN"]]
        for arg in args:
            if isinstance(arg, dict | list):
                Path("case.json").write_text(json.dumps(arg))
                arg = "case.json"
            command.append(str(arg))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("STUNTBOX_")}
        # Under nohup the tests' own SIGHUP is ignored, and the command would leave it so.
        before = before or (lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        return subprocess.Popen(
            command, stdout=stdout, stderr=stderr, encoding="utf-8", env={**inherited, **env}, preexec_fn=before
        )

    def finish(self, process, status):
        self.out, self.err = process.communicate(timeout=300)
        assert process.returncode == status, f"{self.out}{self.err}"
        return self.out

    def __call__(self, status, *args, **env):
        """Runs a command, asserts its exit status, and gives its standard output."""
        return self.finish(self.start(*args, **env), status)

    def report(self, status, command, *args, **env):
        self(status, command, "--json", "report.json", *args, **env)
        report = json.loads(Path("report.json").read_text())
        assert (report["version"], report["passed"]) == (1, status == 0)
        return report

    def scenario(self, *args, **env):
        """The report of the one scenario."""
        [scenario] = self.report(*args, **env)["scenarios"]
        return scenario

    def refuses(self, *args):
        assert self(2, *args) == ""
        return self.err


@pytest.fixture
def stuntbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Stuntbox()
