"""Connections that take whatever comes back, as the soak's clients must."""

import base64
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Any

from ..servers import Stuntbox
from ..wire import PATIENCE_SECONDS, require


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)


def exchange(stream: socket.socket, request: bytes) -> int:
    """The status of the reply, or 0 if the connection was cut. To get nothing at all is an error."""
    try:
        stream.sendall(request)
        with HTTPResponse(stream) as reply:
            reply.begin()
            reply.read()
            return reply.status
    except (ConnectionError, HTTPException, ssl.SSLError):
        return 0


def send(port: int, request: bytes) -> int:
    with connect(port) as stream:
        return exchange(stream, request)


@contextmanager
def tunnel(server: Stuntbox, sandbox: dict[str, Any], host: str) -> Iterator[socket.socket]:
    """A connection to the server's proxy, which plays `host`."""
    port, credentials, authority = server.proxy(sandbox)
    basic = base64.b64encode(credentials.encode()).decode()
    with connect(port) as stream:
        stream.sendall(f"CONNECT {host}:443 HTTP/1.1\r\nProxy-Authorization: Basic {basic}\r\n\r\n".encode())
        require(stream.recv(4096).startswith(b"HTTP/1.1 200"), "the proxy refused a tunnel")
        with ssl.create_default_context(cadata=authority).wrap_socket(stream, server_hostname=host) as secure:
            yield secure


@contextmanager
def new_sandbox(server: Stuntbox, scenario: dict[str, Any]) -> Iterator[dict[str, Any]]:
    (sandbox,) = server.create(1, scenario)
    yield sandbox
    server.delete([sandbox])
