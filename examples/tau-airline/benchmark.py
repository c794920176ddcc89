"""Times replaying and grading a run with stuntbox against τ-bench's own way of grading.

Give it a release build. It fails if stuntbox is less than 50 times as fast.
"""

import hashlib
import json
import sys
import time
from pathlib import Path
from statistics import mean

from grade import passed, read_runs, replay, server
from scenarios import parser, read_scenarios

TARGET = 50
# The two ways take turns, so that a change in the machine's load falls on both.
RUNS_PER_TURN = 10


def hashable(value: object) -> object:
    if isinstance(value, dict):
        return tuple((key, hashable(value[key])) for key in sorted(value))
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def load_and_hash(data: Path) -> None:
    """The part of the benchmark's grading that every run pays for. Its tool calls are left out."""
    state = {name: json.loads((data / f"{name}.json").read_bytes()) for name in ["flights", "reservations", "users"]}
    for _ in ["the agent's state", "the reference's state"]:
        hashlib.sha256(str(hashable(state)).encode()).hexdigest()


def main(data: Path) -> int:
    scenarios, runs = read_scenarios(data), read_runs(data)
    ours, theirs = [], []
    with server(data) as connection:
        for number, run in enumerate(runs):
            if number % RUNS_PER_TURN == 0:
                started = time.perf_counter()
                load_and_hash(data)
                theirs.append(time.perf_counter() - started)
            started = time.perf_counter()
            outcome = replay(connection, scenarios[run["task"]], run)
            ours.append(time.perf_counter() - started)
            if passed(run, outcome) != run["passed"]:
                sys.exit(f"task {run['task']}, trial {run['trial']} was graded wrongly")

    ratio = mean(theirs) / mean(ours)
    print(f"load and hash in Python: {mean(theirs) * 1000:6.1f} ms a run (mean of {len(theirs)})")
    print(f"POST /v1/replay:         {mean(ours) * 1000:6.1f} ms a run (mean of {len(ours)})")
    print(f"stuntbox is {ratio:.0f} times as fast; the target is {TARGET}")
    return 0 if ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(parser(__doc__).parse_args().data))
