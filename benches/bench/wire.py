"""Requests as bytes, and the two ways to send many: wrk for a time, or a pipeline for a count."""

import json
import math
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

BENCHES = Path(__file__).parents[1]
CONNECTIONS = 64
TEST_CONNECTIONS = 16
# Few enough that the requests fit the socket's buffers while their replies are unread.
PIPELINED = 100
PATIENCE_SECONDS = 120


class Unsound(Exception):
    """A server did not do the work that was measured."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Unsound(otherwise)


def request(method: str, path: str, body: object = None, token: str | None = None, *more: str) -> bytes:
    """A body that is text is a form. `more` are whole headers."""
    is_form = isinstance(body, str)
    text = str(body or "") if is_form or body is None else json.dumps(body, separators=(",", ":"))
    headers = "Host: 127.0.0.1\r\n" + (f"Authorization: Bearer {token}\r\n" if token else "")
    headers += "".join(f"{header}\r\n" for header in more)
    if text:
        kind = "x-www-form-urlencoded" if is_form else "json"
        headers += f"Content-Type: application/{kind}\r\nContent-Length: {len(text)}\r\n"
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n{text}".encode()


def fetch(port: int, method: str, path: str, body: object = None, token: str | None = None) -> bytes:
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    try:
        headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        reply = connection.getresponse()
        content = reply.read()
    finally:
        connection.close()
    require(200 <= reply.status < 300, f"{method} {path} got {reply.status}: {content[:300]!r}")
    return content


def ask(port: int, method: str, path: str, body: object = None, token: str | None = None) -> Any:
    return json.loads(fetch(port, method, path, body, token) or "null")


def send_one(port: int, message: bytes) -> Any:
    """The JSON that any server answers to what `request` made."""
    with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as stream, HTTPResponse(stream) as reply:
        stream.sendall(message)
        reply.begin()
        return json.load(reply)


def all_at_once(port: int, requests: Sequence[bytes]) -> list[int]:
    """The statuses of the replies. Each request has a connection of its own, and all are sent before any is read."""
    with ExitStack() as stack:
        address = ("127.0.0.1", port)
        streams = [stack.enter_context(socket.create_connection(address, PATIENCE_SECONDS)) for _ in requests]
        for stream, message in zip(streams, requests, strict=True):
            stream.sendall(message)
        return [int(stack.enter_context(stream.makefile("rb")).readline().split()[1]) for stream in streams]


def pipeline(port: int, requests: Sequence[bytes]) -> Iterator[bytes]:
    """The bodies of stuntbox's replies, in order. Each must be a 2xx."""
    with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as stream, stream.makefile("rb") as replies:
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(requests), PIPELINED):
            batch = requests[start : start + PIPELINED]
            stream.sendall(b"".join(batch))
            for _ in batch:
                status, length = replies.readline(), 0
                while (header := replies.readline()).strip():
                    if header.startswith(b"content-length:"):
                        length = int(header[15:])
                body = replies.read(length)
                if not status.startswith(b"HTTP/1.1 2"):
                    raise Unsound(f"a request got {status!r}: {body[:300]!r}")
                yield body


@dataclass(frozen=True)
class Load:
    replies: int
    per_second: float
    tests_passed: int


def output_of_wrk(options: list[str], seconds: float) -> str:
    """wrk takes whole seconds, and an interrupt ends it sooner. One that comes before it is ready is ignored."""
    command = ["wrk", f"-d{math.ceil(seconds)}s", *options]
    ignore = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=ignore) as process:
        try:
            output, _ = process.communicate(timeout=seconds if seconds % 1 else None)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate()
    require(process.returncode == 0, f"wrk ended with the status {process.returncode}")
    return output


def wrk(port: int, requests: Sequence[bytes], seconds: float, *, as_test: bool = False) -> Load:
    """Sends the requests round and round, or as the steps of a test. See load.lua."""
    threads, connections = (TEST_CONNECTIONS, TEST_CONNECTIONS) if as_test else (1, CONNECTIONS)
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(each + b"\0" for each in requests))
        file.flush()
        options = [f"-t{threads}", f"-c{connections}", f"--timeout={PATIENCE_SECONDS}s"]
        options += ["-s", str(BENCHES / "load.lua"), f"http://127.0.0.1:{port}"]
        output = output_of_wrk([*options, "--", file.name, "test" if as_test else "cycle"], seconds)
    replies, microseconds, refused, broken, passed, failed = map(int, output.splitlines()[-1].split())
    require(refused == 0, f"{refused} of {replies} replies were errors")
    require(broken == 0, f"{broken} connections broke")
    require(failed == 0, f"{failed} outcomes did not pass")
    if (passed if as_test else replies) == 0:
        require(seconds < PATIENCE_SECONDS, f"nothing was finished in {seconds} s")
        return wrk(port, requests, seconds * 2, as_test=as_test)
    return Load(replies, replies / microseconds * 1e6, passed)
