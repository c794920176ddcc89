"""Full disks, folders that are used again, and what an agent or a job summary must not get at."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import shell

SAYS_OK = {"prompt": "Say ok.", "expect": [{"answer": "ok"}]}
WRONG = shell("echo no")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc or /dev/full")


def fill_the_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("flag", ["--json", "--junit", "--summary", "--html", "--keep"])
def test_a_write_that_fails_is_status_2_and_leaves_the_old_file(stuntbox, flag):
    stuntbox(1, "run", SAYS_OK, flag, "out", *WRONG)
    old = files()
    stuntbox(2, "run", SAYS_OK, "--trials", 2, flag, "out", *WRONG, before=fill_the_disk)
    assert "cannot write there" in stuntbox.err
    assert files() == old


def test_a_report_keeps_its_link_and_its_permissions(stuntbox):
    Path("real.json").touch(0o640)
    Path("link.json").symlink_to("real.json")
    stuntbox(1, "run", SAYS_OK, "--json", "link.json", *WRONG)
    assert Path("link.json").is_symlink()
    assert Path("real.json").stat().st_mode & 0o777 == 0o640
    assert json.loads(Path("real.json").read_text())["passed"] is False


@linux
@pytest.mark.parametrize("command", [["record"], ["run"], ["run", "--json", "-"]])
def test_results_that_cannot_be_printed_are_status_2(stuntbox, command):
    with open("/dev/full", "w") as full:
        stuntbox(2, *command, SAYS_OK, *shell("echo ok"), stdout=full)
    assert "cannot write to standard output" in stuntbox.err


def test_a_labelled_bundle_is_never_overwritten_and_leftovers_are_named(stuntbox):
    stuntbox(1, "run", SAYS_OK, "--trials", 3, "--keep", "kept", *WRONG)
    assert "earlier run" not in stuntbox.err
    first = Path("kept/case-0.json")
    labelled = json.dumps({**json.loads(first.read_text()), "label": {"verdict": "pass", "note": "Close enough"}})
    first.write_text(labelled)
    result = stuntbox.scenario(1, "run", SAYS_OK, "--trials", 2, "--keep", "kept", *WRONG)
    assert first.read_text() == labelled
    assert [run["bundle"] for run in result["runs"]] == ["kept/case-0.2.json", "kept/case-1.json"]
    assert "kept also holds 2 bundles from an earlier run: case-0.json and case-2.json" in stuntbox.err


def test_the_bundle_that_a_report_names_stays_its_own_run(stuntbox):
    agents = [shell("echo no"), shell("echo never")]
    reports = [stuntbox.scenario(1, "run", SAYS_OK, "--keep", "kept", *agent) for agent in agents]
    answers = [json.loads(Path(report["runs"][0]["bundle"]).read_text())["answer"] for report in reports]
    assert answers == ["no", "never"]


@pytest.mark.parametrize("flag", ["--json", "--junit", "--summary", "--html"])
def test_a_report_replaces_only_a_report(stuntbox, flag):
    for _ in range(2):
        stuntbox(1, "run", SAYS_OK, flag, "report", "--keep", "kept", *WRONG)
    Path("scenario.json").write_text(json.dumps({"version": 1, **SAYS_OK}))
    Path("README.md").write_text("## Usage\n")
    for name in ("scenario.json", "README.md", "kept/case-0.json"):
        old = Path(name).read_bytes()
        assert "is no report" in stuntbox.refuses("run", SAYS_OK, flag, name, *shell("touch ran"))
        assert Path(name).read_bytes() == old
    assert not Path("ran").exists()


def test_a_job_summary_mentions_nobody(stuntbox):
    stuntbox(1, "run", SAYS_OK, "--summary", "out.md", *shell("echo ask @octocat or a@example.com"))
    assert "ask @&#8203;octocat or a@example.com" in Path("out.md").read_text()


@linux
def test_an_agent_cannot_read_our_keys_from_proc():
    # Root may read any process, and nobody else may enter pytest's own folders.
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        Path(folder, "case.json").write_text(json.dumps(SAYS_OK))
        agent = shell("cat /proc/$$/environ /proc/$PPID/environ >seen; echo ok")
        command = [shutil.copy(os.environ["STUNTBOX_BIN"], folder), "run", "case.json", *agent]
        env = {"PATH": "/usr/bin:/bin", "STUNTBOX_JUDGE_KEY": "made-up-key"}
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, **nobody)
        seen = Path(folder, "seen").read_text()
    assert "STUNTBOX_URL" in seen
    assert "made-up-key" not in seen
