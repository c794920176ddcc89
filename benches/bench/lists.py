"""The rows about lists and searches of large data."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from operator import itemgetter
from statistics import median
from typing import Any

from .bursts import MESSAGES, chat
from .figure import Figure, duration
from .servers import Setup, Stuntbox, stuntbox
from .speed import in_turns
from .wire import ask, request, require
from .writes import VALUES

EVENTS = 10_000
REQUESTS = 20
PAGE = 30
START, END = "2026-08-03T00:00:00Z", "2026-08-10T00:00:00Z"


@dataclass(frozen=True)
class Read:
    measure: str
    path: str
    body: dict[str, Any] | None
    # The rows in a reply.
    rows: Callable[[Any], list[Any]]

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"

    def request(self, token: str) -> bytes:
        return request(self.method, self.path, self.body, token)


WEEK = {"start": START, "end": END}
CALENDAR = [
    Read("A week's list", "/tools/list_events", WEEK, lambda reply: reply["events"]),
    Read(
        "Calendar's list of a week",
        f"/calendar/v3/calendars/primary/events?timeMin={START}&timeMax={END}&singleEvents=true&orderBy=startTime",
        None,
        lambda reply: reply["items"],
    ),
    Read("Free time in a week", "/tools/find_free_time", WEEK, lambda reply: reply["free"]),
    Read(
        "Calendar's `freeBusy`",
        "/calendar/v3/freeBusy",
        {"timeMin": START, "timeMax": END, "items": [{"id": "primary"}]},
        lambda reply: reply["calendars"]["primary"]["busy"],
    ),
]
CHAT = [
    Read("A search that few match", "/tools/search_messages", {"query": "build 77"}, lambda reply: reply["messages"]),
    Read(
        "Slack's search that all match",
        "/api/search.messages?query=billing",
        None,
        lambda reply: reply["messages"]["matches"],
    ),
]

# gh's query for `issue list`.
GH_QUERY = """
fragment issue on Issue { number title url state updatedAt labels(first: 100) {
  nodes { id name description color } totalCount } stateReason }
query IssueList($owner: String!, $repo: String!, $limit: Int, $endCursor: String, $states: [IssueState!] = OPEN,
                $assignee: String, $author: String, $mention: String) {
  repository(owner: $owner, name: $repo) {
    hasIssuesEnabled
    issues(first: $limit, after: $endCursor, orderBy: {field: CREATED_AT, direction: DESC}, states: $states,
           filterBy: {assignee: $assignee, createdBy: $author, mentioned: $mention}) {
      totalCount nodes { ...issue } pageInfo { hasNextPage endCursor }
    }
  }
}"""
# The query of Linear's SDK has fields that emulate lacks.
LINEAR_QUERY = """
query Issues($first: Int) {
  issues(first: $first) {
    nodes { id identifier title description priority url updatedAt state { name } assignee { name } }
    pageInfo { hasNextPage endCursor }
  }
}"""
RANGE = f"Sheet1!A2:C{PAGE + 1}"

LIST_ISSUES = Read("`list_issues`", "/tools/list_issues", {"repo": "acme/shop", "limit": PAGE}, itemgetter("issues"))
GITHUB = Read("GitHub list, REST", f"/repos/acme/shop/issues?per_page={PAGE}", None, list)
GITHUB_GRAPHQL = Read(
    "GitHub list, GraphQL",
    "/graphql",
    {"query": GH_QUERY, "variables": {"owner": "acme", "repo": "shop", "limit": PAGE, "states": ["OPEN"]}},
    lambda reply: reply["data"]["repository"]["issues"]["nodes"],
)
SEARCH_FILES = Read("`search_files`", "/tools/search_files", {"limit": PAGE}, itemgetter("files"))
DRIVE = Read("Drive list", f"/drive/v3/files?pageSize={PAGE}&q=trashed%20%3D%20false", None, itemgetter("files"))
READ_SHEET = Read("`read_sheet`", "/tools/read_sheet", {"file": "refund-log", "range": RANGE}, itemgetter("rows"))
SHEETS = Read("Sheets range", f"{VALUES}/{RANGE}", None, itemgetter("values"))
SEARCH_TICKETS = Read("`search_tickets`", "/tools/search_tickets", {"limit": PAGE}, itemgetter("tickets"))
LINEAR = Read(
    "Linear list",
    "/graphql",
    {"query": LINEAR_QUERY, "variables": {"first": PAGE}},
    lambda reply: reply["data"]["issues"]["nodes"],
)


def calendar(count: int) -> dict[str, Any]:
    """Six meetings a day, with the week in their middle. One in 500 repeats each week, and one in 50 takes two days."""

    def event(number: int) -> dict[str, str]:
        start = datetime(2026, 8, 5, 9) + timedelta(hours=4 * (number - count // 2))
        end = start + timedelta(hours=48 if number % 50 == 25 else 1)
        series = {"recurrence": "RRULE:FREQ=WEEKLY"} if number % 500 == 499 else {}
        return {"title": f"Meeting {number}", "start": f"{start.isoformat()}Z", "end": f"{end.isoformat()}Z", **series}

    return {"calendar.events": {f"event{number}": event(number) for number in range(count)}}


def seconds_for(server: Stuntbox, replica: str, read: Read, counts: set[int]) -> float:
    (sandbox,) = server.create(1, {"replicas": [replica], "fixture": "large"})
    times = []
    for _ in range(REQUESTS):
        began = time.perf_counter()
        reply = ask(server.port, read.method, read.path, read.body, sandbox["token"])
        times.append(time.perf_counter() - began)
        counts.add(len(read.rows(reply)))
    server.delete([sandbox])
    return median(times)


def reads_of(setup: Setup, replica: str, fixture: object, reads: list[Read], size: str) -> Iterator[Figure]:
    with ExitStack() as stack:
        servers = [stack.enter_context(stuntbox(build, large=fixture)) for build in setup.builds]
        for read in reads:
            counts: set[int] = set()
            mine, *earlier = in_turns(setup, *(partial(seconds_for, one, replica, read, counts) for one in servers))
            require(len(counts) == 1 and 0 not in counts, f"{read.path} gave these numbers of rows: {counts}")
            figure = Figure(f"{read.measure}, {size}", duration(mine))
            for last in earlier:
                others = f"last release {duration(last)}"
                figure = Figure(figure.measure, figure.ours, others, last / mine, "× last release", at_least=5)
            yield figure


def large_lists(setup: Setup) -> Iterator[Figure]:
    events, messages = setup.count(EVENTS), setup.count(MESSAGES)
    yield from reads_of(setup, "calendar", calendar(events), CALENDAR, f"{events:,} events")
    yield from reads_of(setup, "chat", chat(messages), CHAT, f"{messages:,} messages")
