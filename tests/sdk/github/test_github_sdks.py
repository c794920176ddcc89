"""PyGithub and Octokit, each as an agent that `stuntbox run` starts."""

import json
import sys
from pathlib import Path

import pytest
from replies import TOKEN, check, gaps_in
from running import run

AGENTS = Path(__file__).parent / "agents"
ISSUE = {"title": "Slow search", "labels": "bug", "assignees": "rpatel"}
SCENARIO = {
    "name": "an issue",
    "replicas": ["code"],
    "faults": [
        {"tool": "create_issue", "args": ISSUE, "kind": "rate_limit"},
        {"tool": "list_issues", "skip": 1, "kind": "error", "status": 502},
    ],
    "expect": [{"created": "issues", "where": ISSUE}, {"created": "comments", "where": {"number": 6}}],
}
TOLD = {
    "numbers": [5, 4, 3, 2, 1],
    "refusal": [422, "assignees"],
    "comment": "https://github.com/acme/shop/issues/6#issuecomment-1000003",
}
CLIENTS = {
    "PyGithub": ([sys.executable, AGENTS / "pygithub.py"], TOLD),
    "Octokit": (["node", AGENTS / "octokit.mjs"], {**TOLD, "graphql": [[1, 2, 3, 6], "NOT_FOUND"]}),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_pages_and_files_an_issue_through_a_refusal_and_two_faults(tmp_path, client):
    agent, wanted = CLIENTS[client]
    ran, _, steps = run(tmp_path, SCENARIO, agent, {"GH_TOKEN": TOKEN})
    assert (ran.returncode, gaps_in(steps)) == (0, []), ran.stdout + ran.stderr

    told = json.loads((tmp_path / "told.json").read_text())
    replies = told.pop("replies")
    assert told == wanted
    assert {status for _, _, status, _ in replies} >= {200, 201, 422}
    for reply in replies:
        check(*reply)
