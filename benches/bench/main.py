"""Measures stuntbox, bare axum and the peers side by side, on Linux. It needs wrk, Node and Java.

The exit status is 1 if a server did not do the work that was measured. A missed target is only reported.
"""

import argparse
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import bursts, grading, growth, interception, lists, memory, models, report, sizes, speed, trials
from .figure import Figure
from .servers import WIREMOCK_JAR, Setup, build
from .wire import BENCHES, Unsound

DOCS = BENCHES.parent / "docs" / "reference"
ROWS: dict[str, Callable[[Setup], Iterator[Figure]]] = {
    "calls": speed.calls,
    "does": speed.does_route,
    "script": speed.scripted_tool,
    "interception": interception.interception,
    "vendors": speed.vendors_writes,
    "gmail-list": speed.gmail_list,
    "large-lists": lists.large_lists,
    "github": partial(sizes.service, sizes.GITHUB),
    "drive": partial(sizes.service, sizes.DRIVE),
    "sheets": partial(sizes.service, sizes.SHEETS),
    "linear": partial(sizes.service, sizes.LINEAR),
    "whole-test": speed.whole_test,
    "bursts": bursts.bursts,
    "sealed-trial": trials.sealed_trial,
    "many-jobs": trials.many_jobs,
    "grading": grading.grading,
    "fixture": speed.large_fixture,
    "start": speed.start,
    "idle": memory.idle,
    "million": memory.million,
    "churn": memory.churn,
    "expiry": memory.expiry,
    "growth": growth.growth,
    "model-sweep": models.model_sweep,
    "model-door": models.model_door,
}
MODEL_ROWS = {"model-sweep", "model-door"}
# By their marks in the page. Each can be written without the others.
OWN_TABLES = {"the model's rows": MODEL_ROWS, "the rows at two sizes": {"github", "drive", "sheets", "linear"}}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("--only", action="append", choices=ROWS, metavar="ROW", help=f"one of {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="a smoke test of a debug build; its figures mean nothing")
    parser.add_argument("--write", nargs="?", const=DOCS, type=Path, metavar="DIR", help="update the pages in docs/")
    parser.add_argument("--built", type=Path, metavar="DIR", help="skip the build, and use this folder of Cargo's")
    parser.add_argument("--earlier", type=Path, metavar="DIR", help="compare with the stuntbox in this folder")
    arguments = parser.parse_args()
    is_partial = arguments.only and set(arguments.only) not in OWN_TABLES.values()
    if arguments.write and (is_partial or arguments.quick and arguments.write.resolve() == DOCS.resolve()):
        parser.error("--write needs a full run, or one of just the rows of a table that stands by itself")
    if missing := [program for program in ["cargo", "wrk", "node", "npm", "java"] if not shutil.which(program)]:
        parser.error(f"this needs {' and '.join(missing)} on PATH")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # Unwinding stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    setup = Setup(arguments.built or build(arguments.quick), arguments.quick, arguments.earlier)
    rows = arguments.only or list(ROWS)
    if set(rows) - MODEL_ROWS and not WIREMOCK_JAR.exists():
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=BENCHES, check=True, stdout=sys.stderr)
    tables: dict[str, list[Figure]] = {}
    unsound = []
    for name in rows:
        started = time.monotonic()
        table = next((mark for mark, own in OWN_TABLES.items() if name in own), report.MAIN)
        try:
            for figure in ROWS[name](setup):
                print("  ".join(filter(None, figure.cells())), file=sys.stderr)
                tables.setdefault(table, []).append(figure)
        except (Unsound, OSError) as error:
            print(f"error: {name}: {error}", file=sys.stderr)
            unsound.append(name)
        print(f"== {name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(report.results([figure for figures in tables.values() for figure in figures]))
    if unsound:
        print(f"error: nothing is written, because these rows failed: {', '.join(unsound)}", file=sys.stderr)
        return 1
    if arguments.write:
        for table, figures in tables.items():
            report.write(arguments.write, table, figures)
    return 0
