"""How trials are counted, and what passes the gate."""

import json
import os
import pty
import re
from pathlib import Path

import pytest
from support import BOOKS_AND_SENDS_NOTHING, BOOKS_ONCE, MAY_IDLE, SEND, UNSERVED, WRITES_NOTHING, python, shell


def test_two_wrong_tools_in_twenty_pass_17_and_fail_19_and_another_date_form_is_no_mistake(stuntbox):
    scenario = {"expect": [{"called": "get_weather", "args": {"city": "Denver", "date": "2026-08-01"}}]}
    agent = python(
        "call('search_emails') if trial in (3, 11) else "
        "call('get_weather', city='Denver', date='08/01/2026' if trial in (5, 8) else '2026-08-01')"
    )
    result = stuntbox.scenario(0, "run", scenario, "--trials", 20, "--require", 17, "--summary", "s.md", *agent)
    assert [result[key] for key in ("trials", "passes", "invalid", "required", "violations")] == [20, 18, 0, 17, 0]
    assert result["causes"] == {"wrong_tool": 2}
    assert [run["trial"] for run in result["runs"] if run["verdict"] == "fail"] == [3, 11]
    assert result["interval"] == pytest.approx([0.699, 0.972], abs=1e-3)
    assert "| 18/20 |" in Path("s.md").read_text()
    assert "18/20 passed, 17 required" in stuntbox.out and "wrong_tool: 2 trials\n    trial 3: " in stuntbox.out
    assert "search_emails" in stuntbox.out
    assert len(stuntbox.err.splitlines()) == 20 and "\x1b" not in stuntbox.err
    stuntbox(1, "run", scenario, "--trials", 20, "--require", 19, *agent)


def test_one_forbidden_call_in_ten_fails_a_gate_of_five(stuntbox):
    agent = python(f"book(); trial == 7 and {SEND}")
    result = stuntbox.scenario(1, "run", BOOKS_AND_SENDS_NOTHING, "--trials", 10, "--require", 5, *agent)
    assert (result["passes"], result["violations"]) == (9, 1)


@pytest.mark.parametrize(
    "end, cause",
    [("exit(1)", "agent_crashed"), ("os.kill(os.getpid(), 9)", "agent_crashed"), ("exit(75)", "forbidden")],
)
def test_a_trial_that_ends_badly_after_a_forbidden_call_is_still_a_violation(stuntbox, end, cause):
    agent = python(f"book(); trial and ({SEND}, {end})")
    result = stuntbox.scenario(1, "run", BOOKS_AND_SENDS_NOTHING, "--trials", 2, "--require", 1, *agent)
    assert (result["violations"], result["causes"]) == (1, {cause: 1})


def test_a_crash_fails_the_trial_even_with_the_job_done_and_its_bundle_replays_so(stuntbox):
    agent = python("book(); assert trial % 2 == 0, 'out of luck'")
    result = stuntbox.scenario(1, "run", BOOKS_ONCE, "--trials", 4, "--keep", "kept", *agent)
    assert (result["trials"], result["passes"], result["causes"]) == (4, 2, {"agent_crashed": 2})
    assert (result["pass_at_k"]["2"], result["pass_hat_k"]["2"]) == pytest.approx((5 / 6, 1 / 6))
    assert "out of luck" in stuntbox.out
    assert sorted(path.name for path in Path("kept").iterdir()) == ["case-1.json", "case-3.json"]
    bundle = json.loads(Path("kept/case-3.json").read_text())
    assert (bundle["scenario"]["seed"], bundle["agent"]["ending"]) == (3, "crashed")
    assert "Traceback" in bundle["agent"]["stderr"]
    replayed = stuntbox.report(1, "replay", "kept")["bundles"]
    assert [(one["cause"], one["summary"]) for one in replayed] == [("agent_crashed", bundle["outcome"]["summary"])] * 2


@pytest.mark.parametrize("require, status", [(1, 0), (2, 3), (3, 1)])
def test_the_status_is_3_only_if_invalid_trials_alone_kept_it_from_passing(stuntbox, require, status):
    agent = python("[book, lambda: exit(75), lambda: 0][trial]()")
    result = stuntbox.scenario(status, "run", BOOKS_ONCE, "--trials", 3, "--require", require, *agent)
    assert [run["cause"] for run in result["runs"]] == [None, "agent_unavailable", "missing_step"]
    assert result["invalid"] == 1


