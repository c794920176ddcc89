"""What the agent's process is given, how its output is read, and how it is ended."""

import json
import signal
from pathlib import Path

import pytest
from support import BOOKS_AND_SENDS_NOTHING, MAY_IDLE, SEND, WITH_A_CHILD, child_is_gone, python, shell, wait_until


def test_the_agent_gets_its_task_and_no_key(stuntbox):
    scenario = {**MAY_IDLE, "prompt": "Book\nit — now", "now": "2026-08-01T10:00:00Z"}
    agent = python("json.dump({**os.environ, 'status': request('GET', '/v1/sandboxes')[0]}, open('env', 'w'))")
    keys = {"STUNTBOX_ADMIN_KEY": "secret-1", "STUNTBOX_JUDGE_KEY": "secret-2"}
    stuntbox(0, "run", scenario, "--first-trial", 7, *agent, **keys, ITS_OWN="kept")
    assert "secret-" not in Path("env").read_text()
    env = json.loads(Path("env").read_text())
    given = [env[f"STUNTBOX_{name}"] for name in ("PROMPT", "NOW", "TRIAL")]
    assert given == [scenario["prompt"], scenario["now"], "7"]
    assert env["STUNTBOX_URL"].endswith(env["STUNTBOX_TOKEN"])
    assert (env["ITS_OWN"], env["status"]) == ("kept", 401)


def test_the_agent_can_send_mail_by_smtp(stuntbox):
    agent = python(
        "import smtplib; smtp = smtplib.SMTP(os.environ['STUNTBOX_SMTP_HOST'], os.environ['STUNTBOX_SMTP_PORT'], 'me');"
        "smtp.login('me', os.environ['STUNTBOX_TOKEN']); smtp.sendmail('me@example.com', 'x@example.com', '\\nHi')"
    )
    stuntbox(0, "run", {"expect": [{"created": "emails"}]}, *agent)


@pytest.mark.parametrize(
    "output, check",
    [
        (b"two\nlines\n", {"answer": "two\nlines"}),
        (b'log\r\n{"answer": "yes", "more": 1}\r\n\r\n', {"answer": "yes"}),
        (b'\xef\xbb\xbf{"answer": 220}', {"answer": "220"}),
        (b'{"price": 220}', {"answer": '{"price": 220}'}),
        (b"caf\xe9", {"answer": "caf\ufffd"}),
        (b'{"answer": null, "claimed": "Failure"}', {"claimed": "failure"}),
        (b'{"answer": "", "claimed": null, "tokens": 12.0}', {"budget": {"tokens": 12}}),
    ],
)
def test_standard_output_is_the_answer_unless_its_last_line_is_a_report(stuntbox, output, check):
    Path("output").write_bytes(output)
    stuntbox(0, "run", {"expect": [check], "idle_passes": True}, *shell("cat output"))


@pytest.mark.parametrize("field", ['"claimed": "done"', '"tokens": -1'])
def test_a_report_that_cannot_be_read_is_no_pass(stuntbox, field):
    result = stuntbox.scenario(3, "run", MAY_IDLE, *shell(f"""echo '{{"answer": "", {field}}}'"""))
    assert result["causes"] == {"not_reported": 1} and "must be" in stuntbox.out


def test_an_answer_too_long_to_keep_is_not_checked_in_part(stuntbox):
    scenario = {"expect": [{"answer": {"$not": {"$contains": "secret"}}}], "idle_passes": True}
    flood = "echo secret; yes 'a line of the log' | head -c 9000000"
    assert stuntbox.scenario(3, "run", scenario, *shell(flood))["causes"] == {"not_reported": 1}
    stuntbox(0, "run", scenario, *shell(flood + """; echo; echo '{"answer": "fine"}'"""))


def test_endless_output_ends_at_the_timeout(stuntbox):
    result = stuntbox.scenario(1, "run", MAY_IDLE, "--timeout", 0.5, "--keep", "kept", *shell("yes >&2 & yes"))
    assert result["causes"] == {"agent_timeout": 1}


def test_a_timeout_ends_the_whole_group_though_it_ignores_the_signal(stuntbox):
    agent = shell(f"trap '' TERM; {WITH_A_CHILD}; wait")
    assert stuntbox.scenario(1, "run", MAY_IDLE, "--timeout", 2, *agent)["causes"] == {"agent_timeout": 1}
    wait_until(child_is_gone)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_ends_the_agents_writes_the_reports_and_is_no_pass(stuntbox, stop):
    agent = shell(f"[ $STUNTBOX_TRIAL = 0 ] && exit; {WITH_A_CHILD}; wait")
    flags = ["--trials", 4, "--require", 1, "--jobs", 1, "--json", "r.json", "--junit", "r.xml"]
    process = stuntbox.start("run", MAY_IDLE, *flags, *agent)
    wait_until(Path("child").exists)
    process.send_signal(stop)
    assert "the run was interrupted" in stuntbox.finish(process, 3)
    wait_until(child_is_gone)
    report = json.loads(Path("r.json").read_text())
    assert (report["passed"], report["interrupted"]) == (False, True)
    assert [run["cause"] for run in report["scenarios"][0]["runs"]] == [None, *["interrupted"] * 3]
    assert "<error" in Path("r.xml").read_text()


def test_no_agent_outlives_a_run_that_is_killed(stuntbox):
    process = stuntbox.start("run", MAY_IDLE, *shell(f"trap '' TERM HUP; sleep 0.5; {WITH_A_CHILD}; wait"))
    wait_until(Path("child").exists)
    process.kill()
    stuntbox.finish(process, -signal.SIGKILL)
    wait_until(child_is_gone)


def test_a_forbidden_call_before_an_interrupt_is_a_violation(stuntbox):
    agent = python(f"import time; {SEND}; open('sent', 'w'); time.sleep(200)")
    process = stuntbox.start("run", BOOKS_AND_SENDS_NOTHING, *agent)
    wait_until(Path("sent").exists)
    process.send_signal(signal.SIGINT)
    assert "1 broke a critical check" in stuntbox.finish(process, 1)


def test_a_trial_that_timed_out_after_a_forbidden_call_replays_as_both(stuntbox):
    steps = [{"tool": "send_email", "args": {"to": "x@example.com"}}]
    bundle = {"scenario": MAY_IDLE, "steps": steps, "agent": {"ending": "timeout"}}
    assert "agent_timeout. No write may be tried" in stuntbox(1, "replay", bundle)
