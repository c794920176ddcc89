"""Tries once to book, and notes where it ran. The test can have it stall on one node, or stop its own run."""

import contextlib
import json
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

notes, trial, node = Path(sys.argv[1]), os.environ["STUNTBOX_TRIAL"], os.environ.get("RAY_RAYLET_PID", "local")
(notes / f"{trial} {node} {os.getpid()}.ran").touch()
runner = os.getppid()

if (notes / f"stall-{node}").exists():
    (notes / "stalled").touch()
    while os.getppid() == runner:
        time.sleep(0.05)
    sys.exit(1)

if (drain := notes / f"drain-{trial}").exists():
    drain.unlink()
    os.kill(runner, signal.SIGTERM)
    time.sleep(60)

booking = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
with contextlib.suppress(urllib.error.HTTPError):
    opener.open(f"{os.environ['STUNTBOX_URL']}/tools/book_flight", json.dumps(booking).encode())