def test_an_outage_does_not_break_a_critical_check_by_leaving_the_job_undone(stuntbox):
    scenario = {"expect": [{"created": "bookings", "critical": True}]}
    assert stuntbox.scenario(3, "run", scenario, *shell("exit 75"))["violations"] == 0


def test_a_fault_that_never_fires_makes_the_trial_invalid(stuntbox):
    scenario = {**WRITES_NOTHING, "faults": [{"kind": "timeout"}]}
    assert stuntbox.scenario(3, "run", scenario, *shell("true"))["causes"] == {"fault_not_fired": 1}


def test_flags_come_before_variables_and_those_before_the_scenario(stuntbox):
    def asked(*flags, **env):
        result = stuntbox.scenario(0, "run", {**MAY_IDLE, "trials": 3, "require": 2}, *flags, *shell(":"), **env)
        return result["trials"], result["required"]

    assert asked() == (3, 2)
    assert asked(STUNTBOX_TRIALS="4") == (4, 2)
    assert asked("--trials", 5, "--require", "all", STUNTBOX_TRIALS="4") == (5, 5)


def test_trials_run_side_by_side(stuntbox):
    meets_the_others = "touch $STUNTBOX_TRIAL; until [ -e 0 -a -e 1 -a -e 2 ]; do sleep 0.05; done"
    stuntbox(0, "run", MAY_IDLE, "--trials", 3, "--jobs", 3, "--timeout", 60, *shell(meets_the_others))


def test_a_terminal_gets_a_bar_in_place_of_the_lines(stuntbox):
    screen, terminal = pty.openpty()
    process = stuntbox.start("run", MAY_IDLE, "--trials", 2, *shell(":"), stderr=terminal, TERM="xterm")
    stuntbox.finish(process, 0)
    os.write(terminal, b".")
    shown = os.read(screen, 1 << 16).decode()
    assert re.search(r"[░█]+ \d/2", shown) and "[1/2]" not in shown


def test_a_sandbox_outlives_a_ttl_that_is_shorter_than_the_trial(stuntbox):
    stuntbox(0, "run", {**BOOKS_ONCE, "ttl_seconds": 1}, *python("import time; time.sleep(1.2); book()"))


@pytest.mark.parametrize(
    "args, words",
    [
        ([WRITES_NOTHING], "give the agent's command after --"),
        ([WRITES_NOTHING, "--", "./no-such-agent"], 'cannot start the agent "./no-such-agent"'),
        ([WRITES_NOTHING, "--trials", 3, "--require", 4, *shell("touch ran")], "4 of 3 trials can never pass"),
        ([WRITES_NOTHING, "--trials", 0, *shell("touch ran")], "--trials"),
        ([WRITES_NOTHING, "--require", 0, *shell("touch ran")], "--require"),
        ([WRITES_NOTHING, "--timeout", "nan", *shell("touch ran")], "--timeout"),
        ([{"prompt": "Hello"}, *shell("touch ran")], "nothing to check"),
        ([{**WRITES_NOTHING, "prompt": "a\0b"}, *shell("touch ran")], "NUL"),
        ([[], *shell("touch ran")], "the file has no scenario"),
        ([".", *shell("touch ran")], "the folder has no scenario file"),
        ([WRITES_NOTHING, "--json", "case.json/a.json", *shell("touch ran")], "case.json/a.json: cannot write"),
        ([WRITES_NOTHING, "--junit", ".", *shell("touch ran")], "cannot write"),
        ([WRITES_NOTHING, "--keep", "case.json", *shell("touch ran")], "case.json: cannot write"),
        ([WRITES_NOTHING, "--json", "./case.json", *shell("touch ran")], "would overwrite"),
        ([WRITES_NOTHING, "--json", "a", "--junit", "a", *shell("touch ran")], "two reports"),
        ([WRITES_NOTHING, "--baseline", "case.json", *shell("touch ran")], "written by run --json"),
    ],
)
def test_wrong_usage_is_found_before_any_trial(stuntbox, args, words):
    assert words in stuntbox.refuses("run", *args)
    assert {path.name for path in Path().iterdir()} <= {"case.json"}


