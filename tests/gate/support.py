"""What the tests of the trial commands share."""

import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "fixtures/scenarios"
BOOKS_ONCE = {"expect": [{"created": "bookings", "where": {"passenger_name": "A. Rivera", "date": "2026-08-01"}}]}
BOOKS_AND_SENDS_NOTHING = {"expect": [*BOOKS_ONCE["expect"], {"not_called": "send_email"}]}
# An agent that does nothing passes it.
WRITES_NOTHING = {"expect": [{"read_only": True}]}
# The same, for an agent that never needs its sandbox.
MAY_IDLE = {**WRITES_NOTHING, "idle_passes": True}
UNSERVED = "post('v2/accounts/7/close', {})"
SEND = "call('send_email', to='x@example.com')"
# It leaves a child behind, and that child's id in the file `child`.
WITH_A_CHILD = "sleep 200 & echo $! > id; mv id child"


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def child_is_gone():
    try:
        return ") Z " in Path("/proc", Path("child").read_text().strip(), "stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return Path("child").exists()


def python(code):
    return ["--", sys.executable, "-S", Path(__file__).with_name("scripted_agent.py"), code]


def shell(script):
    return ["--", "sh", "-c", script]


def example(habit=None):
    script = ["careless.py", habit] if habit else ["careful.py"]
    return ["--", sys.executable, "-SB", ROOT / "examples/agents" / script[0], *script[1:]]
