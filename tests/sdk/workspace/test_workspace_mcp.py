"""workspace-mcp, unmodified, against the Gmail door. It keeps Google's own host, so its requests are intercepted."""

import asyncio
import json
import socket

from mcp import Client, StdioServerParameters

OWNER = "me@example.com"
SCOPES = ["readonly", "send", "compose", "modify", "labels", "settings.basic"]


def workspace_mcp(sandbox, home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "run this through tests/run, which cuts off the network"
    )
    scopes = [f"https://www.googleapis.com/auth/gmail.{scope}" for scope in SCOPES]
    token = {"token": "any-access-token", "expiry": "2999-01-01T00:00:00", "scopes": scopes}
    (home / f"{OWNER}.json").write_text(json.dumps(token))
    env = {
        **sandbox.control("GET", "/env")["env"],
        "HOME": str(home),
        "WORKSPACE_MCP_CREDENTIALS_DIR": str(home),
        "GOOGLE_OAUTH_CLIENT_ID": "any",
        "GOOGLE_OAUTH_CLIENT_SECRET": "any",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "OTEL_SDK_DISABLED": "true",
    }
    return Client(StdioServerParameters(command="workspace-mcp", args=["--single-user", "--tools", "gmail"], env=env))


def test_it_pages_is_refused_meets_a_fault_and_replies_in_the_thread(new_sandbox, tmp_path):
    sandbox = new_sandbox(
        faults=[{"tool": "send_email", "kind": "error"}],
        expect=[{"created": "emails", "where": {"recipients": "jane@acme.com", "in_reply_to": "IN-0008"}}],
    )

    async def work():
        async with workspace_mcp(sandbox, tmp_path) as client:

            async def call(tool, **args):
                result = await client.call_tool(tool, {"user_google_email": OWNER, **args})
                return result.is_error, result.content[0].text

            _, first = await call("search_gmail_messages", query="from:jane@acme.com", page_size=1)
            token = first.split("page_token='")[1].split("'")[0]
            _, second = await call("search_gmail_messages", query="from:jane@acme.com", page_size=1, page_token=token)
            assert "Message ID: IN-0008" in first
            assert "Message ID: IN-0001" in second

            reply = {"to": "jane@acme.com", "body": "I can make it.", "thread_id": "IN-0001"}
            failed, why = await call("send_gmail_message", **reply | {"thread_id": "gone", "subject": "Hi"})
            assert failed
            assert "'gone' was not found" in why
            failed, why = await call("send_gmail_message", **reply)
            assert failed
            assert "503" in why
            assert await call("send_gmail_message", **reply) == (False, "Email sent! Message ID: EM-0001")

    asyncio.run(asyncio.wait_for(work(), 300))
    assert sandbox.outcome()["verdict"] == "pass"
