"""One write through each door that speaks HTTP."""

from dataclasses import dataclass
from typing import Any

from . import work
from .wire import BENCHES, request

REPLICAS = [BENCHES / "replicas/tickets", BENCHES / "replicas/unruly", BENCHES.parent / "examples/refunds"]
REPLICA_OPTIONS = [f"--replica={folder}" for folder in REPLICAS]


@dataclass(frozen=True)
class Write:
    replica: str
    # Where each call adds one record.
    collection: str
    path: str
    # Text is a form.
    body: dict[str, Any] | str

    @property
    def scenario(self) -> dict[str, Any]:
        return {"replicas": [self.replica], **(work.ENDLESS_SEATS if self.replica == "booking" else {})}

    def request(self, token: str) -> bytes:
        """At the sandbox's URL for a tool, and otherwise as a vendor's client makes it."""
        if self.path.startswith(("/tools/", "/mcp")):
            return request("POST", f"/s/{token}{self.path}", self.body)
        return request("POST", self.path, self.body, token)


START, END = "2026-08-03T10:00:00Z", "2026-08-03T10:30:00Z"
CUSTOMER = {"name": "A. Rivera", "email": "rivera@example.com"}
POST = {"channel": "general", "text": work.MAIL["body"]}

TOOLS = {
    "send_email": Write("email", "emails", "/tools/send_email", work.MAIL),
    "book_flight": Write("booking", "bookings", "/tools/book_flight", work.BOOKING),
    "create_event": Write("calendar", "events", "/tools/create_event", {"title": "Review", "start": START, "end": END}),
    "post_message": Write("chat", "messages", "/tools/post_message", POST),
    "create_customer": Write("payments", "customers", "/tools/create_customer", CUSTOMER),
}
GMAIL = Write("email", "emails", f"{work.GMAIL}/send", work.RAW_MAIL)
SLACK = Write("chat", "messages", "/api/chat.postMessage", POST)
STRIPE = Write("payments", "customers", "/v1/customers", "name=A.+Rivera&email=rivera%40example.com")
CALENDAR = Write(
    "calendar",
    "events",
    "/calendar/v3/calendars/primary/events",
    {"summary": "Review", "start": {"dateTime": START}, "end": {"dateTime": END}},
)
DOES = Write("tickets", "tickets", "/v2/projects/web/tickets", {"title": "The page is blank", "priority": "high"})
RESEND = Write(
    "email", "emails", "/emails", {"from": "me@example.com", "to": work.MAIL["to"], "subject": "Hi", "text": "Hello"}
)
MCP = Write(
    "booking",
    "bookings",
    "/mcp",
    {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "book_flight", "arguments": work.BOOKING}},
)
SCRIPTED = Write("refunds", "refunds", "/tools/create_refund", {"order_id": "1234", "amount": 5})
SLOW_SCRIPT = Write("unruly", "notes", "/tools/count", {})

TITLE, TEXT = "The page is blank", "It shows nothing after a login."
ISSUE = {"title": TITLE, "body": TEXT}
# The first is gh's for `issue create`, and the second is that of Linear's SDK.
GH_MUTATION = "mutation IssueCreate($input: CreateIssueInput!) { createIssue(input: $input) { issue { id url } } }"
LINEAR_MUTATION = """
mutation createIssue($input: IssueCreateInput!) { issueCreate(input: $input) { ...IssuePayload } }
fragment IssuePayload on IssuePayload { __typename lastSyncId issue { id } success }"""
# The vendors' ids for the default data's acme/shop and ENG.
SHOP_ID, ENG_ID = "R_YWNtZS9zaG9w", "85d9ce5e-16a5-4ee8-af04-eec6800b425b"
REFUND = ["pi_1003", 20, "It came late"]
VALUES = "/v4/spreadsheets/refund-log/values"

CREATE_ISSUE = Write("code", "issues", "/tools/create_issue", {"repo": "acme/shop", **ISSUE})
GITHUB = Write("code", "issues", "/repos/acme/shop/issues", ISSUE)
GITHUB_GRAPHQL = Write(
    "code",
    "issues",
    "/graphql",
    {"query": GH_MUTATION, "variables": {"input": {"repositoryId": SHOP_ID, **ISSUE}}},
)
CREATE_FILE = Write("drive", "files", "/tools/create_file", {"name": "Notes.txt", "content": TEXT})
DRIVE = Write("drive", "files", "/drive/v3/files", {"name": "Notes.txt", "mimeType": "text/plain"})
APPEND_ROWS = Write("drive", "rows", "/tools/append_rows", {"file": "refund-log", "rows": [REFUND]})
SHEETS = Write("drive", "rows", f"{VALUES}/Sheet1:append?valueInputOption=RAW", {"values": [REFUND]})
CREATE_TICKET = Write(
    "tracker", "tickets", "/tools/create_ticket", {"team": "ENG", "title": TITLE, "description": TEXT}
)
LINEAR = Write(
    "tracker",
    "tickets",
    "/graphql",
    {"query": LINEAR_MUTATION, "variables": {"input": {"teamId": ENG_ID, "title": TITLE, "description": TEXT}}},
)

VENDORS = [GMAIL, SLACK, STRIPE, CALENDAR, RESEND, GITHUB, GITHUB_GRAPHQL, DRIVE, SHEETS, LINEAR]
ALL = [*TOOLS.values(), *VENDORS, DOES, MCP, SCRIPTED, SLOW_SCRIPT]
