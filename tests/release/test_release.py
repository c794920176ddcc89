import json
import os
import re
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")


@pytest.fixture
def action(tmp_path, monkeypatch):
    """Runs the Action's steps as a runner would. Gives the exit status and the outputs."""
    monkeypatch.chdir(tmp_path)
    Path("scenarios").mkdir()
    Path("scenarios/a b.yaml").write_text("vary: {n: [1, 2, 3, 4, 5, 6, 7, 8]}\nexpect: [{answer: fine}]")
    Path("bin").mkdir()
    Path("bin/stuntbox").symlink_to(os.environ["STUNTBOX_BIN"])
    files = {"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary.md", "RUNNER_TEMP": "."}
    runner = {**os.environ, **files, "GITHUB_ACTION_PATH": str(ROOT), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    def run(**given):
        inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()} | given
        Path("output").write_text("")
        for step in ACTION["runs"]["steps"]:
            env = {name: inputs[re.search(r"inputs\.(\w+)", text)[1]] for name, text in step.get("env", {}).items()}
            if status := subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=runner | env).returncode:
                break
        return status, dict(line.split("=", 1) for line in Path("output").read_text().splitlines()).get("verdict")

    return run


def test_the_action_ends_as_the_run_does(action):
    assert action(agent="echo fine", args="--label 'a $(b)' --trials 2", scenarios="scenarios/a b.yaml\n") == (
        0,
        "pass",
    )
    assert json.loads(Path("stuntbox-reports/run.json").read_text())["label"] == "a $(b)"
    assert action(agent="echo wrong") == (1, "fail")
    assert action(agent="exit 75") == (3, "invalid")
    assert action(agent="echo fine", args="--tag none") == (2, None)


def test_the_action_fails_on_a_fall_that_the_gate_allows(action, capfd):
    options = {"args": "--require-rate 0", "baseline": "stuntbox-reports/run.json"}
    assert action(agent="echo fine", **options) == (0, "pass")
    assert "::warning" in capfd.readouterr().out
    assert action(agent="echo fine", **options) == (0, "pass")
    assert action(agent="echo wrong", **options) == (1, "fail")
    assert "is worse than" in Path("summary.md").read_text()
    assert action(agent="echo fine", baseline="summary.md") == (2, None)


def test_the_images_command_needs_a_key_and_serves_on_the_ports_that_it_exposes():
    lines = dict(line.split(" ", 1) for line in (ROOT / "Dockerfile").read_text().splitlines() if line)
    command, (http, smtp) = [os.environ["STUNTBOX_BIN"], *json.loads(lines["CMD"])], lines["EXPOSE"].split()
    assert subprocess.run(command, timeout=60).returncode == 2
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={"STUNTBOX_ADMIN_KEY": "key"}) as server:
        try:
            server.stdout.readline()
            request = Request(f"http://127.0.0.1:{http}/v1/sandboxes", b"{}", {"authorization": "Bearer key"})
            assert json.load(urlopen(request))["smtp"]["port"] == int(smtp)
        finally:
            server.terminate()


def test_the_release_files_have_the_projects_versions():
    cargo = dict(re.findall(r'^(version|rust-version) = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.M))
    assert json.loads((ROOT / "clients/typescript/package.json").read_text())["version"] == cargo["version"]
    assert f"FROM rust:{cargo['rust-version']}-" in (ROOT / "Dockerfile").read_text()
    assert f'rust-toolchain: "{cargo["rust-version"]}"' in (ROOT / ".github/workflows/release.yml").read_text()
