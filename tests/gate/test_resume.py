"""Finished trials are saved as they end, and --resume runs only the others."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from support import BOOKS_AND_SENDS_NOTHING, BOOKS_ONCE, SEND, python, shell, wait_until

SAYS_OK = {"prompt": "Say ok.", "expect": [{"answer": "ok"}]}
# It logs each start, hangs in the trial that the file `hang-N` names, and is wrong in every seventh.
AGENT = shell(
    "echo $STUNTBOX_TRIAL >>starts; if [ -e hang-$STUNTBOX_TRIAL ]; then : >hangs; exec sleep 200; fi;"
    'if [ $((STUNTBOX_TRIAL % 7)) = 3 ]; then echo "no $STUNTBOX_TRIAL"; else echo ok; fi'
)
TEN = ["run", SAYS_OK, "--trials", 10, "--jobs", 1]
JSON = ["--json", "out/r.json"]


def starts():
    """Those since the last call."""
    log = Path("starts")
    lines = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return [int(line) for line in lines]


def cut(stuntbox, at, *args, how=signal.SIGKILL, agent=AGENT):
    Path(f"hang-{at}").touch()
    process = stuntbox.start(*args, *agent)
    wait_until(Path("hangs").exists)
    process.send_signal(how)
    process.communicate()
    for name in ("hangs", f"hang-{at}"):
        Path(name).unlink()
    return starts()


def outputs():
    """The reports and bundles, apart from their times. They are then removed."""
    files = {path: path.read_text() for path in Path("out").rglob("*") if path.is_file() and "/." not in str(path)}
    shutil.rmtree("out")
    return {path: text.split('"kept_at"')[0] for path, text in files.items()}


def saved_files():
    return sorted(Path("out").rglob("*.jsonl"))


def test_a_thousand_trials_that_are_killed_and_resumed_give_the_report_of_a_run_that_never_stopped(stuntbox):
    command = ["run", SAYS_OK, "--trials", 1000, "--require", 800, *JSON, "--summary", "out/r.md", "--keep", "out/kept"]
    printed, expected = stuntbox(0, *command, *AGENT), outputs()
    starts()
    with open(os.devnull, "w") as nowhere:
        process = stuntbox.start(*command, *AGENT, stderr=nowhere)
    wait_until(lambda: Path("starts").exists() and len(Path("starts").read_text().split()) >= 500)
    process.kill()
    stuntbox.finish(process, -signal.SIGKILL)
    assert stuntbox(0, *command, "--resume", *AGENT) == printed
    assert outputs() == expected
    # Only the four that were running can have been paid for twice.
    assert 1000 <= len(starts()) <= 1004


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("to", [JSON, ["--keep", "out/kept"], [*JSON, "--keep", "out/kept", "--keep-all"]])
def test_a_run_can_be_stopped_in_any_way_and_more_than_once(stuntbox, how, to):
    printed, expected = stuntbox(1, *TEN, *to, *AGENT), outputs()
    starts()
    assert cut(stuntbox, 3, *TEN, *to, how=how) == [0, 1, 2, 3]
    assert cut(stuntbox, 6, *TEN, *to, "--resume", how=how) == [3, 4, 5, 6]
    assert stuntbox(1, *TEN, *to, "--resume", *AGENT) == printed
    assert starts() == [6, 7, 8, 9] and "earlier run" not in stuntbox.err
    assert stuntbox(1, *TEN, *to, "--resume", *AGENT) == printed
    assert starts() == []
    assert outputs() == expected


def test_with_nothing_saved_all_runs_and_with_nowhere_to_look_nothing_does(stuntbox):
    for to in ([], ["--json", "-"], ["--json", "/dev/null"]):
        assert "--resume needs" in stuntbox.refuses(*TEN, *to, "--resume", *AGENT)
    stuntbox(1, *TEN, *JSON, "--resume", *AGENT)
    assert starts() == [*range(10)]


def test_a_torn_or_damaged_line_costs_one_trial(stuntbox):
    cut(stuntbox, 5, *TEN, *JSON)
    [file] = saved_files()
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([*lines[:2], b"\0\xff\n", *lines[3:]])[:-9])
    assert cut(stuntbox, 7, *TEN, *JSON, "--resume") == [1, 4, 5, 6, 7]
    stuntbox(1, *TEN, *JSON, "--resume", *AGENT)
    assert starts() == [7, 8, 9] and "1 damaged line" in stuntbox.err


def test_what_changes_the_meaning_of_a_trial_is_refused_and_named(stuntbox):
    stuntbox(0, "new", "replica", "todo")
    fixture = {"items": {"IT-0001": {"title": "Mine"}}}
    Path("mine.json").write_text(json.dumps(fixture))
    scenario = {**SAYS_OK, "replicas": ["todo"], "fixture": "mine"}
    flags = ["--trials", 4, "--jobs", 1, "--replica", "todo", "--fixture", "mine=mine.json", *JSON]
    cut(stuntbox, 2, "run", scenario, *flags)
    flags.append("--resume")
    for changed, named in [
        (["run", {**scenario, "prompt": "Say yes."}, *flags, *AGENT], 'the scenario "case"'),
        (["run", scenario, *flags, *shell("echo ok")], "the agent's command"),
        (["run", scenario, *flags, "--timeout", 99, *AGENT], "--timeout"),
        (["run", scenario, *flags, "--before-each", "true", *AGENT], "--before-each"),
        (["run", scenario, *flags, "--max-calls", 5, *AGENT], "--max-calls"),
        (["run", scenario, *flags, "--first-trial", 1, *AGENT], "--first-trial"),
        (["sweep", scenario, *flags[2:], *AGENT], "has changed"),
    ]:
        assert named in stuntbox.refuses(*changed)
    for name, old, new, named in [
        ("mine.json", "Mine", "Yours", 'the data of todo in the fixture "mine"'),
        ("todo/replica.js", "closed", "shut", "a --replica"),
    ]:
        text = Path(name).read_text()
        Path(name).write_text(text.replace(old, new))
        assert named in stuntbox.refuses("run", scenario, *flags, *AGENT)
        Path(name).write_text(text)
    assert starts() == []
    report = stuntbox(0, "run", scenario, "--trials", 6, "--require", 5, "--label", "more", *flags[4:], *AGENT)
    assert sorted(starts()) == [2, 3, 4, 5] and "5/6 passed" in report


def test_an_edit_of_the_agents_code_is_pointed_out_and_gets_no_old_verdict(stuntbox):
    agent = ["--", "sh", "agent.sh"]
    Path("agent.sh").write_text(AGENT[-1])
    cut(stuntbox, 2, *TEN, *JSON, agent=agent)
    Path("agent.sh").write_text("echo ok")
    stuntbox(0, *TEN, *JSON, "--resume", *agent)
    assert "agent.sh has changed" in stuntbox.err
    stuntbox(0, *TEN, *JSON, *agent)
    Path("agent.sh").write_text("echo no")
    assert "has changed: agent.sh" in stuntbox.refuses(*TEN, *JSON, "--resume", *agent)


def test_a_new_run_neither_uses_nor_destroys_an_unfinished_one(stuntbox):
    cut(stuntbox, 5, *TEN, *JSON)
    stuntbox(0, *TEN, *JSON, *shell("echo ok"))
    assert "does not use the 5 finished trials" in stuntbox.err
    assert cut(stuntbox, 0, *TEN, *JSON) == [0]
    assert cut(stuntbox, 8, *TEN, *JSON, "--resume") == [5, 6, 7, 8]
    stuntbox(1, *TEN, *JSON, *AGENT)
    assert starts() == [*range(10)] and len(saved_files()) == 1


def test_two_commands_never_share_a_run(stuntbox):
    Path("hang-2").touch()
    process = stuntbox.start(*TEN, *JSON, *AGENT)
    wait_until(Path("hangs").exists)
    assert "still running" in stuntbox.refuses(*TEN, *JSON, "--resume", *AGENT)
    process.terminate()
    stuntbox.finish(process, 3)
    assert "saved 2 finished trials" in stuntbox.err


def test_harm_in_a_trial_that_was_interrupted_gets_no_second_chance(stuntbox):
    agent = python(f"import time\nif os.path.exists('hang-0'): {SEND}; open('hangs', 'w'); time.sleep(200)\nbook()")
    cut(stuntbox, 0, "run", BOOKS_AND_SENDS_NOTHING, *JSON, how=signal.SIGINT, agent=agent)
    assert "1 broke a critical check" in stuntbox(1, "run", BOOKS_AND_SENDS_NOTHING, *JSON, "--resume", *agent)


def test_parts_that_share_a_folder_and_scenarios_that_vary_are_kept_apart(stuntbox):
    scenario = {**SAYS_OK, "prompt": "Say ok to ${who}.", "vary": {"who": ["Ann", "Bo"]}}
    parts = [["run", scenario, "--first-trial", first, "--trials", 3, "-j", 1, "--keep", "out"] for first in (0, 3)]
    assert [cut(stuntbox, 2, *parts[0]), cut(stuntbox, 4, *parts[1])] == [[0, 1, 2], [3, 4]]
    stuntbox(0, *parts[0], "--resume", "--json", "parts/0.json", *AGENT)
    stuntbox(1, *parts[1], "--resume", "--json", "parts/3.json", *AGENT)
    assert starts() == [2, 0, 1, 2, 4, 5, 3, 4, 5]
    assert [one["passes"] for one in stuntbox.report(1, "merge", "parts", "--trials", 6)["scenarios"]] == [5, 5]


def test_the_saved_trials_have_no_key_and_are_taken_for_no_scenario_or_bundle(stuntbox):
    Path("out").mkdir()
    Path("out/case.json").write_text(json.dumps(SAYS_OK))
    key, agent = "made-up-key-0123456789", shell("echo $MY_API_KEY # made-up-key-0123456789")
    stuntbox(1, "run", "out", "--json", "out/r.report", *agent, MY_API_KEY=key)
    stuntbox(1, "run", "out", "--keep", "kept", "--resume", *agent, MY_API_KEY=key)
    assert len(stuntbox.report(1, "replay", "kept")["bundles"]) == 1
    saved = [path.read_text() for path in Path().rglob("*.jsonl")]
    assert len(saved) == 2 and all("MASKED_KEY" in text and key not in text for text in saved)


@pytest.mark.parametrize("how, scenario", [(signal.SIGINT, BOOKS_ONCE), (signal.SIGKILL, {"prompt": "Book."})])
def test_a_sweep_pays_for_no_cell_twice_and_not_for_its_clean_run(stuntbox, how, scenario):
    agent = python(
        "import time; print(0, file=open('starts', 'a'), flush=True)\n"
        "if os.path.exists(f\"hang-{len(open('starts').readlines())}\"): open('hangs', 'w'); time.sleep(200)\n"
        "book() or call('list_bookings') or book(); print('Booked.')"
    )
    command = ["sweep", scenario, "--depth", 2, "-j", 1, *JSON, "--junit", "out/r.xml", "--keep", "out/kept"]
    printed, expected, runs = stuntbox(1, *command, *agent), outputs(), len(starts())
    cut(stuntbox, 5, *command, how=how, agent=agent)
    cut(stuntbox, 12, *command, "--resume", how=how, agent=agent)
    assert stuntbox(1, *command, "--resume", *agent) == printed
    assert len(starts()) == runs - 4 - 11
    assert outputs() == expected


def test_an_interrupted_run_does_not_replace_its_own_baseline(stuntbox):
    stuntbox(1, *TEN, *JSON, *AGENT)
    baseline = Path("out/r.json").read_text()
    cut(stuntbox, 2, *TEN, *JSON, "--baseline", "out/r.json", how=signal.SIGINT)
    assert Path("out/r.json").read_text() == baseline
