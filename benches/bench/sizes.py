"""The rows that take a service's main write and main list through each of its interfaces, at two sizes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any

from . import lists, work, writes
from .figure import Figure, rate
from .lists import PAGE, Read
from .servers import Emulate, Setup, Stuntbox, bare, emulate, stuntbox
from .speed import call_rate, echo_rate, in_turns
from .wire import require, send_one, wrk
from .writes import Write

SIZES = [1_000, 100_000]
# A short round adds few records to a sandbox, so the smaller size stays near its own.
SECONDS = 1
PEER_SEED = {
    **work.emulate_seed(["acme"] * 200),
    "github": {"users": [{"login": "acme"}], "repos": [{"owner": "acme", "name": "shop"}]},
    # It has a team ENG already, with another id.
    "linear": {"users": [{"email": "acme"}], "teams": [{"id": writes.ENG_ID, "key": "WEB", "name": "Web"}]},
}


@dataclass(frozen=True)
class Interface:
    # What the write is called. The read has its own name.
    measure: str
    write: Write
    read: Read
    # The service of emulate that has both calls.
    peer: str | None = None

    @property
    def share_of_bare(self) -> float:
        return 0.2 if self.write.path == "/graphql" else 0.5

    @property
    def scenario(self) -> dict[str, Any]:
        return {**self.write.scenario, "fixture": "large"}


@dataclass(frozen=True)
class Service:
    # The record with this number, for the collection that its writes add to.
    record: Callable[[int], dict[str, Any]]
    interfaces: list[Interface]

    def fixture(self, count: int) -> dict[str, Any]:
        write = self.interfaces[0].write
        records = {f"record{number}": self.record(number) for number in range(count)}
        return {f"{write.replica}.{write.collection}": records}


GITHUB = Service(
    lambda number: {"repo": "acme/shop", "title": f"Issue {number}", "body": writes.TEXT},
    [
        Interface("`create_issue`", writes.CREATE_ISSUE, lists.LIST_ISSUES),
        Interface("GitHub create, REST", writes.GITHUB, lists.GITHUB, "github"),
        Interface("GitHub create, GraphQL", writes.GITHUB_GRAPHQL, lists.GITHUB_GRAPHQL),
    ],
)
DRIVE = Service(
    lambda number: {"name": f"Notes {number}.txt", "content": writes.TEXT},
    [
        Interface("`create_file`", writes.CREATE_FILE, lists.SEARCH_FILES),
        Interface("Drive create", writes.DRIVE, lists.DRIVE, "google"),
    ],
)
SHEETS = Service(
    lambda number: {"file": "refund-log", "cells": {"Payment": f"pi_{number}", "Amount": 20, "Reason": "It came late"}},
    [
        Interface("`append_rows`", writes.APPEND_ROWS, lists.READ_SHEET),
        Interface("Sheets append", writes.SHEETS, lists.SHEETS),
    ],
)
LINEAR = Service(
    lambda number: {"team": "ENG", "title": f"Ticket {number}", "description": writes.TEXT},
    [
        Interface("`create_ticket`", writes.CREATE_TICKET, lists.SEARCH_TICKETS),
        Interface("Linear create", writes.LINEAR, lists.LINEAR, "linear"),
    ],
)


def answer(port: int, message: bytes) -> Any:
    """GraphQL's errors have the status 200, so wrk does not see them."""
    reply = send_one(port, message)
    require("errors" not in reply, f"the server answered {str(reply)[:300]}")
    return reply


def check_page(port: int, read: Read, token: str) -> None:
    require(len(read.rows(answer(port, read.request(token)))) == PAGE, f"the page of {read.path} is not full")


def check_replies(server: Stuntbox, interface: Interface, count: int) -> None:
    (sandbox,) = server.create(1, interface.scenario)
    held = server.control(sandbox, "GET", f"/state/{interface.write.collection}")
    require(len(held) >= count, "the fixture's records are missing")
    answer(server.port, interface.write.request(sandbox["token"]))
    check_page(server.port, interface.read, sandbox["token"])
    server.delete([sandbox])


def peer_rate(setup: Setup, peer: Emulate, call: Write | Read) -> float:
    """Its writes begin with no records, which is its fastest."""
    if isinstance(call, Write):
        peer.command("reset")
    requests = [call.request(token) for token in PEER_SEED["tokens"]]
    load = wrk(peer.port, requests, setup.wrk_seconds(SECONDS))
    # It works through what wrk left behind before it answers this, and then leaves the cores alone.
    answer(peer.port, requests[0])
    return load.per_second


def fill(peer: Emulate, interface: Interface, count: int) -> None:
    """By its own write, since not each of its services takes records as a seed."""
    peer.command("reset")
    for token in islice(cycle(PEER_SEED["tokens"]), count):
        answer(peer.port, interface.write.request(token))
    check_page(peer.port, interface.read, "token0")


def figures(setup: Setup, servers: dict[int, Stuntbox], interface: Interface) -> Iterator[Figure]:
    write, read, (few, many) = interface.write, interface.read, servers

    def rates(call: Write | Read, collection: str | None, *others: Callable[[], float]) -> list[float]:
        ours = partial(call_rate, setup, scenario=interface.scenario, make=call.request, collection=collection)
        theirs = [partial(peer_rate, setup, peer, call) for peer in peers]
        for warm_up in [] if setup.quick else theirs:
            warm_up()
        return in_turns(setup, *(partial(ours, one, seconds=SECONDS) for one in servers.values()), *others, *theirs)

    def beside_peers(measure: str, ours: float, theirs: list[float]) -> Iterator[Figure]:
        for one in theirs:
            others = f"emulate {rate(one)}"
            yield Figure(f"{measure}, beside emulate", rate(ours), others, ours / one, "× emulate", at_least=5)

    for count, server in servers.items():
        check_replies(server, interface, count)
    with ExitStack() as stack:
        peers = [stack.enter_context(emulate(PEER_SEED, interface.peer))] if interface.peer else []
        limit = partial(echo_rate, setup, stack.enter_context(bare(setup)), write.body, SECONDS)
        small, large, most, *theirs = rates(write, write.collection, limit)
        both, share = f"{rate(small)} at {few:,}; {rate(large)} at {many:,}", min(small, large) / most
        yield Figure(interface.measure, both, f"bare axum {rate(most)}", share, "× bare axum", interface.share_of_bare)
        yield from beside_peers(interface.measure, small, theirs)
        for peer in peers:
            fill(peer, interface, few)
        small, large, *theirs = rates(read, None)
        others = f"{rate(small)} at {few:,}"
        yield Figure(read.measure, f"{rate(large)} at {many:,}", others, small / large, "× its time", at_most=2)
        yield from beside_peers(read.measure, small, theirs)


def service(which: Service, setup: Setup) -> Iterator[Figure]:
    with ExitStack() as stack:
        counts = [max(setup.count(size), PAGE) for size in SIZES]
        servers = {count: stack.enter_context(stuntbox(setup, large=which.fixture(count))) for count in counts}
        for interface in which.interfaces:
            yield from figures(setup, servers, interface)
