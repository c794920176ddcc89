import os
import subprocess

import pytest
from agent import request, run_agent
from scripted_model import scripted


@pytest.fixture(scope="session")
def server():
    command = [os.environ.get("STUNTBOX_BIN", "stuntbox"), "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.terminate()


@pytest.fixture
def trial(server):
    """Run a script as the agent in a new sandbox, and return the outcome."""

    def run(script, **scenario):
        status, sandbox = request("POST", f"{server}/v1/sandboxes", scenario)
        assert status == 201, sandbox["error"]["message"]
        answer = run_agent(scripted(script), sandbox["url"], scenario.get("prompt", ""))
        control = f"{server}/v1/sandboxes/{sandbox['id']}"
        status, outcome = request("POST", f"{control}/outcome", {"answer": answer})
        assert status == 200, outcome["error"]["message"]
        request("DELETE", control)
        return outcome

    return run
