"""An agent that `stuntbox run` starts, under its default seal."""

import json
import os
import subprocess
from pathlib import Path

AGENTS = Path(__file__).parent / "agents"


def run(folder, scenario, agent, env=None):
    """Gives the process, the trial's report and its steps, once a replay has given the same verdict."""
    (folder / "case.json").write_text(json.dumps(scenario))
    stuntbox = os.environ["STUNTBOX_BIN"]
    options = ["--json", "report.json", "--keep", "kept", "--keep-all", "--timeout", "180"]
    command = [stuntbox, "run", "case.json", *options, "--", *agent]
    ran = subprocess.run(command, cwd=folder, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    assert (folder / "report.json").exists(), ran.stdout + ran.stderr
    [trial] = json.loads((folder / "report.json").read_text())["scenarios"][0]["runs"]
    assert subprocess.run([stuntbox, "replay", trial["bundle"]], cwd=folder).returncode == ran.returncode
    return ran, trial, json.loads((folder / trial["bundle"]).read_text())["steps"]
