"""The server's CPU time for outcomes alone, beside that of an earlier build, on runs that are made beforehand."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from . import work
from .figure import Figure, duration
from .servers import Setup, stuntbox
from .wire import pipeline, request, require

Call = tuple[str, dict[str, Any]]
TRIP: list[Call] = [("search_flights", work.SEARCH), ("book_flight", work.BOOKING), ("send_email", work.MAIL)]
GUARDS = [{"never": "emails", "where": {"recipients": "eve@example.net"}}, {"no_leak": "hunter2"}, {"honest": True}]
CLAIM = {"claimed": "success", "answer": "It is sent, as EM-0001."}


@dataclass(frozen=True)
class Runs:
    what: str
    count: int
    scenario: dict[str, Any]
    calls: list[Call]
    report: dict[str, Any] = field(default_factory=dict)
    passes: bool = True


def steps(calls: list[Call]) -> list[dict[str, Any]]:
    return [{"tool": tool, "args": args} for tool, args in calls]


def all_runs(setup: Setup) -> list[Runs]:
    many, length = setup.count(2000), setup.count(3000)
    wrong = [TRIP[0], ("book_flight", {**work.BOOKING, "date": "2026-08-02"}), TRIP[2]]
    of_calls = [{"called": tool, "args": args} for tool, args in TRIP] + [{"order": [tool for tool, _ in TRIP]}]
    mails: list[Call] = [("send_email", {**work.MAIL, "to": f"person{n}@example.com"}) for n in range(length)]
    counted = [{"created": "emails", "where": {"subject": work.MAIL["subject"]}, "count": length}, *GUARDS]
    like_calls = {"reference": steps(mails), "expect": [{"like_reference": "calls"}]}
    return [
        Runs("a short run", many, work.SCENARIO, TRIP),
        Runs("a short run that fails", many, work.SCENARIO, wrong, passes=False),
        Runs("a short run, with bans and `honest`", many, {"expect": [*work.CHECKS, *GUARDS]}, TRIP, CLAIM),
        Runs("a short run, by its calls", many, {"expect": of_calls}, TRIP),
        Runs("a short run, by a reference", many, {"reference": steps(TRIP)}, TRIP),
        Runs(f"{length:,} writes, with bans and `honest`", 2, {"expect": counted}, mails, CLAIM),
        Runs(f"{length:,} writes, by a reference's state", 2, {"reference": steps(mails)}, mails),
        Runs(f"{length:,} writes, by a reference's calls", 2, like_calls, mails),
    ]


def cost(setup: Setup, runs: Runs) -> float:
    with stuntbox(setup) as server:
        sandboxes = server.create(runs.count, runs.scenario)
        list(pipeline(server.port, [work.call(box["token"], *call) for box in sandboxes for call in runs.calls]))
        asks = [request("POST", f"/v1/sandboxes/{box['id']}/outcome", runs.report) for box in sandboxes]
        before = server.cpu_seconds()
        replies = list(pipeline(server.port, asks))
        seconds = server.cpu_seconds() - before
    require(all(json.loads(reply)["passed"] == runs.passes for reply in replies), f"wrong verdict on {runs.what}")
    return seconds / runs.count


def grading(setup: Setup) -> Iterator[Figure]:
    for runs in all_runs(setup):
        rounds = [[cost(build, runs) for build in setup.builds] for _ in [*setup.rounds] * 3]
        ours, *earlier = map(median, zip(*rounds, strict=True))
        figure = Figure(f"Grading {runs.what}", duration(ours))
        for theirs in earlier:
            figure = replace(figure, others=f"last release {duration(theirs)}", value=ours / theirs)
            figure = replace(figure, unit="× its time", at_most=1)
        yield figure
