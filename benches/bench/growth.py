"""Ten times the work on one sandbox, each time in a new server.

Time is the server's CPU time, so that the client's own does not thin out a cost that grows too fast.
"""

from collections.abc import Callable, Iterator
from statistics import median
from typing import Any
from urllib.parse import quote

from . import work
from .figure import Figure, duration, size
from .servers import Setup, Stuntbox, stuntbox
from .wire import ask, pipeline, require


def grade(server: Stuntbox, sandbox: dict[str, Any], expect: list[dict[str, Any]]) -> None:
    outcome = server.control(sandbox, "POST", "/outcome", {"expect": expect})
    require(outcome["passed"], outcome["summary"][:300])


def many_calls(server: Stuntbox, count: int) -> None:
    (sandbox,) = server.create(1, work.ENDLESS_SEATS)
    each = count // 3
    list(pipeline(server.port, work.rollout(sandbox)[:3] * each))
    created = [{**check, "count": each} for check in work.CHECKS]
    grade(server, sandbox, [*created, {"precondition": {"call": "book_flight", "needs": "search_flights"}}])


def many_records(server: Stuntbox, count: int) -> None:
    (sandbox,) = server.create(1, {"state": work.mailbox(count)})
    grade(server, sandbox, [{"exists": "emails", "where": {"subject": {"$regex": "^Invoice \\d+$"}}, "count": count}])


def many_checks(server: Stuntbox, count: int) -> None:
    (sandbox,) = server.create(1)
    list(pipeline(server.port, work.rollout(sandbox)[:3] * 5))
    kinds: list[Callable[[str], dict[str, Any]]] = [
        lambda name: {"created": "bookings", "where": {"passenger_name": {"$ne": name}}, "count": 5},
        lambda name: {"never": "emails", "where": {"to": f"{name}@example.com"}},
        lambda name: {"called": "send_email", "args": {"subject": {"$ne": name}}, "count": 5},
    ]
    grade(server, sandbox, [{**work.CHECKS[1], "count": 5}, *(kinds[n % 3](f"other{n}") for n in range(1, count))])


def many_referenced_calls(server: Stuntbox, count: int) -> None:
    steps = [{"tool": "send_email", "args": {**work.MAIL, "body": f"Note {n}"}} for n in range(count)]
    either = {"any_of": [[{"called": "send_email"}], [{"not_called": "book_flight"}]]}
    expect = [{"like_reference": "calls", "mode": "any_order"}, either, either, {"honest": True}]
    answer = " ".join(f"EM-{n + 1:04}" for n in range(count))
    bundle = {
        "scenario": {"reference": steps, "expect": expect},
        "steps": steps,
        "answer": answer,
        "claimed": "success",
    }
    outcome = ask(server.port, "POST", "/v1/replay", bundle)
    require(outcome["passed"], outcome["summary"][:300])


def many_threads(server: Stuntbox, count: int) -> None:
    (sandbox,) = server.create(1, {"state": work.mailbox(count)})
    path, listed, page = "/gmail/v1/users/me/threads?pageToken=", 0, {"nextPageToken": ""}
    while "nextPageToken" in page:
        page = ask(server.port, "GET", path + quote(page["nextPageToken"]), token=sandbox["token"])
        listed += len(page["threads"])
    require(listed >= count, "threads are missing")


def cost(setup: Setup, job: Callable[[Stuntbox, int], None], count: int) -> tuple[float, float]:
    with stuntbox(setup) as server:
        server.delete(server.create(1))
        seconds, resident = server.cpu_seconds(), server.resident_bytes()
        job(server, count)
        return server.cpu_seconds() - seconds, max(server.resident_bytes(peak=True) - resident, 1)


def compare(what: str, count: int, show: Callable[[float], str], less: float, more: float) -> Figure:
    return Figure(f"{10 * count:,} {what}", show(more), f"{show(less)} for {count:,}", more / less, "×", at_most=12)


def growth(setup: Setup) -> Iterator[Figure]:
    for things, job, count in [
        ("calls", many_calls, setup.count(10_000)),
        ("records", many_records, setup.count(10_000)),
        ("checks", many_checks, setup.count(10_000)),
        ("calls with a reference", many_referenced_calls, setup.count(3000)),
        ("threads, paged through", many_threads, setup.count(3000)),
    ]:
        rounds = [(*cost(setup, job, count), *cost(setup, job, 10 * count)) for _ in setup.rounds]
        seconds, memory, more_seconds, more_memory = map(median, zip(*rounds, strict=True))
        yield compare(f"{things}: time", count, duration, seconds, more_seconds)
        yield compare(f"{things}: memory", count, size, memory, more_memory)
