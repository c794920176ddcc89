"""Loads one server, on loopback and under a memory cap, with every door, fault and kind of abuse. It needs Linux.

The exit status is 1 if a well-behaved run got another result than on the idle server, /healthz stalled,
the server panicked, or it still counts a sandbox or a byte at the end.
"""

import argparse
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from threading import Event

from .. import writes
from ..figure import duration, size
from ..servers import Setup, Stuntbox, build, stuntbox
from ..wire import Unsound, fetch, require
from . import abuse, runs

MEMORY_CAP = 2 << 30
OPTIONS = ["--max-total-bytes=768MiB", "--max-script-ms=300", *writes.REPLICA_OPTIONS]
GOOD_CLIENTS = 4
LONGEST_STALL_SECONDS = 2
SETTLING_SECONDS = 40


class Soak:
    def __init__(self, server: Stuntbox, seed: int) -> None:
        self.server, self.seed = server, seed
        self.clean = runs.without_faults()
        self.on_idle = [(run, run.result(server)) for run in self.clean + runs.with_faults()]
        self.longest_stall = 0.0
        self.stop = Event()
        for run, (verdict, summary, *statuses) in self.on_idle[: len(self.clean)]:
            is_served = all(str(status).startswith("2") for status in statuses)
            require(verdict == "pass" and is_served, f"{run.name} got {statuses} on the idle server. {summary}")

    def good_run(self, random: Random) -> None:
        run, on_idle = random.choice(self.on_idle)
        under_load = run.result(self.server)
        require(under_load == on_idle, f"{run.name} gave {on_idle} on the idle server, and {under_load} under load")

    def health_check(self, _: Random) -> None:
        started = time.monotonic()
        fetch(self.server.port, "GET", "/healthz")
        self.longest_stall = max(self.longest_stall, time.monotonic() - started)
        time.sleep(0.1)

    def repeat(self, number: int, step: Callable[[Random], None]) -> int:
        random, count = Random(f"{self.seed} {number}"), 0
        try:
            while not self.stop.is_set():
                step(random)
                count += 1
        finally:
            self.stop.set()
        return count

    def load(self, seconds: float) -> Counter[str]:
        """How often each kind of client did its thing."""
        clients: list[tuple[str, Callable[[Random], None]]] = [
            *[("good_run", self.good_run)] * GOOD_CLIENTS,
            ("health_check", self.health_check),
            *((bad.__name__, partial(bad, self.server)) for bad in [*abuse.ALL, abuse.runaway_scripts]),
        ]
        with ThreadPoolExecutor(len(clients)) as threads:
            running = [(name, threads.submit(self.repeat, number, step)) for number, (name, step) in enumerate(clients)]
            try:
                self.stop.wait(seconds)
            finally:
                self.stop.set()
        return sum((Counter({name: client.result()}) for name, client in running), Counter())


def settle(server: Stuntbox) -> None:
    deadline = time.monotonic() + SETTLING_SECONDS
    while server.metric("sandboxes") or server.metric("stored_bytes"):
        left = f"{server.metric('sandboxes')} sandboxes and {server.metric('stored_bytes')} stored bytes are left"
        require(time.monotonic() < deadline, left)
        time.sleep(0.5)


def soak(server: Stuntbox, seconds: float, seed: int) -> None:
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    test = Soak(server, seed)
    before = server.resident_bytes()
    verdicts = Counter(result[0] for _, result in test.on_idle)
    print(f"On the idle server: {dict(verdicts)}; {size(before)} resident", flush=True)
    print(f"In {seconds:g} s: {dict(test.load(seconds))}")
    print(f"Every good run got its idle result. The slowest /healthz took {duration(test.longest_stall)}.", flush=True)
    require(test.longest_stall < LONGEST_STALL_SECONDS, "/healthz stalled")
    settle(server)
    print(f"Resident: {size(server.resident_bytes(peak=True))} at the peak, {size(server.resident_bytes())} after")
    server.process.terminate()
    require(server.process.wait(10) == 0, "the server did not stop in good order")


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="how long the load lasts (300)")
    parser.add_argument("--seed", type=int, default=0, help="of the clients' choices (0)")
    parser.add_argument("--built", type=Path, metavar="DIR", help="skip the build, and use this folder of Cargo's")
    arguments = parser.parse_args()
    # Unwinding stops the server.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    setup = Setup(arguments.built or build(quick=False), quick=False)
    with tempfile.TemporaryFile("w+") as log, stuntbox(setup, *OPTIONS, log=log) as server:
        try:
            soak(server, arguments.seconds, arguments.seed)
            failures = []
        except (Unsound, OSError) as error:
            failures = [f"{error!r}; the server's exit status is {server.process.poll()}"]
        log.seek(0)
        failures += [line for line in log if "panicked" in line or "memory allocation" in line][:10]
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if failures else 0
