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

ALL = [*TOOLS.values(), GMAIL, SLACK, STRIPE, CALENDAR, DOES, RESEND, MCP, SCRIPTED, SLOW_SCRIPT]
