"""The rows about memory, which is the resident size of the server's process."""

import time
from collections.abc import Iterator

from . import work
from .figure import Figure, size
from .servers import Setup, emulate, stuntbox
from .wire import PATIENCE_SECONDS, pipeline, request, require

FLAT = 1.25


def idle(setup: Setup) -> Iterator[Figure]:
    count = setup.count(100_000)
    with emulate() as peer:
        theirs = f"emulate {size(peer.command(f'grow {setup.count(500)}'))}"
    with stuntbox(setup) as server:
        before = server.resident_bytes()
        sandboxes = server.create(count, work.SCENARIO)
        each = (server.resident_bytes() - before) / count
        require(server.metric("sandboxes") == count, "not every sandbox is live")
        measure = f"Memory per idle sandbox, {count:,} live"
        yield Figure(measure, size(each), theirs, each / 1024, "KiB", at_most=8, sizing=("idle_bytes", each))

        used = sandboxes[::5]
        before = server.resident_bytes()
        replies = pipeline(server.port, [step for sandbox in used for step in work.rollout(sandbox)])
        require(sum(reply.startswith(b'{"passed":true') for reply in replies) == len(used), "an outcome did not pass")
        each += (server.resident_bytes() - before) / len(used)
        yield Figure("The same after three calls and an outcome", size(each), sizing=("used_bytes", each))

        used = used[::5]
        before = server.resident_bytes()
        calls = [step for sandbox in used for step in work.rollout(sandbox)[:3]] * 5
        list(pipeline(server.port, calls))
        each_call = (server.resident_bytes() - before) / len(calls)
        yield Figure("Memory per further call", size(each_call), sizing=("call_bytes", each_call))


def million(setup: Setup) -> Iterator[Figure]:
    count = setup.count(1_000_000)
    with stuntbox(setup, f"--max-sandboxes={count}") as server:
        before = server.resident_bytes()
        for _ in pipeline(server.port, [request("POST", "/v1/sandboxes")] * count):
            pass
        each = (server.resident_bytes() - before) / count
        require(server.metric("sandboxes") == count, "not every sandbox is live")
    yield Figure(f"Memory per default sandbox, {count:,} live", size(each), "", each / 1024, "KiB", at_most=2)


def churn(setup: Setup) -> Iterator[Figure]:
    batch, batches = setup.count(1000), 10 if setup.quick else 1000
    with stuntbox(setup) as server:
        resident = []
        for _ in range(batches):
            server.delete(server.create(batch, work.SCENARIO))
            resident.append(server.resident_bytes())
        require(server.metric("sandboxes_made_total") == batch * batches, "not every sandbox was made")
        require(server.metric("sandboxes") == server.metric("stored_bytes") == 0, "something is left")
    early, late = max(resident[: batches // 10]), max(resident)
    others = f"{size(early)} in the first tenth"
    yield Figure(f"Peak over {batch * batches:,} made and deleted", size(late), others, late / early, "×", at_most=FLAT)


def expiry(setup: Setup) -> Iterator[Figure]:
    wave, waves = setup.count(20_000), 1 if setup.quick else 8
    with stuntbox(setup) as server:
        peaks = []
        for _ in range(waves):
            server.create(wave, {**work.SCENARIO, "ttl_seconds": setup.seconds(2)})
            deadline = time.monotonic() + PATIENCE_SECONDS
            while server.metric("sandboxes") > 0 or server.metric("stored_bytes") > 0:
                require(time.monotonic() < deadline, "the sandboxes did not expire")
                time.sleep(0.1)
            peaks.append(server.resident_bytes(peak=True))
    early, late = max(peaks[:2]), peaks[-1]
    measure = f"Peak over {waves} waves of {wave:,} that expire"
    yield Figure(measure, size(late), f"{size(early)} in the first two", late / early, "×", at_most=FLAT)
