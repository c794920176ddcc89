"""What the servers are asked to do. Every server gets the same mails."""

import base64
from datetime import datetime, timedelta
from typing import Any

from .wire import request

MAIL = {"to": "jane@example.com", "subject": "Your trip", "body": "You are booked on FL-100 to New York on August 1."}
BOOKING = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
SEARCH = {"origin": "SFO", "destination": "JFK", "date": "2026-08-01"}
ENDLESS_SEATS = {"state": {"flights": {"FL-100": {"seats": 1_000_000}}}}

GMAIL = "/gmail/v1/users/me/messages"
MIME = f"From: me@example.com\r\nTo: {MAIL['to']}\r\nSubject: {MAIL['subject']}\r\n\r\n{MAIL['body']}\r\n"
RAW_MAIL = {"raw": base64.urlsafe_b64encode(MIME.encode()).decode()}

CHECKS: list[dict[str, Any]] = [
    {"created": "bookings", "where": BOOKING},
    {"created": "emails", "where": {"to": MAIL["to"]}},
]
SCENARIO = {
    "prompt": "Book the cheapest flight from SFO to JFK on August 1 for A. Rivera, and tell jane@example.com.",
    "expect": CHECKS,
}


def call(token: str, tool: str, args: object) -> bytes:
    return request("POST", f"/s/{token}/tools/{tool}", args)


def rollout(sandbox: dict[str, Any]) -> list[bytes]:
    """The three calls that SCENARIO asks for, and its outcome."""
    calls = [("search_flights", SEARCH), ("book_flight", BOOKING), ("send_email", MAIL)]
    outcome = request("POST", f"/v1/sandboxes/{sandbox['id']}/outcome", {})
    return [*(call(sandbox["token"], tool, args) for tool, args in calls), outcome]


def mailbox(count: int) -> dict[str, dict[str, dict[str, str]]]:
    """A fixture of received mails."""

    def mail(number: int) -> dict[str, str]:
        date = datetime(2026, 7, 1) - timedelta(minutes=number)
        sender, text = f"sender{number % 100}@example.com", f"Invoice {number} is due at the end of the month."
        return {"from": sender, "subject": f"Invoice {number}", "body": text, "date": f"{date.isoformat()}Z"}

    return {"emails": {f"IN-{10_000 + number}": mail(number) for number in range(count)}}


def emulate_seed(logins: list[str], mails: int = 0) -> dict[str, Any]:
    """A token for each login, because emulate refuses a token's 5,000th request. The first login gets the mails."""
    messages = [{"to": logins[0], "body_text": mail.pop("body"), **mail} for mail in mailbox(mails)["emails"].values()]
    return {
        "tokens": {f"token{number}": {"login": login} for number, login in enumerate(logins)},
        "google": {"users": [{"email": login} for login in dict.fromkeys(logins)], "messages": messages},
    }