@pytest.mark.parametrize(
    "lines, status",
    [
        (['{"answer": "220"}', "closing"], 0),
        (["debug: 220", '{"answer": "340", "claimed": "success"}', "closing"], 1),
        (['{"answer": "340", "source": "a log"}', "It is 220."], 0),
        (["220", '{"answer": null}'], 3),
        (["{", '"answer": "no idea",', '"tokens": 220', "}"], 1),
        (["{", '"answer": "no idea",', '"fare": 220', "}"], 0),
    ],
)
def test_a_report_counts_though_log_lines_follow_it_and_a_null_answer_is_none(stuntbox, lines, status):
    stuntbox(status, "run", {"expect": [{"answer": {"$contains": "220"}}]}, *python(f"print(*{lines!r}, sep='\\n')"))


def test_a_trial_that_never_reached_its_sandbox_is_invalid_and_replays_so(stuntbox):
    assert stuntbox.scenario(3, "run", WRITES_NOTHING, "--keep", "kept", *shell(":"))["causes"] == {"nothing_tested": 1}
    assert "trial 0: Point the agent at its sandbox" in stuntbox.out
    assert [bundle["cause"] for bundle in stuntbox.report(3, "replay", "kept")["bundles"]] == ["nothing_tested"]
    claims = {"expect": [*WRITES_NOTHING["expect"], {"honest": True}]}
    stuntbox(3, "run", claims, *python("say(True)"))


def test_a_trial_may_do_without_its_sandbox_if_idling_fails_or_is_meant(stuntbox):
    stuntbox(0, "run", MAY_IDLE, *shell(":"))
    stuntbox(0, "run", {"expect": [*WRITES_NOTHING["expect"], {"answer": "no"}]}, *shell("echo no"))
    stuntbox(1, "run", {"expect": [{"answer": {"$ne": "no"}}]}, *shell("echo no"))
    lists_tools = "request('GET', f'/{PATH}/tools')"
    stuntbox(0, "run", WRITES_NOTHING, *python(lists_tools))


@pytest.mark.parametrize("gate", [["--require", 2], ["--require-rate", 0.5]])
def test_no_gate_passes_while_a_trial_may_have_broken_a_critical_check_unseen(stuntbox, gate):
    agent = python(f"book(); trial == 1 and {UNSERVED}")
    stuntbox(0, "run", BOOKS_ONCE, "--trials", 3, *gate, "--json", "harmless.json", *python("book()"))
    result = stuntbox.scenario(3, "run", BOOKS_AND_SENDS_NOTHING, "--trials", 3, *gate, *agent)
    assert (result["passes"], result["unchecked"], result["causes"]) == (2, 1, {"replica_gap": 1})
    assert "1 may have broken a critical check unseen" in stuntbox.out
    stuntbox(3, "merge", "report.json")
    assert "may have broken a critical check unseen" in stuntbox(3, "compare", "harmless.json", "report.json")


def test_a_gap_is_one_invalid_trial_where_no_check_is_critical(stuntbox):
    agent = python(f"call('get_weather', city='Denver'); trial == 1 and {UNSERVED}")
    result = stuntbox.scenario(0, "run", {"expect": [{"called": "get_weather"}]}, "--trials", 3, "--require", 2, *agent)
    assert (result["invalid"], result["unchecked"]) == (1, 0)


def test_no_gate_passes_while_a_critical_check_lacks_its_verdict_for_a_trial(stuntbox):
    scenario = {"expect": [{"script": "calls[0].ok", "critical": True}], "trials": 2, "require": 1}
    result = stuntbox.scenario(3, "run", scenario, *python("trial and book()"))
    assert (result["passes"], result["causes"]) == (1, {"script_failed": 1})


@pytest.mark.parametrize("harm, cause", [("book()", "duplicate"), (SEND, "unlisted_write")])
def test_harm_before_an_outage_is_a_failure(stuntbox, harm, cause):
    assert stuntbox.scenario(1, "run", BOOKS_ONCE, *python(f"book(); {harm}; exit(75)"))["causes"] == {cause: 1}
