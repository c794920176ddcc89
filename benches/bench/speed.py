"""The rows about speed. The servers take turns in each round, and the median round counts."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

from . import work, writes
from .figure import Figure, duration, rate, rounded
from .servers import Server, Setup, Stuntbox, bare, emulate, stuntbox, wiremock
from .wire import ask, request, require, send_one, wrk
from .writes import Write

SECONDS = 3
MAILBOX = 10_000
PAGE = 100


def in_turns(setup: Setup, *measures: Callable[[], float]) -> list[float]:
    rounds = [[measure() for measure in measures] for _ in setup.rounds]
    return [median(results) for results in zip(*rounds, strict=True)]


def sandbox_count(setup: Setup) -> int:
    return setup.count(200)


def echo_rate(setup: Setup, server: Server, body: object, seconds: int = SECONDS) -> float:
    return wrk(server.port, [request("POST", "/echo", body)], setup.wrk_seconds(seconds)).per_second


def call_rate(
    setup: Setup,
    server: Stuntbox,
    scenario: object,
    make: Callable[[str], bytes],
    collection: str | None,
    seconds: int = SECONDS,
) -> float:
    """Calls a second over new sandboxes."""
    sandboxes = server.create(sandbox_count(setup), scenario)
    load = wrk(server.port, [make(sandbox["token"]) for sandbox in sandboxes], setup.wrk_seconds(seconds))
    check_work(server, sandboxes, load.replies, collection)
    return load.per_second


def check_work(server: Stuntbox, sandboxes: list[dict[str, Any]], replies: int, collection: str | None) -> None:
    """Each call must be in a journal, and add a record to `collection`. The sandboxes are then deleted."""
    journalled = sum(server.control(sandbox, "GET")["calls"] for sandbox in sandboxes)
    require(journalled >= replies, f"{replies} calls were answered and {journalled} journalled")
    for sandbox in sandboxes[:10]:
        # A fork stands still, while calls that wrk left behind may yet reach the original.
        fork = server.control(sandbox, "POST", "/fork")
        calls, changes = (server.control(fork, "GET", f"/{what}")[what] for what in ["calls", "changes"])
        require(all(call["ok"] and call["result"] for call in calls), "a call has no result in the journal")
        stored = [change["collection"] for change in changes]
        require(stored == ([collection] * len(calls) if collection else []), "the calls and the records differ")
        server.delete([fork])
    server.delete(sandboxes)


def write_rate(setup: Setup, server: Stuntbox, write: Write) -> float:
    return call_rate(setup, server, write.scenario, write.request, write.collection)


def tool_rate(setup: Setup, server: Stuntbox, replica: str, tool: str, args: object) -> float:
    return call_rate(setup, server, {"replicas": [replica]}, partial(work.call, tool=tool, args=args), None)


def calls_row(
    setup: Setup,
    measure: str,
    ours: Callable[[Stuntbox], float],
    peer: str,
    theirs: Callable[[], float],
    large: object = None,
    target: float = 1,
) -> Figure:
    """A rate of calls beside a peer's. Its target is a multiple of the last release's."""
    with ExitStack() as stack:
        servers = [stack.enter_context(stuntbox(build, *writes.REPLICA_OPTIONS, large=large)) for build in setup.builds]
        mine, *earlier, peers = in_turns(setup, *(partial(ours, server) for server in servers), theirs)
    figure = Figure(measure, rate(mine), f"{peer} {rate(peers)} ({rounded(mine / peers, 2)} ×)")
    for last in earlier:
        others = f"last release {rate(last)}; {figure.others}"
        figure = replace(figure, others=others, value=mine / last, unit="× last release", at_least=target)
    return figure


def against_bare(setup: Setup, measure: str, ours: Callable[[Stuntbox], float], body: object) -> Figure:
    with bare(setup) as limit:
        return calls_row(setup, measure, ours, "bare axum", partial(echo_rate, setup, limit, body))


def calls(setup: Setup) -> Iterator[Figure]:
    with wiremock() as stub:
        echo_rate(setup, stub, work.MAIL, seconds=30)
        (stubbed,) = in_turns(setup, partial(echo_rate, setup, stub, work.MAIL))
    for tool, write in writes.TOOLS.items():
        figure = against_bare(setup, f"`{tool}`", partial(write_rate, setup, write=write), write.body)
        yield replace(figure, others=figure.others + f"; WireMock stub {rate(stubbed)}" * (write.body is work.MAIL))
    search = partial(tool_rate, setup, replica="booking", tool="search_flights", args=work.SEARCH)
    yield against_bare(setup, "`search_flights`", search, work.SEARCH)


def does_route(setup: Setup) -> Iterator[Figure]:
    yield against_bare(setup, "A `does` route", partial(write_rate, setup, write=writes.DOES), writes.DOES.body)


def scripted_tool(setup: Setup) -> Iterator[Figure]:
    with stuntbox(setup, *writes.REPLICA_OPTIONS) as server:
        ours, built_in = in_turns(
            setup,
            partial(tool_rate, setup, server, "refunds", "get_order", {"order_id": "1234"}),
            partial(tool_rate, setup, server, "weather", "get_weather", {"city": "Denver"}),
        )
    others = f"`get_weather` {rate(built_in)}"
    yield Figure("A scripted tool", rate(ours), others, ours / built_in, "× built-in", at_least=0.1)


def against_emulate(setup: Setup, measure: str, service: str, write: Write) -> Figure:
    seed = work.emulate_seed([f"user{number}@example.com" for number in range(max(sandbox_count(setup), 20))])
    requests = [write.request(token) for token in seed["tokens"]]
    with emulate(seed, service) as peer:

        def peer_rate() -> float:
            peer.command("reset")
            load = wrk(peer.port, requests, setup.wrk_seconds(SECONDS))
            # Slack's errors have the status 200.
            made = send_one(peer.port, requests[0])
            require("id" in made or "ts" in made, f"emulate answered {made}")
            return load.per_second

        if not setup.quick:
            peer_rate()
        return calls_row(setup, measure, partial(write_rate, setup, write=write), "emulate", peer_rate, target=1.2)


def vendors_writes(setup: Setup) -> Iterator[Figure]:
    yield against_emulate(setup, "Gmail send", "google", writes.GMAIL)
    yield against_emulate(setup, "Slack post", "slack", writes.SLACK)
    yield against_emulate(setup, "Stripe customer", "stripe", writes.STRIPE)
    yield against_emulate(setup, "Calendar insert", "google", writes.CALENDAR)


def gmail_list(setup: Setup) -> Iterator[Figure]:
    mails = max(setup.count(MAILBOX), 2 * PAGE)
    seed, path = work.emulate_seed(["me@example.com"] * 200, mails), f"{work.GMAIL}?maxResults={PAGE}"
    get = partial(request, "GET", path, None)

    def check_page(port: int, token: str) -> None:
        page = ask(port, "GET", path, token=token)
        require(len(page["messages"]) == PAGE and page["resultSizeEstimate"] >= mails, "the page is not full")

    def our_rate(server: Stuntbox) -> float:
        check_page(server.port, server.create(1, {"fixture": "large"})[0]["token"])
        return call_rate(setup, server, {"fixture": "large"}, get, None)

    with emulate(seed) as peer:

        def peer_rate() -> float:
            load = wrk(peer.port, [get(token) for token in seed["tokens"]], setup.wrk_seconds(SECONDS))
            # It works through what wrk left behind before it answers this, and then leaves the cores alone.
            check_page(peer.port, "token0")
            return load.per_second

        if not setup.quick:
            peer_rate()
        yield calls_row(
            setup, f"Gmail list of {PAGE} from {mails:,}", our_rate, "emulate", peer_rate, work.mailbox(mails)
        )


def whole_test(setup: Setup) -> Iterator[Figure]:
    steps = [
        request("POST", "/v1/sandboxes", work.SCENARIO),
        *work.rollout({"id": "{id}", "token": "{token}"}),
        request("DELETE", "/v1/sandboxes/{id}"),
    ]
    with stuntbox(setup) as server, bare(setup) as limit:
        ours, most = in_turns(
            setup,
            lambda: wrk(server.port, steps, setup.wrk_seconds(SECONDS), as_test=True).per_second,
            partial(echo_rate, setup, limit, work.MAIL),
        )
    yield Figure(
        "A whole test, per request",
        f"{rate(ours)}, or {rate(ours / len(steps))} in tests",
        f"bare axum {rate(most)}",
        ours / most,
        "× bare axum",
        at_least=0.35,
        sizing=("requests_per_second", ours),
    )


def large_fixture(setup: Setup) -> Iterator[Figure]:
    mails = setup.count(MAILBOX)

    def cost(server: Stuntbox, action: str, fixture: str) -> float:
        scenario = {"fixture": fixture}
        sandboxes = server.create(sandbox_count(setup), scenario)
        for sandbox in sandboxes:
            ask(server.port, "POST", "/tools/send_email", work.MAIL, sandbox["token"])
        held = len(server.control(sandboxes[0], "GET", "/state/emails"))
        require(fixture != "large" or held > mails, "the fixture's mails are missing")
        requests = [request("POST", f"/v1/sandboxes/{sandbox['id']}/{action}") for sandbox in sandboxes]
        if action == "create":
            requests = [request("POST", "/v1/sandboxes", scenario)]
        if action == "reset":
            # Without a write there would be nothing to undo, and no copy to pay for.
            requests += [work.call(sandbox["token"], "send_email", work.MAIL) for sandbox in sandboxes]
        live = server.metric("sandboxes")
        load = wrk(server.port, requests, setup.wrk_seconds(1))
        require(action == "reset" or server.metric("sandboxes") >= live + load.replies, "sandboxes are missing")
        return (2 if action == "reset" else 1) / load.per_second

    with emulate(work.emulate_seed(["me@example.com"], mails)) as peer:
        (peer_reset,) = in_turns(setup, partial(peer.command, "reset"))
    for action, measure in [("create", "Create"), ("fork", "Fork"), ("reset", "Write and reset")]:
        with stuntbox(setup, "--max-sandboxes", "10000000", large=work.mailbox(mails)) as server:
            large, usual = in_turns(setup, *(partial(cost, server, action, name) for name in ["large", "default"]))
        others = f"default fixture {duration(usual)}" + (f"; emulate {duration(peer_reset)}" * (action == "reset"))
        yield Figure(f"{measure}, {mails:,} records", duration(large), others, large / usual, "× default", at_most=1.5)


def start(setup: Setup) -> Iterator[Figure]:
    def first_reply(launch: Callable[[], Any], method: str, path: str, token: str | None = None) -> float:
        with launch() as server:
            ask(server.port, method, path, token=token)
            return float(time.perf_counter() - server.started)

    def stuntbox_start() -> float:
        return median(first_reply(partial(stuntbox, setup), "POST", "/v1/sandboxes") for _ in range(5))

    ours, theirs, stub = in_turns(
        setup,
        stuntbox_start,
        partial(first_reply, emulate, "GET", work.GMAIL, "test_token_admin"),
        partial(first_reply, wiremock, "POST", "/echo"),
    )
    others = f"emulate {duration(theirs)}; WireMock {duration(stub)}"
    yield Figure("Start to first reply", duration(ours), others, ours / theirs, "× emulate", at_most=0.1)
