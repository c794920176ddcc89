"""The servers that are measured, each a child process on a free port of the loopback interface."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from .wire import BENCHES, Unsound, ask, fetch, pipeline, request

WIREMOCK_JAR = BENCHES / "node_modules/wiremock/build/wiremock-standalone-3.13.2.jar"
LISTENING = r"listening on http://127\.0\.0\.1:(\d+)"


@dataclass(frozen=True)
class Setup:
    """The folder of Cargo's output, and how long and how large the measurements are."""

    built: Path
    quick: bool
    # The folder of the last release's program, to compare calls and grading with.
    earlier: Path | None = None

    @property
    def builds(self) -> list["Setup"]:
        """This one, and then the last release's if there is one."""
        return [self, replace(self, built=self.earlier)] if self.earlier else [self]

    @property
    def rounds(self) -> range:
        return range(1 if self.quick else 5)

    def seconds(self, full: int) -> int:
        return 1 if self.quick else full

    def wrk_seconds(self, full: int) -> float:
        return 0.15 if self.quick else full

    def count(self, full: int) -> int:
        return max(full // 500, 2) if self.quick else full


def build(quick: bool) -> Path:
    # With --workspace, a debug build shares its dependencies with the tests.
    command = ["cargo", "build", "--locked", "--workspace" if quick else "--release", "--bin", "stuntbox"]
    command += ["--examples", "--message-format", "json-render-diagnostics"]
    output = subprocess.run(command, cwd=BENCHES, check=True, stdout=subprocess.PIPE, text=True).stdout
    programs = [Path(path) for line in output.splitlines() if (path := json.loads(line).get("executable"))]
    return next(program.parent for program in programs if program.name == "stuntbox")


class Server:
    def __init__(self, stack: ExitStack, command: list[str], announcement: str, log: IO[str] | None = None) -> None:
        env = {name: value for name, value in os.environ.items() if not name.startswith("STUNTBOX_")}
        self.started = time.perf_counter()
        self.process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True, env=env)
        )
        stack.callback(self.process.kill)
        while not (found := re.search(announcement, self.read_line())):
            pass
        self.port = int(found[1])

    def read_line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            raise Unsound(f"{self.process.args!r} ended")
        return line

    def resident_bytes(self, *, peak: bool = False) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:" if peak else "VmRSS:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        # The id of a process's CPU clock, as Linux's clock_getcpuclockid makes it.
        return time.clock_gettime(~self.process.pid << 3 | 2)


class Stuntbox(Server):
    def create(self, count: int, scenario: object = None) -> list[dict[str, Any]]:
        return [json.loads(made) for made in pipeline(self.port, [request("POST", "/v1/sandboxes", scenario)] * count)]

    def control(self, sandbox: dict[str, Any], method: str, path: str = "", body: object = None) -> Any:
        return ask(self.port, method, f"/v1/sandboxes/{sandbox['id']}{path}", body)

    def delete(self, sandboxes: list[dict[str, Any]]) -> None:
        list(pipeline(self.port, [request("DELETE", f"/v1/sandboxes/{sandbox['id']}") for sandbox in sandboxes]))

    def proxy(self, sandbox: dict[str, Any]) -> tuple[int, str, str]:
        """The proxy's port, the credentials that select the sandbox, and the certificate to trust."""
        url = urlsplit(self.control(sandbox, "GET", "/env")["env"]["HTTPS_PROXY"])
        return url.port or 80, f"{url.username}:{url.password or ''}", fetch(self.port, "GET", "/ca.pem").decode()

    def metric(self, series: str) -> int:
        lines = fetch(self.port, "GET", "/metrics").decode().splitlines()
        return sum(int(line.split()[-1]) for line in lines if line.startswith(f"stuntbox_{series} "))


class Emulate(Server):
    def command(self, line: str) -> float:
        print(line, file=self.process.stdin, flush=True)
        return float(self.read_line())


def json_file(stack: ExitStack, name: str, content: object) -> Path:
    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


@contextmanager
def stuntbox(setup: Setup, *options: str, large: object = None, log: IO[str] | None = None) -> Iterator[Stuntbox]:
    """`large` becomes the fixture of that name."""
    with ExitStack() as stack:
        fixture = ["--fixture", f"large={json_file(stack, 'large.json', large)}"] if large else []
        yield Stuntbox(
            stack, [str(setup.built / "stuntbox"), "serve", "--port", "0", *options, *fixture], LISTENING, log
        )


@contextmanager
def bare(setup: Setup) -> Iterator[Server]:
    with ExitStack() as stack:
        yield Server(stack, [str(setup.built / "examples/bare")], LISTENING)


@contextmanager
def emulate(seed: object = None, service: str = "google") -> Iterator[Emulate]:
    with ExitStack() as stack:
        seed_file = [str(json_file(stack, "seed.json", seed))] if seed else []
        yield Emulate(stack, ["node", "--expose-gc", str(BENCHES / "emulate.mjs"), service, *seed_file], LISTENING)


@contextmanager
def wiremock() -> Iterator[Server]:
    """With one static stub at /echo, and without its journal and log, which is its fastest."""
    stub = {"request": {"method": "POST", "url": "/echo"}, "response": {"jsonBody": {"status": "sent"}}}
    with ExitStack() as stack:
        root = json_file(stack, "mappings/stub.json", stub).parents[1]
        command = ["java", "-jar", str(WIREMOCK_JAR), "--bind-address", "127.0.0.1", "--port", "0"]
        command += ["--root-dir", str(root), "--no-request-journal", "--disable-request-logging", "--disable-banner"]
        yield Server(stack, command, r"^port:\s+(\d+)")
