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
FLAGS = ["--json", "--junit", "--summary", "--html"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc or /dev/full")


def fill_the_disk(room=100):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("flag", ["--json", "--junit", "--summary", "--html", "--keep"])
def test_a_write_that_fails_is_status_2_and_leaves_the_old_file(stuntbox, flag):
    stuntbox(1, "run", SAYS_OK, flag, "out", *WRONG)
    old = files()
    # The seal's own files are the first that find no room.
    for seal in ([], ["--no-intercept"]):
        stuntbox(2, "run", SAYS_OK, "--trials", 2, flag, "out", *seal, *WRONG, before=fill_the_disk)
        assert "cannot write there" in stuntbox.err
        assert files() == old


def test_a_disk_that_fills_up_during_a_run_keeps_the_old_report_and_the_trials_so_far(stuntbox):
    stuntbox(1, "run", SAYS_OK, "--json", "out", *WRONG)
    old, command = Path("out").read_text(), ["run", SAYS_OK, "--trials", 40, "--json", "out", "--no-intercept"]
    stuntbox(2, *command, *WRONG, before=lambda: fill_the_disk(5000))
    assert "cannot write there" in stuntbox.err and Path("out").read_text() == old
    assert "0/40 passed" in stuntbox(1, *command, "--resume", *WRONG)
    assert "resuming" in stuntbox.err and "damaged" not in stuntbox.err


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


@pytest.mark.parametrize("flag", FLAGS)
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


@pytest.mark.parametrize("flag", FLAGS)
def test_a_report_replaces_neither_another_kind_nor_what_only_looks_like_one(stuntbox, flag):
    stuntbox(1, "run", SAYS_OK, *(word for one in FLAGS for word in (one, one[2:])), *WRONG)
    alike = {
        "notes.md": "## PASSWORDS\n",
        "pytest.xml": '<?xml version="1.0"?><testsuites name="pytest tests"/>',
        "state.json": '{"version": 3, "passed": true}',
    }
    for name, text in alike.items():
        Path(name).write_text(text)
    old = files()
    for name in [*alike, *(one[2:] for one in FLAGS if one != flag)]:
        assert "is no report" in stuntbox.refuses("run", SAYS_OK, flag, name, *shell("touch ran"))
    assert "both a report and the folder" in stuntbox.refuses("run", SAYS_OK, flag, "new", "--keep", "new", *WRONG)
    assert files() == old


@pytest.mark.parametrize("command", ["run", "sweep", "lint", "audit", "replay", "merge", "compare"])
def test_json_that_is_taken_for_a_switch_replaces_nothing(stuntbox, command):
    inputs = ["0.json", "1.json", "2.json"]
    for number, name in enumerate(inputs):
        if command in ("merge", "compare"):
            stuntbox(1, "run", SAYS_OK, "--first-trial", number, "--json", name, *WRONG)
        else:
            Path(name).write_text(json.dumps({"scenario": SAYS_OK, "steps": []} if command == "replay" else SAYS_OK))
    old = files()
    agent = shell("touch ran") if command in ("run", "sweep") else []
    stuntbox.refuses(command, "--json", *inputs[:2] if command == "compare" else inputs, *agent)
    assert files() == old


def test_a_summary_keeps_within_a_mebibyte_and_leaves_out_what_passed_first(stuntbox):
    report = stuntbox.report(1, "run", SAYS_OK, *WRONG)
    [failed], [passed] = report["scenarios"], stuntbox.report(0, "run", SAYS_OK, *shell("echo ok"))["scenarios"]
    many = [{**passed, "name": f"{number} {'é' * 500}"} for number in range(1200)]
    Path("big.json").write_text(json.dumps({**report, "scenarios": [*many, {**failed, "name": "the last"}]}))
    stuntbox(1, "merge", "big.json", "--summary", "alone.md")
    for _ in range(3):
        stuntbox(1, "merge", "big.json", "--summary", "./step.md", GITHUB_STEP_SUMMARY="step.md")
    for name in ("alone.md", "step.md"):
        text = Path(name).read_text()
        assert 1 << 19 < Path(name).stat().st_size <= 1 << 20
        assert "### the last: 0/1 passed" in text and "scenarios (0 did not pass)" in text
    assert Path("step.md").read_text().count("## FAIL") == 3


@pytest.mark.parametrize("command", ["sweep", "compare"])
def test_a_summary_is_cut_to_the_room_that_the_step_has_left(stuntbox, command):
    scenarios = [{**SAYS_OK, "name": f"{number} {'long ' * 30}"} for number in range(20)]
    stuntbox(0, "run", scenarios, "--json", "old.json", *shell("echo ok"))
    stuntbox(1, "run", scenarios, "--json", "new.json", *WRONG)
    args = [command, "--summary", "step.md", *([scenarios, *WRONG] if command == "sweep" else ["old.json", "new.json"])]
    for room, says in [(2500, "Left out"), (10, "")]:
        Path("step.md").write_text("x" * ((1 << 20) - room))
        stuntbox(1, *args, GITHUB_STEP_SUMMARY="step.md")
        assert Path("step.md").stat().st_size <= 1 << 20 and says in Path("step.md").read_text()
    assert "the summary is left out" in stuntbox.err


@pytest.mark.parametrize("command", [["init"], ["init", "--python"], ["new", "replica"]])
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_start_that_fails_part_way_does_not_block_the_next(stuntbox, command, is_killed):
    stuntbox(0, *command, "a/shop")
    whole = files()
    shutil.rmtree("a")
    most = max(map(len, whole.values())) - 1

    def no_room_for_the_largest():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    stuntbox(-signal.SIGXFSZ if is_killed else 2, *command, "a/shop", before=no_room_for_the_largest)
    assert is_killed or not Path("a").exists()
    stuntbox(0, *command, "a/shop")
    assert files().items() >= whole.items()
