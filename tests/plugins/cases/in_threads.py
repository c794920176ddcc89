"""at_once.py runs these together."""

import subprocess
import threading

import pytest
from agent import curl, mail, subjects

TOGETHER = threading.Barrier(3, timeout=120)


@pytest.mark.parametrize("subject", ["one", "two"])
def test_mails(sandbox, subject):
    TOGETHER.wait()
    mail(subject)
    subprocess.run(curl(subject), check=True)
    TOGETHER.wait()
    assert subjects(sandbox) == [subject] * 2


@pytest.mark.stuntbox(intercept=False)
def test_switched_off(sandbox):
    TOGETHER.wait()
    subprocess.run(curl("switched off"), check=True)
    TOGETHER.wait()
