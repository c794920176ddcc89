"""The official SDKs and mcp-remote, each as an agent that `stuntbox run` starts."""

import json
import sys

import pytest
from jobs import JOBS, KEY
from running import AGENTS, run

# It is refused, then meets the fault, and then succeeds.
PLAN = [
    {
        "url": job.url,
        "name": job.hosted_tool,
        "calls": [job.hosted_args(target) for target in (job.refused, job.right, job.right)],
    }
    for job in JOBS
]
SCENARIO = {
    "name": "four jobs",
    "replicas": [job.replica for job in JOBS],
    "faults": [{"tool": job.tool, "kind": "error", "args": job.args(job.right)} for job in JOBS],
    "expect": [job.done for job in JOBS],
}
CLIENTS = {
    "python": [sys.executable, AGENTS / "python_sdk.py", json.dumps(PLAN)],
    "node": ["node", AGENTS / "node_sdk.mjs", json.dumps(PLAN)],
    "mcp-remote": ["node", AGENTS / "node_sdk.mjs", json.dumps(PLAN), "mcp-remote"],
}


@pytest.mark.parametrize("token", [{"KEY": KEY}, {}], ids=["bearer", "oauth"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_does_a_job_at_each_server_through_a_refusal_and_a_fault(tmp_path, client, token):
    ran, _, steps = run(tmp_path, SCENARIO, CLIENTS[client], {**token, "BROWSER": "curl -sLo /dev/null %s"})
    assert ran.returncode == 0, ran.stdout + ran.stderr

    told = json.loads((tmp_path / "told.json").read_text())
    assert told == [{"read_only": False, "errors": [True, True, False]}] * len(JOBS)
    assert [(step["via"], step["tool"]) for step in steps] == [(job.via, job.tool) for job in JOBS for _ in range(3)]
