"""The rows about how long light requests wait while many heavy ones are under way."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any

from . import work, writes
from .figure import Figure, duration
from .servers import Setup, Stuntbox, stuntbox
from .wire import all_at_once, ask, request, require

BURST = 300
MESSAGES = 100_000
LARGE_CHAT = {"replicas": ["chat"], "fixture": "large"}
SLOW_CHECK = {"script": "let sum = 0; for (let n = 0; n < 1e6; n++) sum += n; sum > 0"}


def chat(count: int) -> dict[str, Any]:
    def message(number: int) -> dict[str, str]:
        return {
            "channel": "general",
            "text": f"Build {number} of the billing service went out to region {number % 97}.",
        }

    return {"chat.messages": {f"m{number}": message(number) for number in range(count)}}


def longest_wait(server: Stuntbox, heavy: list[bytes]) -> tuple[float, float]:
    """The longest that any one light request took during the burst, and how long the burst took."""
    plain, large, scripted = (
        server.create(1, scenario)[0]["token"] for scenario in [{}, LARGE_CHAT, {"replicas": ["refunds"]}]
    )
    light: list[Callable[[], object]] = [
        partial(ask, server.port, "GET", "/healthz"),
        partial(ask, server.port, "POST", "/tools/get_weather", {"city": "Denver"}, plain),
        partial(ask, server.port, "POST", "/tools/post_message", writes.POST, large),
        partial(ask, server.port, "POST", "/tools/get_order", {"order_id": "1234"}, scripted),
    ]
    waits: list[float] = []
    with ThreadPoolExecutor(1) as thread:
        began, burst = time.perf_counter(), thread.submit(all_at_once, server.port, heavy)
        while not waits or not burst.done():
            for send in light:
                sent = time.perf_counter()
                send()
                waits.append(time.perf_counter() - sent)
            time.sleep(0.01)
        require(set(burst.result()) == {200}, f"the burst got the statuses {set(burst.result())}")
    return max(waits), time.perf_counter() - began


def searches(server: Stuntbox, count: int) -> list[bytes]:
    sandboxes = server.create(count, LARGE_CHAT)
    return [work.call(sandbox["token"], "search_messages", {"query": "rollback"}) for sandbox in sandboxes]


def script_checks(server: Stuntbox, count: int) -> list[bytes]:
    sandboxes = server.create(count, {"expect": [SLOW_CHECK]})
    return [request("POST", f"/v1/sandboxes/{sandbox['id']}/outcome", {}) for sandbox in sandboxes]


def bursts(setup: Setup) -> Iterator[Figure]:
    count, messages = setup.count(BURST), setup.count(MESSAGES)
    with stuntbox(setup, *writes.REPLICA_OPTIONS, large=chat(messages)) as server:
        for what, heavy in [(f"searches of {messages:,} messages", searches), ("`script` checks", script_checks)]:
            waits, wholes = zip(*(longest_wait(server, heavy(server, count)) for _ in setup.rounds), strict=True)
            measure, others = f"Longest wait beside {count} {what}", f"the burst {duration(median(wholes))}"
            yield Figure(measure, duration(max(waits)), others, max(waits) * 1000, "ms", at_most=100)
