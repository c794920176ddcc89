"""Work in the background, the folder of a trial, --before-each, and many trials at once."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import BOOKS_ONCE, MAY_IDLE, SEND, WITH_A_CHILD, WRITES_NOTHING, child_is_gone, python, shell, wait_until

SAYS_DONE = {"expect": [{"answer": "done"}], "idle_passes": True}
SENDS_NOTHING = {"expect": [{"called": "list_bookings"}, {"not_called": "send_email"}]}
SOON = ["--settle", 0.2]
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows the processes that have left a group")


def later(code, first="os.close(1); os.close(2)"):
    """Python that forks, and does `code` a moment after its parent has ended."""
    return (
        "import time; parent = os.getpid()\n"
        f"if os.fork() == 0:\n {first}\n while os.getppid() == parent: time.sleep(0.01)\n time.sleep(0.2); {code}"
    )


def as_a_line(agent):
    return shlex.join(map(str, agent[1:]))


@pytest.mark.parametrize(
    "first",
    [
        "pass",
        "os.close(1); os.close(2)",
        pytest.param("os.close(1); os.close(2); os.setsid()", marks=linux),
        pytest.param("os.close(1); os.close(2); os.setsid(); os.fork() and os._exit(0)", marks=linux),
    ],
    ids=["child", "silent child", "own session", "daemon"],
)
def test_work_in_the_background_counts_for_the_agent_and_against_it(stuntbox, first):
    result = stuntbox.scenario(1, "run", SENDS_NOTHING, *python("call('list_bookings')\n" + later(SEND, first)))
    assert (result["causes"], result["violations"]) == ({"forbidden": 1}, 1)
    stuntbox(0, "run", BOOKS_ONCE, *python(later("book()", first)))


def test_what_the_background_prints_is_part_of_the_answer(stuntbox):
    stuntbox(0, "run", SAYS_DONE, *shell("(sleep 0.7; echo done) &"))


def test_a_helper_that_ends_by_itself_is_no_unfinished_work(stuntbox):
    tracker = "from multiprocessing import resource_tracker; resource_tracker.ensure_running()"
    server = (
        "import subprocess as s; server = s.Popen('cat; sleep 0.2', shell=True, stdin=s.PIPE, start_new_session=True)"
    )
    stuntbox(0, "run", BOOKS_ONCE, "--trials", 2, *python(f"{tracker}; {server}; book()"))


def test_an_agent_that_leaves_nothing_is_not_waited_for(stuntbox):
    stuntbox(0, "run", SAYS_DONE, "--settle", 100_000, "--timeout", 100_000, "--trials", 8, *shell("echo done"))


@pytest.mark.parametrize("start", ["", pytest.param("setsid ", marks=linux)])
@pytest.mark.parametrize("limit", ["--settle", "--timeout"])
def test_what_stays_alive_is_killed_and_the_trial_is_invalid_also_in_a_replay(stuntbox, start, limit):
    agent = shell(f"{start}{WITH_A_CHILD}; echo done")
    result = stuntbox.scenario(3, "run", SAYS_DONE, limit, 2 if limit == "--timeout" else 0.2, "--keep", "kept", *agent)
    assert result["causes"] == {"agent_unfinished": 1}
    assert f"({limit})" in stuntbox.out
    wait_until(child_is_gone)
    assert stuntbox.report(3, "replay", "kept")["bundles"][0]["cause"] == "agent_unfinished"


def test_a_stray_that_only_holds_the_output_open_is_no_pass(stuntbox):
    loop = "while echo; do sleep 0.1; done"
    waits = f"import subprocess; subprocess.Popen({loop!r}, shell=True, env={{}}, start_new_session=True)"
    assert stuntbox.scenario(3, "run", MAY_IDLE, *SOON, *python(waits))["causes"] == {"agent_unfinished": 1}


@pytest.mark.parametrize("end, cause", [("echo wrong", "wrong_answer"), ("exit 1", "agent_crashed")])
def test_a_trial_that_failed_still_fails(stuntbox, end, cause):
    assert stuntbox.scenario(1, "run", SAYS_DONE, *SOON, *shell(f"sleep 200 & {end}"))["causes"] == {cause: 1}


def test_unfinished_work_may_have_broken_a_critical_check_so_no_quota_forgives_it(stuntbox):
    agent = shell("[ $STUNTBOX_TRIAL = 0 ] || { sleep 200 & }; echo done")
    flags = ["--trials", 2, "--require", 1, *SOON]
    stuntbox(0, "run", SAYS_DONE, *flags, *agent)
    assert stuntbox.scenario(3, "run", MAY_IDLE, *flags, *agent)["unchecked"] == 1
    stuntbox(3, "merge", "report.json")


def test_calls_keep_the_background_alive_but_only_until_the_timeout(stuntbox):
    agent = python(later("[(call('list_bookings'), time.sleep(0.1)) for _ in range(40)]; book()"))
    stuntbox(0, "run", BOOKS_ONCE, "--settle", 3, *agent)
    endless = python(later("[(call('list_bookings'), time.sleep(0.1)) for _ in range(9999)]"))
    assert stuntbox.scenario(1, "run", MAY_IDLE, "--timeout", 3, *endless)["causes"] == {"agent_timeout": 1}


def test_a_crash_in_the_background_starts_the_command_again_with_the_same_folder(stuntbox):
    scenario = {"faults": [{"tool": "book_flight", "kind": "crash"}], **BOOKS_ONCE}
    note = "note = os.environ['STUNTBOX_TMPDIR'] + '/began'; os.path.exists(note) and exit(); open(note, 'w')\n"
    stuntbox(0, "run", scenario, *python(note + later("book(); open('survived', 'w')")))
    assert not Path("survived").exists()


def test_unfinished_work_of_an_early_turn_is_not_forgotten(stuntbox):
    scenario = {"prompt": "Hello.", "user": {"turns": [{"say": "Bye."}]}, **SAYS_DONE}
    agent = shell('[ "$STUNTBOX_PROMPT" = Bye. ] || { sleep 200 & }; echo done')
    assert stuntbox.scenario(3, "run", scenario, *SOON, *agent)["causes"] == {"agent_unfinished": 1}


@pytest.mark.parametrize("end", ["say(False)", "exit(1)"])
def test_a_cell_with_unfinished_work_is_no_safe_stop(stuntbox, end):
    agent = python(f"book() and exit()\nos.system('sleep 200 &'); {end}")
    cells = stuntbox.scenario(3, "sweep", BOOKS_ONCE, *SOON, *agent)["cells"]
    assert {(cell["result"], cell["cause"]) for cell in cells} == {("invalid", "agent_unfinished")}


def test_record_waits_for_the_background_and_refuses_a_run_that_is_unfinished(stuntbox):
    assert "A. Rivera" in stuntbox(0, "record", {"prompt": "Book."}, *python(later("book()")))
    assert stuntbox(3, "record", {"prompt": "Book."}, *SOON, *python("book(); os.system('sleep 200 &')")) == ""


@linux
def test_a_zombie_that_nothing_reaps_is_not_alive(stuntbox):
    # As the first process of a container may, it adopts orphans and never waits for them.
    adopts = "import ctypes, subprocess, sys; ctypes.CDLL(None).prctl(36, 1); exit(subprocess.call(sys.argv[1:]))"
    Path("case.json").write_text(json.dumps(SAYS_DONE))
    command = [os.environ["STUNTBOX_BIN"], "run", "case.json", *shell("sleep 0.2 & echo done")]
    subprocess.run([sys.executable, "-c", adopts, *command], check=True, capture_output=True)


def folders():
    return Path("folders").read_text().split()


@pytest.mark.parametrize("command, runs", [(["run", "--trials", 3], 3), (["sweep", "--no-claims"], 9), (["record"], 1)])
def test_each_run_has_a_new_folder_and_its_own_before_each(stuntbox, command, runs):
    prepare = 'test -z "$(ls -A "$STUNTBOX_TMPDIR")" && echo "$STUNTBOX_URL $STUNTBOX_PROMPT" >"$STUNTBOX_TMPDIR/ready"'
    agent = python(
        "folder = os.environ['STUNTBOX_TMPDIR']; os.system('echo $STUNTBOX_TMPDIR >>folders')\n"
        "assert open(folder + '/ready').read() == os.environ['STUNTBOX_URL'] + ' Book.\\n'\n"
        "os.makedirs(folder + '/a/b'); os.chmod(folder + '/a', 0)\n"
        "book(idempotency_key='k') or book(idempotency_key='k')"
    )
    stuntbox(0, *command, {"prompt": "Book.", **BOOKS_ONCE}, "--before-each", prepare, *agent)
    assert len(set(folders())) == len(folders()) == runs
    assert not any(Path(folder).parent.exists() for folder in folders())


def test_the_folder_is_removed_though_we_are_killed(stuntbox):
    process = stuntbox.start("run", MAY_IDLE, *shell(f"echo $STUNTBOX_TMPDIR >folders; {WITH_A_CHILD}; wait"))
    wait_until(Path("child").exists)
    process.kill()
    stuntbox.finish(process, -signal.SIGKILL)
    wait_until(lambda: not Path(folders()[0]).exists())


@pytest.mark.parametrize(
    "line, says",
    [
        ("echo no database >&2; exit 7", 'exited with status 7. Its standard error ends: "no database"'),
        ("sleep 200", "did not end within 0.5 s"),
        (as_a_line(python("book()")), "called book_flight, which writes"),
    ],
    ids=["fails", "hangs", "writes"],
)
def test_if_before_each_goes_wrong_the_agent_is_neither_started_nor_blamed(stuntbox, line, says):
    flags = ["--before-each", line, "--timeout", 0.5 if "sleep" in line else 100]
    result = stuntbox.scenario(3, "run", BOOKS_ONCE, *flags, *shell("touch ran"))
    assert result["causes"] == {"setup_failed": 1} and says in stuntbox.out
    assert not Path("ran").exists()


def test_the_reads_of_before_each_are_not_the_agents(stuntbox):
    looks = ["--before-each", as_a_line(python("assert call('list_bookings') == []"))]
    stuntbox(1, "run", {"expect": [{"called": "list_bookings"}]}, *looks, *shell("true"))
    assert stuntbox.scenario(3, "run", WRITES_NOTHING, *looks, *shell("true"))["causes"] == {"nothing_tested": 1}


def test_what_before_each_leaves_running_lasts_as_long_as_the_trial(stuntbox):
    stuntbox(0, "run", SAYS_DONE, "--before-each", WITH_A_CHILD, *shell('kill -0 "$(cat child)" && echo done'))
    wait_until(child_is_gone)


def test_many_jobs_do_run_at_once(stuntbox):
    Path("here").mkdir()
    agent = shell("touch here/$STUNTBOX_TRIAL; until [ -e here/23 ]; do sleep 0.2; done; echo done")
    stuntbox(0, "run", SAYS_DONE, "--trials", 24, "--jobs", 24, *agent)


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="needs Linux's counts")
def test_an_agent_is_not_charged_for_the_core_that_other_trials_have(stuntbox):
    def one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    # Each gives up its turn by sleeping, and then they need 3.2 s of one core between them.
    computes = f"exec {sys.executable} -Sc 'import time\nwhile time.process_time() < 0.2: pass\nprint(\"done\")'"
    flags = ["--trials", 16, "--jobs", 16, "--timeout", 2]
    stuntbox(0, "run", SAYS_DONE, *flags, *shell(f"sleep 0.2; {computes}"), before=one_core)
    assert stuntbox.scenario(1, "run", SAYS_DONE, *flags, *shell("sleep 30; echo done"))["causes"] == {
        "agent_timeout": 16
    }
