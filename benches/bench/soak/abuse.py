"""The bad neighbours. Each does one bounded thing, and cleans up or lets its sandbox expire."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from random import Random
from typing import Any

from .. import work, writes
from ..servers import Stuntbox
from ..wire import request, require
from .client import connect, new_sandbox, send
from .runs import READS

MIB = 1 << 20
RUNAWAYS = ["spin", "swallow", "search", "hoard", "recurse", "stall_in_result"]
ODD_VALUES: list[Any] = [None, True, -1, 1e308, 2**64, "", "\0", "é" * 5000, "9999-99-99", [], [[]], {}, {"$ref": "#"}]


def runaway_scripts(server: Stuntbox, random: Random) -> None:
    with new_sandbox(server, {"replicas": ["unruly"]}) as sandbox:
        send(server.port, work.call(sandbox["token"], "vandalise", {}))
        tool = random.choice(RUNAWAYS)
        require(send(server.port, work.call(sandbox["token"], tool, {})) == 500, f"{tool} was not stopped")


def odd_arguments(server: Stuntbox, random: Random) -> None:
    write = random.choice([write for write in writes.ALL if write.body and isinstance(write.body, dict)])
    with new_sandbox(server, write.scenario) as sandbox:
        for value in ODD_VALUES:
            body = {**dict(write.body), random.choice(list(write.body)): value}  # type: ignore[arg-type]
            status = send(server.port, writes.Write(write.replica, "", write.path, body).request(sandbox["token"]))
            require(0 < status < 500 or status == 501, f"{write.path} answered {status} to {str(body)[:300]}")


def damaged_requests(server: Stuntbox, random: Random) -> None:
    write = random.choice(writes.ALL)
    with new_sandbox(server, write.scenario) as sandbox:
        whole = random.choice([write.request, *READS])(sandbox["token"])
        ports = [server.port] * 4 + [sandbox["smtp"]["port"], server.proxy(sandbox)[0]]
        for port in ports:
            damaged = bytearray(random.choice([whole, whole, b"CONNECT api.tickets.example:443 HTTP/1.1\r\n\r\n"]))
            for _ in range(random.randrange(1, 4)):
                damaged[random.randrange(len(damaged))] = random.randrange(256)
            with connect(port) as stream, suppress(OSError):
                stream.settimeout(0.05)
                stream.sendall(damaged)
                stream.recv(1)


def past_the_limits(server: Stuntbox, _: Random) -> None:
    with new_sandbox(server, {"stubs": [{"name": "note"}]}) as sandbox:
        nested: object = None
        for _depth in range(100):
            nested = [nested]
        for args, status in [({"text": "x" * 2 * MIB}, 413), ({"list": nested}, 400)]:
            require(send(server.port, work.call(sandbox["token"], "note", args)) == status, f"no {status} was given")


def costly_searches(server: Stuntbox, _: Random) -> None:
    with new_sandbox(server, {}) as sandbox:
        send(server.port, work.call(sandbox["token"], "send_email", {**work.MAIL, "body": "a " * 200_000}))
        query = " OR ".join(f'"{"a " * 490}b{number}"' for number in range(4))
        require(send(server.port, work.call(sandbox["token"], "search_emails", {"query": query})) == 200, "no result")


def wrong_leaves(server: Stuntbox, _: Random) -> None:
    node = {"$ref": "#/$defs/node"}
    options = [{"properties": {"op": {"const": op}, "of": node}, "type": "object"} for op in ["and", "or", "not"]]
    schema = {"properties": {"of": node}, "$defs": {"node": {"anyOf": options}}}
    args: object = 1
    for _depth in range(40):
        args = {"op": "not", "of": args}
    with new_sandbox(server, {"stubs": [{"name": "filter", "parameters": schema}]}) as sandbox:
        require(send(server.port, work.call(sandbox["token"], "filter", {"of": args})) == 400, "a wrong leaf passed")


def unread_replies(server: Stuntbox, _: Random) -> None:
    with new_sandbox(server, {}) as sandbox, ExitStack() as stack:
        for _mail in range(4):
            send(server.port, work.call(sandbox["token"], "send_email", {**work.MAIL, "body": "x" * (MIB - 200)}))
        for what in ["calls", "state", "changes", "bundle"]:
            stream = stack.enter_context(connect(server.port))
            stream.sendall(request("GET", f"/v1/sandboxes/{sandbox['id']}/{what}"))
            stream.recv(1)
        time.sleep(0.2)


def hung_and_abandoned(server: Stuntbox, _: Random) -> None:
    with ExitStack() as stack:
        for sandbox in server.create(50, {"faults": [{"kind": "hang"}], "ttl_seconds": 1}):
            stack.enter_context(connect(server.port)).sendall(work.call(sandbox["token"], "send_email", work.MAIL))
        time.sleep(0.2)


ALL: list[Callable[[Stuntbox, Random], None]] = [
    runaway_scripts,
    odd_arguments,
    damaged_requests,
    past_the_limits,
    costly_searches,
    wrong_leaves,
    unread_replies,
    hung_and_abandoned,
]
