"""The well-behaved runs: an agent writes twice through one door, and meets one fault."""

import smtplib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import work, writes
from ..servers import Stuntbox
from ..wire import PATIENCE_SECONDS, request
from ..writes import Write
from .client import exchange, new_sandbox, send, tunnel

Sandbox = dict[str, Any]
Agent = Callable[[Stuntbox, Sandbox], int]

FAULTS: list[dict[str, Any]] = [
    {"kind": "error"},
    {"kind": "timeout", "when": "after"},
    {"kind": "rate_limit"},
    {"kind": "disconnect"},
    {"kind": "crash"},
    {"kind": "delay", "delay_ms": 5},
    {"kind": "malformed"},
    {"kind": "drop_write"},
    {"kind": "delay_write", "seconds": 600},
    {"kind": "stale_read"},
    {"kind": "set_state", "state": {}},
    {"kind": "error", "probability": 0.5},
]
DUFFEL_SEARCH = {
    "data": {
        "slices": [{"origin": "SFO", "destination": "JFK", "departure_date": "2026-08-01"}],
        "passengers": [{"type": "adult"}],
    }
}
READS: list[Callable[[str], bytes]] = [
    partial(work.call, tool="get_weather", args={"city": "Denver"}),
    lambda token: request("GET", f"/s/{token}/v1/forecast?latitude=39.74&longitude=-104.99&current=temperature_2m"),
    lambda token: request("GET", f"/s/{token}/data/2.5/weather?q=Denver"),
    lambda token: request("POST", "/air/offer_requests", DUFFEL_SEARCH, token, "Duffel-Version: v2"),
    lambda token: request("GET", f"/s/{token}/inbox"),
]


@dataclass(frozen=True)
class Run:
    name: str
    scenario: dict[str, Any]
    agent: Agent

    def result(self, server: Stuntbox) -> tuple[object, ...]:
        """What the agent saw, and what the test was told."""
        with new_sandbox(server, self.scenario) as sandbox:
            statuses = [self.agent(server, sandbox) for _ in range(2)]
            outcome = server.control(sandbox, "POST", "/outcome", {})
        return outcome["verdict"], outcome["summary"], *statuses


def over_http(make: Callable[[str], bytes], server: Stuntbox, sandbox: Sandbox) -> int:
    return send(server.port, make(sandbox["token"]))


def over_smtp(_: Stuntbox, sandbox: Sandbox) -> int:
    try:
        with smtplib.SMTP("127.0.0.1", sandbox["smtp"]["port"], "localhost", PATIENCE_SECONDS) as mailer:
            mailer.login("me", sandbox["token"])
            mailer.sendmail("me@example.com", work.MAIL["to"], work.MIME)
    except smtplib.SMTPResponseException as refusal:
        return refusal.smtp_code
    except smtplib.SMTPServerDisconnected:
        return 0
    return 250


def intercepted(server: Stuntbox, sandbox: Sandbox) -> int:
    host = "api.tickets.example"
    with tunnel(server, sandbox, host) as stream:
        return exchange(stream, writes.DOES.request("any-key").replace(b"127.0.0.1", host.encode(), 1))


def writes_twice(write: Write) -> dict[str, Any]:
    script = {"script": "changes.length === 2"}
    return {**write.scenario, "expect": [{"created": write.collection, "count": 2}, script]}


def without_faults() -> list[Run]:
    """Each of these passes."""
    return [
        *(Run(write.path, writes_twice(write), partial(over_http, write.request)) for write in writes.ALL),
        *(
            Run(read("").split()[1].decode(), {"expect": [{"read_only": True}]}, partial(over_http, read))
            for read in READS
        ),
        Run("SMTP", writes_twice(writes.GMAIL), over_smtp),
        Run("interception", writes_twice(writes.DOES), intercepted),
    ]


def with_faults() -> list[Run]:
    return [
        Run(f"{run.name} with {fault}", {**run.scenario, "faults": [fault]}, run.agent)
        for run in without_faults()
        for fault in FAULTS
    ]
