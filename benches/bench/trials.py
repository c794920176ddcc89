"""The rows about `stuntbox run`: what a sealed trial costs, and whether many at once fail a good agent."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from . import work
from .figure import Figure, duration
from .servers import Setup, json_file
from .speed import in_turns
from .wire import require

JOBS = 160
ECHO = ["/bin/echo", "ok"]
SAYS_OK = {"idle_passes": True, "expect": [{"answer": "ok"}]}
BOOKS = {"expect": work.CHECKS[:1]}
BOOKING_AGENT = f"""
import os, urllib.request
urllib.request.urlopen(os.environ["STUNTBOX_URL"] + "/tools/book_flight", {json.dumps(work.BOOKING).encode()!r})
"""


def busy_seconds() -> float:
    """Of the whole machine, since the kernel takes a namespace down in threads of its own."""
    user, nice, system, _idle, _waiting, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


def run(setup: Setup, scenario: object, agent: list[str], *options: str) -> list[dict[str, Any]]:
    """The trials in its report."""
    with ExitStack() as stack:
        path = json_file(stack, "scenario.json", scenario)
        report = path.with_name("report.json")
        command = [str(setup.built / "stuntbox"), "run", str(path), "--json", str(report), *options, "--", *agent]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        require(ran.returncode != 2, ran.stderr)
        trials: list[dict[str, Any]] = json.loads(report.read_text())["scenarios"][0]["runs"]
        return trials


def passed(trials: list[dict[str, Any]]) -> int:
    return sum(trial["verdict"] == "pass" for trial in trials)


def sealed_trial(setup: Setup) -> Iterator[Figure]:
    count = setup.count(1000)

    def cost(*options: str) -> float:
        before = busy_seconds()
        require(passed(run(setup, SAYS_OK, ECHO, f"--trials={count}", *options)) == count, "a trial did not pass")
        time.sleep(0 if setup.quick else 1)
        return (busy_seconds() - before) / count

    def agent_alone() -> float:
        before = busy_seconds()
        subprocess.run(["xargs", "-n1", ECHO[0]], input=b"ok\n" * count, stdout=subprocess.DEVNULL, check=True)
        return (busy_seconds() - before) / count

    sealed, unsealed, alone = in_turns(setup, cost, partial(cost, "--no-intercept"), agent_alone)
    beyond, others = sealed - alone, f"`--no-intercept` {duration(unsealed - alone)}"
    yield Figure("A sealed trial's CPU, beyond its agent", duration(beyond), others, beyond * 1000, "ms", at_most=5)


def many_jobs(setup: Setup) -> Iterator[Figure]:
    count, agent = setup.count(4 * JOBS), [sys.executable, "-c", BOOKING_AGENT]
    good = passed(run(setup, BOOKS, agent, f"--trials={count}", f"--jobs={JOBS}", "--timeout=2"))
    measure = f"A good agent with a 2 s timeout, at `--jobs {JOBS}`"
    yield Figure(measure, f"{good} of {count} pass", "", good / count, "of its trials", at_least=1)
