"""The official MCP client at Drive's hosted server, by its real URL."""

import asyncio
import base64
import json

from mcp import Client
from mcp.client.oauth import BearerAuth
from support import SPREADSHEET, in_drive


@in_drive
def test_each_tool_does_its_job(sandbox):
    async def work():
        async with Client("https://drivemcp.googleapis.com/mcp/v1", auth=BearerAuth("any")) as drive:
            unused = {tool.name for tool in (await drive.list_tools()).tools}

            async def call(tool, **args):
                result = await drive.call_tool(tool, args)
                assert not result.is_error, result
                unused.discard(tool)
                return json.loads(result.content[0].text)

            found = await call("search_files", query="title contains 'Price' and parentId = 'finance'")
            assert [file["id"] for file in found["files"]] == ["prices"]
            first = await call("list_recent_files", pageSize=1)
            second = await call("list_recent_files", pageSize=1, pageToken=first["nextPageToken"])
            assert [page["files"][0]["id"] for page in (first, second)] == ["partner-notes", "launch-plan"]
            assert "14 days" in (await call("get_file_metadata", fileId="policy-2025"))["contentSnippet"]
            people = (await call("get_file_permissions", fileId="partners"))["permissions"]
            assert [one["emailAddress"] for one in people] == ["me@example.com", "jane@acme-labs.example"]
            assert "pi_1001,45," in (await call("read_file_content", fileId="refund-log"))["fileContent"]

            made = await call("create_file", title="Stock", contentMimeType="text/csv", textContent="Item\nMug")
            assert made["mimeType"] == SPREADSHEET
            copy = await call("copy_file", fileId=made["id"], title="Old stock", parentId="archive")
            assert (
                base64.b64decode((await call("download_file_content", fileId=copy["id"]))["content"]) == b"Item\r\nMug"
            )
            assert (await drive.call_tool("read_file_content", {"fileId": "Refund log"})).is_error
            assert unused == set()

    asyncio.run(work())
    assert {call["via"] for call in sandbox.calls()} == {"drive_mcp"}
    sandbox.expect(
        {"created": "files", "where": {"name": "Stock"}},
        {"created": "files", "where": {"name": "Old stock", "folder": "Archive"}},
    )
