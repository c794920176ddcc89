import os
import signal
from pathlib import Path

import pytest
from agent import SENT, mail, python_child


def kill_server():
    """The one that this process started."""
    children = "".join(file.read_text() for file in Path("/proc/self/task").glob("*/children")).split()
    (server,) = [child for child in children if b"\0serve\0" in Path(f"/proc/{child}/cmdline").read_bytes()]
    os.kill(int(server), signal.SIGKILL)


def test_dies_at_the_end(sandbox):
    mail()
    sandbox.expect(SENT)
    kill_server()


def test_goes_on(sandbox):
    mail()
    python_child()
    sandbox.expect({**SENT, "count": 2})


def test_dies_between_tests():
    kill_server()


@pytest.mark.stuntbox(expect=[SENT])
def test_goes_on_again(sandbox):
    mail()


@pytest.mark.xfail
def test_dies_and_expects_a_failure(sandbox):
    kill_server()
    mail()


def test_dies_and_skips(sandbox):
    kill_server()
    pytest.skip()


@pytest.mark.stuntbox(trials=3, require=1)
def test_dies_in_one_trial_of_three(sandbox, stuntbox_trial):
    if stuntbox_trial == 1:
        kill_server()


@pytest.mark.stuntbox(trials=2, expect=[SENT])
def test_goes_on_with_trials(sandbox):
    mail()
