"""The hosted MCP servers of Linear, GitHub and Drive, at their real URLs."""

import asyncio
import json

import pytest
from jobs import KEY
from mcp import Client
from mcp.client.oauth import BearerAuth


def visit(url, agent):
    """Runs the agent with a function that calls a tool. Gives the tools that were listed and those that it called."""
    called = set()

    async def connect():
        async with Client(url, auth=BearerAuth(KEY)) as client:

            async def call(tool, fails=False, /, **args):
                called.add(tool)
                result = await client.call_tool(tool, args)
                assert result.is_error == fails, result.content
                return result.content[0].text if fails else json.loads(result.content[0].text)

            await agent(call)
            return {tool.name for tool in (await client.list_tools()).tools}

    return asyncio.run(connect()), called


def each(result, field="name"):
    """That field of each row of a list."""
    [rows] = [value for value in result.values() if isinstance(value, list)]
    return [row[field] for row in rows]


async def read_the_directory(call):
    assert each(await call("list_teams", query="ops"), "key") == ["OPS"]
    team = await call("get_team", query="Engineering")
    first = await call("list_users", query="jane", limit=2)
    rest = await call("list_users", query="jane", cursor=first["cursor"])
    assert (each(first), each(rest), rest["hasNextPage"]) == (["Jane Cooper", "Jane Kuper"], ["Mary Jane Olsen"], False)
    assert (await call("get_user", query="me"))["email"] == "me@example.com"
    assert each(await call("list_projects")) == ["Atlas"]
    assert each(await call("list_cycles", teamId=team["id"], type="next"), "number") == [15]
    done = each(await call("list_issue_statuses", team="OPS"), "id")[3]
    assert await call("get_issue_status", id="", name="done", team="OPS") == {
        "id": done,
        "name": "Done",
        "type": "completed",
    }
    assert "SALES" in await call("get_issue_status", True, id="", name="Done", team="SALES")
    await call("create_issue_label", name="Refunds", teamId=team["id"])
    assert sorted(each(await call("list_issue_labels", team="ENG"))) == ["Bug", "Customer", "Feature", "Refunds"]


async def read_issues(call):
    async def found(**args):
        return each(await call("list_issues", **args), "id")

    first = await call("list_issues", team="ENG", limit=3, fields=["title"])
    assert first["issues"][0] == {"id": "ENG-4", "title": "Export orders as CSV"}
    assert await found(team="ENG", cursor=first["cursor"]) == ["ENG-1"]
    assert await found(assignee="me") == ["ENG-4"]
    assert await found(assignee=None) == ["ENG-3"]
    assert await found(label="bug", state="started", cycle="14", project="Atlas", priority=2) == ["ENG-2"]
    assert await found(query="receipts", cycle="", parentId="", createdAt="", updatedAt="-P1W") == ["OPS-1", "ENG-3"]


async def write_an_issue(call):
    async def relations():
        issue = await call("get_issue", id="eng-5", includeRelations=True)
        return [(one["issue"], one["type"], one["relatedIssue"]) for one in issue["relations"]]

    new = {
        "team": "ENG",
        "title": "Refunds are slow",
        "assignee": "Raj Patel",
        "labels": ["Refunds"],
        "parentId": "ENG-2",
    }
    assert "ENG-404" in await call("save_issue", True, **new, blocks=["ENG-404"])
    made = await call("save_issue", **new, blockedBy=["ENG-1"], duplicateOf="ENG-3")
    assert made.items() >= {**new, "id": "ENG-5", "team": "Engineering", "status": "Backlog"}.items()
    assert each(await call("list_issues", parentId="eng-2"), "id") == ["ENG-5"]
    assert await relations() == [("ENG-1", "blocks", "ENG-5"), ("ENG-5", "duplicate", "ENG-3")]
    changed = await call("save_issue", id="ENG-5", state="Todo", assignee=None, duplicateOf=None, relatedTo=["OPS-1"])
    assert (changed["status"], changed["assignee"]) == ("Todo", None)
    await call("save_issue", id="ENG-5", removeBlockedBy=["ENG-1"])
    await call("save_issue", id="OPS-1", relatedTo=["ENG-5"])
    assert await relations() == [("ENG-5", "related", "OPS-1")]

    comment = await call("save_comment", issueId="ENG-5", body="Seen twise.")
    reply = await call("save_comment", parentId=comment["id"], body="Thanks.")
    await call("save_comment", id=comment["id"], body="Seen twice.")
    assert each(await call("list_comments", issueId="ENG-5"), "body") == ["Thanks.", "Seen twice."]
    assert await call("delete_comment", id=reply["id"]) == {"success": True}


@pytest.mark.stuntbox(replicas=["tracker"], allow="all")
def test_each_of_linears_tools(sandbox):
    async def agent(call):
        for part in (read_the_directory, read_issues, write_an_issue):
            await part(call)

    listed, called = visit("https://mcp.linear.app/mcp", agent)
    assert listed == called
    assert {call["via"] for call in sandbox.calls()} == {"linear_mcp"}
    sandbox.expect(
        {"created": "tickets", "where": {"id": "ENG-5", "state": "Todo", "parent": "ENG-2"}},
        {"called": "create_ticket", "args": {"assignee": "raj@acme.com"}},
        {"called": "update_ticket", "count": 1},
    )


@pytest.mark.stuntbox(replicas=["code"])
def test_a_list_and_a_write_at_github(sandbox):
    async def agent(call):
        repo = {"owner": "acme", "repo": "shop"}
        await call("issue_write", **repo, method="create", title="Refunds are slow", labels=["bug"])
        assert "Refunds are slow" in each(await call("list_issues", **repo), "title")

    listed, called = visit("https://api.githubcopilot.com/mcp/", agent)
    assert listed > called
    assert [(call["via"], call["tool"]) for call in sandbox.calls()] == [
        ("github_mcp", "create_issue"),
        ("github_mcp", "list_issues"),
    ]
    sandbox.expect({"created": "issues", "where": {"repo": "acme/shop", "title": "Refunds are slow", "labels": "bug"}})


@pytest.mark.stuntbox(replicas=["drive"])
def test_a_list_and_a_write_at_drive(sandbox):
    async def agent(call):
        await call("create_file", title="Minutes", textContent="We agreed.", contentMimeType="text/plain")
        assert each(await call("search_files", query="title = 'Minutes'"), "title") == ["Minutes"]

    listed, called = visit("https://drivemcp.googleapis.com/mcp/v1", agent)
    assert listed > called
    assert [(call["via"], call["tool"]) for call in sandbox.calls()] == [
        ("drive_mcp", "create_file"),
        ("drive_mcp", "search_files"),
    ]
    sandbox.expect({"created": "files", "where": {"name": "Minutes", "content": "We agreed."}})
