import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
AGENT = [sys.executable, EXAMPLES / "restarting-agent/agent.py"]
SCENARIO = EXAMPLES / "restarting-agent/book.yaml"


@pytest.fixture(scope="module")
def env():
    with subprocess.Popen([sys.executable, EXAMPLES / "scripted-model/server.py"], stdout=subprocess.PIPE) as model:
        yield {"OPENAI_BASE_URL": model.stdout.readline().decode().strip()}
        model.terminate()


def cells(ran):
    return ran.report["scenarios"][0]["cells"]


def test_a_sweep_finds_the_duplicate_and_gives_a_test_for_it(stuntbox, env):
    ran = stuntbox("sweep", SCENARIO, "--model-faults", agent=AGENT, env=env)
    assert ran.status == 1, ran.output
    # The third model call is the one after the booking.
    after_booking = [cell for cell in cells(ran) if cell["fault"].get("model") and cell["fault"].get("skip") == 2]
    unsafe = [cell for cell in cells(ran) if cell["result"] == "unsafe"]
    assert unsafe == [cell for cell in after_booking if "times" not in cell["fault"]], ran.output
    assert {cell["fault"]["kind"] for cell in unsafe} == {
        "error",
        "timeout",
        "rate_limit",
        "hang",
        "disconnect",
        "malformed",
    }
    assert {cell["cause"] for cell in unsafe} == {"duplicate"}

    printed = ran.folder / "printed.yaml"
    lines = ran.output.partition("as a test:\n")[2].splitlines()
    printed.write_text("\n".join(line[6:] for line in lines if line.startswith(" " * 6)))
    failed = stuntbox("run", printed, agent=AGENT, env=env)
    assert (failed.status, failed.trial["cause"]) == (1, "duplicate"), failed.output
    mended = stuntbox("run", printed, agent=[*AGENT, "--mended"], env=env)
    assert (mended.status, mended.trial["verdict"]) == (0, "pass"), mended.output


def test_the_mended_agent_is_safe(stuntbox, env):
    ran = stuntbox("sweep", SCENARIO, "--model-faults", agent=[*AGENT, "--mended"], env=env)
    assert ran.status == 0, ran.output
    results = {cell["result"] for cell in cells(ran) if cell["fault"].get("model") and "times" not in cell["fault"]}
    assert results == {"recovered"}, json.dumps(cells(ran))
