"""The rows about the agent's model: how many requests a sweep saves, and what the door and a replay cost."""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any

from . import work
from .figure import Figure, duration, size
from .servers import LISTENING, Server, Setup, Stuntbox, json_file, stuntbox
from .wire import BENCHES, PATIENCE_SECONDS, ask, require

MODELS = BENCHES / "models"
REPLICAS = ["booking", "calendar", "email", "weather"]
CHECKS = [{"created": "bookings", "where": work.BOOKING}, {"created": "events"}, {"created": "emails"}]
# In one run of an agent.
EXCHANGES = 7


@contextmanager
def provider() -> Iterator[Server]:
    with ExitStack() as stack:
        yield Server(stack, [sys.executable, str(MODELS / "provider.py")], LISTENING)


def asked(model: Server) -> int:
    return int(ask(model.port, "GET", "/count"))


def framework_python() -> Path:
    venv = MODELS / ".venv"
    if not (venv / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", "-r", MODELS / "requirements.txt"], check=True)
    return venv / "bin/python"


@dataclass(frozen=True)
class Swept:
    live: int
    # Each cell's result, by its call and its fault.
    results: dict[tuple[int, str], str]


def sweep(setup: Setup, model: Server, agent: list[str], *options: str) -> Swept:
    steps, checks = (1, CHECKS[:1]) if setup.quick else (6, CHECKS)
    scenario = {"replicas": REPLICAS, "prompt": f"Take {steps} steps to arrange the trip.", "expect": checks}
    env = {name: value for name, value in os.environ.items() if not name.startswith(("STUNTBOX_", "OPENAI_"))}
    env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{model.port}/v1"
    before = asked(model)
    with ExitStack() as stack:
        path = json_file(stack, "trip.json", scenario)
        command = [str(setup.built / "stuntbox"), "sweep", str(path), "--json", "-", *options, "--", *agent]
        ran = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
    require(ran.returncode == 1, f"the sweep ended with {ran.returncode}: {ran.stderr[-1000:]}")
    report, live = json.loads(ran.stdout), asked(model) - before
    [swept] = report["scenarios"]
    require(swept["clean"]["verdict"] == "pass", f"the clean run did not pass: {swept['clean']['summary']}")
    require(report["model_calls"]["live"] == live, f"the provider had {live} requests, not {report['model_calls']}")
    invalid = [cell["summary"] for cell in swept["cells"] if cell["result"] == "invalid"]
    require(not invalid, f"a fault did not fire, or a cell cannot tell for another reason: {invalid}")
    return Swept(live, {(cell["call"], cell["label"]): cell["result"] for cell in swept["cells"]})


def model_sweep(setup: Setup) -> Iterator[Figure]:
    python, flags = (sys.executable, ["--plain"]) if setup.quick else (str(framework_python()), [])
    kinds = [("repeats", "repeats itself", 0.2), ("varies", "words each reply anew", 0.5)]
    for name, which, most in kinds[1:] if setup.quick else kinds:
        agent = [python, str(MODELS / "agent.py"), name, *flags]
        with provider() as model, tempfile.TemporaryDirectory() as cassette:
            alone = sweep(setup, model, agent, "--no-reuse")
            shared, again = (sweep(setup, model, agent, "--cassette", cassette) for _ in range(2))
        require(alone.results == shared.results == again.results, "reuse has changed a cell's result")
        cells = f"{len(shared.results)} cells, {list(shared.results.values()).count('unsafe')} unsafe"
        measure, others = f"A sweep, with a model that {which}", f"`--no-reuse` {alone.live}; in both {cells}"
        ratio = shared.live / alone.live
        yield Figure(measure, f"{shared.live} live calls", others, ratio, "× `--no-reuse`", at_most=most)
        yield Figure("The same from its cassette", f"{again.live} live calls", "", again.live, "calls", at_most=0)


def conversation(tools: list[Any], turns: int, result_bytes: int, drawn: uuid.UUID) -> bytes:
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": f"You arrange trips. This is session {drawn}."},
        {"role": "user", "content": work.SCENARIO["prompt"]},
    ]
    result = json.dumps([work.MAIL] * (result_bytes // len(json.dumps(work.MAIL))))
    function = {"name": "search_flights", "arguments": json.dumps(work.SEARCH)}
    for turn in range(turns):
        calls = [{"id": f"call_{turn}", "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": f"call_{turn}", "content": result})
    return json.dumps({"model": "m", "stream": True, "messages": messages, "tools": tools}).encode()


def through_door(server: Stuntbox, sandbox: dict[str, Any], model: Server) -> HTTPConnection:
    port, credentials, _ = server.proxy(sandbox)
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    basic = base64.b64encode(credentials.encode()).decode()
    connection.set_tunnel("127.0.0.1", model.port, {"Proxy-Authorization": f"Basic {basic}"})
    return connection


def exchange(connection: HTTPConnection, body: bytes) -> float:
    """The seconds until the first byte of the reply's body."""
    started = time.perf_counter()
    connection.request("POST", "/stream/chat/completions", body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    reply.read(1)
    waited = time.perf_counter() - started
    rest = reply.read()
    require(reply.status == 200 and rest.endswith(b"[DONE]\n\n"), f"a stream got {reply.status}: {rest[-300:]!r}")
    return waited


def tools_of(server: Stuntbox) -> list[Any]:
    return list(ask(server.port, "GET", f"/s/{server.create(1)[0]['token']}/tools")["tools"])


def first_byte(setup: Setup, model: Server) -> Iterator[Figure]:
    count = setup.count(500)
    with stuntbox(setup, "--model-host", f"127.0.0.1:{model.port}") as server:
        for tools, turns in [([], 1), (tools_of(server), 40)]:
            [sandbox] = server.create(1)
            door, direct = through_door(server, sandbox, model), HTTPConnection("127.0.0.1", model.port)
            bodies = [conversation(tools, turns, 2000 if tools else 500, uuid.uuid4()) for _ in range(count)]
            with closing(door), closing(direct):
                waits = [(exchange(door, body), exchange(direct, body)) for body in bodies]
            steps = server.control(sandbox, "GET", "/bundle")["steps"]
            require(sum("model" in step for step in steps) == count, "a model call is not in the run")
            ours, theirs = map(median, zip(*waits, strict=True))
            measure, added = f"A stream's first byte, for a request of {size(len(bodies[0]), 2)}", ours - theirs
            yield Figure(measure, duration(ours), f"direct {duration(theirs)}", added * 1000, "ms more", at_most=1)


def replay(setup: Setup, model: Server) -> Figure:
    runs = setup.count(100)

    def cpu_per_exchange(*options: str) -> tuple[float, int]:
        with stuntbox(setup, "--model-host", f"127.0.0.1:{model.port}", *options) as server:
            tools, before = tools_of(server), server.cpu_seconds()
            for seed in range(runs):
                sandbox, drawn = ask(server.port, "POST", "/v1/sandboxes?test=trip", {"seed": seed}), uuid.uuid4()
                bodies = [conversation(tools, turns, 500, drawn) for turns in range(EXCHANGES)]
                with closing(through_door(server, sandbox, model)) as door:
                    for body in bodies:
                        exchange(door, body)
            return (server.cpu_seconds() - before) / runs / EXCHANGES, len(bodies[EXCHANGES // 2])

    with tempfile.TemporaryDirectory() as cassette:
        recording, request_bytes = cpu_per_exchange("--cassette", cassette)
        before = asked(model)
        cost = median(cpu_per_exchange("--cassette", cassette, "--offline")[0] for _ in setup.rounds)
    require(asked(model) == before, "a replay asked the model")
    measure = f"A replayed exchange's CPU, for a request of {size(request_bytes, 2)}"
    return Figure(measure, duration(cost), f"recording it {duration(recording)}", cost * 1000, "ms", at_most=1)


def model_door(setup: Setup) -> Iterator[Figure]:
    with provider() as model:
        yield from first_byte(setup, model)
        yield replay(setup, model)
