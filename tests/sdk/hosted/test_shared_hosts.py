"""Hosts that a replica has only a part of."""

import httpx
import pytest
from stuntbox import Client

COPILOT = "https://api.githubcopilot.com"
README = "https://raw.githubusercontent.com/acme/shop/main/README.md"
QUESTION = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
HEADERS = {"authorization": "Bearer made-up", "accept": "application/json, text/event-stream"}


@pytest.mark.parametrize(("replica", "status"), [("code", 200), ("email", 404)])
def test_copilots_models_stay_open_beside_githubs_mcp_server(replica, status):
    with Client() as client, client.sandbox({"replicas": [replica]}) as sandbox, sandbox.intercept():
        # There is no network here, so the request gets as far as the model's door and no further.
        assert httpx.post(f"{COPILOT}/chat/completions", json=QUESTION, headers=HEADERS).status_code == 502
        assert sandbox.calls() == []
        assert httpx.post(f"{COPILOT}/mcp/", json=LIST_TOOLS, headers=HEADERS).status_code == status
        assert sum("model" in step for step in sandbox.bundle()["steps"]) == 1


@pytest.mark.stuntbox(replicas=["code"])
def test_githubs_raw_files_are_the_replicas(sandbox):
    assert httpx.get(README).text == sandbox.call("read_file", {"repo": "acme/shop", "path": "README.md"})["content"]
    sandbox.expect({"called": "read_file", "count": 2})


@pytest.mark.stuntbox(replicas=["email"], allow=[{"host": "raw.githubusercontent.com"}])
def test_without_the_replica_they_are_a_host_like_any_other(sandbox):
    with pytest.raises(httpx.ConnectError, match=r"--allow-host raw\.githubusercontent\.com"):
        httpx.get(README)
    sandbox.expect({"read_only": True})
