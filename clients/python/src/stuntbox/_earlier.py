"""Ways out that a client may have found before a test began: the user's own proxy, and connections in its pool."""

import contextlib
import os
import socket
import stat
from collections.abc import Callable, Collection, Mapping
from urllib.parse import urlsplit

from ._hooks.stuntbox_hook import is_loopback

PROXY_VARIABLES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
_HTTPS, _OTHER_VENDOR_PORTS = 443, (80, 25, 465, 587)

# All that the variables have named, since a client reads them once.
_proxies: set[tuple[str, int]] = set()


def note_proxies(env: Mapping[str, str]) -> bool:
    """Whether any has been named so far."""
    for url in filter(None, map(env.get, PROXY_VARIABLES)):
        with contextlib.suppress(ValueError):
            parts = urlsplit(url if "://" in url else f"http://{url}")
            if parts.hostname and parts.username not in ("sandbox", "oneshot"):
                _proxies.add((_spelled(parts.hostname), parts.port or (443 if parts.scheme == "https" else 80)))
    return bool(_proxies)


def is_proxy(host: str, port: int) -> bool:
    return note_proxies(os.environ) and (_spelled(host), port) in _proxies


def _spelled(host: str) -> str:
    return "localhost" if is_loopback(host) else host


def end_connections(model_ports: Collection[int]) -> None:
    """Ends each connection that may lead to a real vendor or model. A pool then finds it closed, and opens another."""
    ports = {_HTTPS, *model_ports, *(port for _, port in _proxies)}
    end_those(lambda host, port: port in ports or (port in _OTHER_VENDOR_PORTS and not is_loopback(host)))


def end_those(is_meant: Callable[[str, int], bool]) -> None:
    for number in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK(os.fstat(number).st_mode):
                _end(number, is_meant)


def _end(number: int, is_meant: Callable[[str, int], bool]) -> None:
    was_blocking = os.get_blocking(number)
    sock = socket.SocketType(fileno=number)
    try:
        if sock.family in (socket.AF_INET, socket.AF_INET6) and sock.type == socket.SOCK_STREAM:
            host, port = sock.getpeername()[:2]
            if is_meant(host, port):
                sock.shutdown(socket.SHUT_RDWR)
    finally:
        sock.detach()
        # A default timeout makes Python change it.
        os.set_blocking(number, was_blocking)


note_proxies(os.environ)
