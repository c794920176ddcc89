import json
import os
import subprocess
from pathlib import Path

import pytest


class Stuntbox:
    def __call__(self, status, *args):
        ran = subprocess.run([os.environ["STUNTBOX_BIN"], *map(str, args)], capture_output=True, text=True)
        assert ran.returncode == status, ran.stdout + ran.stderr
        self.err = ran.stderr
        return ran.stdout

    def scenario_from(self, file):
        """What `record --from` makes of a file. It is left in recorded.json."""
        Path("empty.json").write_text("{}")
        Path("recorded.json").write_text(self(0, "record", "empty.json", "--from", file))
        return json.loads(Path("recorded.json").read_text())


@pytest.fixture
def stuntbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Stuntbox()
