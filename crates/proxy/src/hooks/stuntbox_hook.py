"""Leads every socket that would leave the machine to stuntbox's proxy, which serves, tunnels or refuses it.

It works below the HTTP clients. No name is looked up: each gets a stand-in address, from which `connect` gets the
name back.
"""

from __future__ import annotations

import base64
import errno
import importlib.machinery
import inspect
import ipaddress
import itertools
import os
import re
import socket
import ssl
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

# Set aside for benchmarks by RFC 2544, so no real host has one.
STAND_INS = ipaddress.ip_network("198.18.0.0/15")
# A context with this many roots trusts public ones; an SDK's own list may have only a dozen. One with fewer is pinned.
PUBLIC_ROOTS = 5
PROXY_TIMEOUT_SECONDS = 60
HEAD_BYTES = 8192
INTERNET = (socket.AF_INET, socket.AF_INET6)
PASSED_ON = ("_PROXY", "_CA", "_CA_BUNDLE", "_CA_CERTS", "SSL_CERT_FILE", "PYTHONPATH", "NODE_OPTIONS", "_TOOL_OPTIONS")
MISSING = object()
# The credentials of the sandboxes that this process has been in.
EARLIER: set[bytes] = set()


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def as_text(host: str | bytes | None) -> str:
    return (host.decode() if isinstance(host, bytes) else host or "").rstrip(".").lower()


class Hook:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = {name: value for name, value in env.items() if name.upper().endswith(PASSED_ON)}
        proxy = urlsplit(env["STUNTBOX_PROXY"])
        self.proxy = (proxy.hostname or "", proxy.port)
        self.credentials = base64.b64encode(f"{proxy.username}:{proxy.password}".encode())
        self.headers = f"Proxy-Authorization: Basic {self.credentials.decode()}\r\n"
        self.local_names = {"", socket.gethostname().lower(), self.proxy[0], *env["NO_PROXY"].lower().split(",")}
        self.addresses: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.numbers = itertools.count(1)
        self.trusting: weakref.WeakSet[ssl.SSLContext] = weakref.WeakSet()
        self.real_connect = socket.socket.connect

    def is_local(self, host: str) -> bool:
        address = address_of(host)
        is_loopback = address is not None and (address.is_loopback or address.is_unspecified)
        return is_loopback or host in self.local_names or host.endswith(".localhost")

    def stand_in(self, host: str | bytes | None) -> str | None:
        name = as_text(host)
        if self.is_local(name) or address_of(name):
            return None
        if name not in self.addresses:
            address = str(STAND_INS[next(self.numbers)])
            self.names[address] = name
            self.addresses[name] = address
        return self.addresses[name]

    def outside(self, sock: socket.socket, address: Any) -> str | None:
        """HOST:PORT, if the address is not on this machine."""
        if sock.family not in INTERNET or not isinstance(address, tuple) or self.is_local(as_text(address[0])):
            return None
        host = as_text(address[0])
        host = self.names.get(str(address_of(host)), host)
        return f"[{host}]:{address[1]}" if ":" in host else f"{host.encode('idna').decode()}:{address[1]}"

    def tunnel(self, sock: socket.socket, target: str) -> None:
        host, port = self.proxy
        timeout = sock.gettimeout()
        sock.settimeout(PROXY_TIMEOUT_SECONDS)
        try:
            is_mapped = sock.family == socket.AF_INET6 and ":" not in host
            self.real_connect(sock, (f"::ffff:{host}" if is_mapped else host, port))
            socket.socket.sendall(sock, f"CONNECT {target} HTTP/1.1\r\n{self.headers}\r\n".encode())
            # A byte at a time, because the other side may speak first.
            head = b""
            while not head.endswith(b"\r\n\r\n") and (byte := socket.socket.recv(sock, 1)):
                head += byte
        finally:
            sock.settimeout(timeout)
        status, _, reason = head.partition(b"\r\n")[0].decode().partition(" ")[2].partition(" ")
        if status != "200":
            raise ConnectionRefusedError(errno.ECONNREFUSED, reason or "stuntbox: the proxy closed the connection")

    def getaddrinfo(self, real: Callable[..., Any], host: Any, *args: Any, **kwargs: Any) -> Any:
        stand_in = self.stand_in(host)
        if stand_in is None:
            return real(host, *args, **kwargs)
        given = {**dict(zip(("port", "family", "type", "proto"), args)), **kwargs, "flags": 0}  # noqa: B905
        return real(f"::ffff:{stand_in}" if given.get("family") == socket.AF_INET6 else stand_in, **given)

    def gethostbyname(self, real: Callable[..., Any], host: Any) -> Any:
        return self.stand_in(host) or real(host)

    def gethostbyname_ex(self, real: Callable[..., Any], host: Any) -> Any:
        stand_in = self.stand_in(host)
        return (host, [], [stand_in]) if stand_in else real(host)

    def connect(self, real: Callable[..., Any], sock: socket.socket, address: Any) -> Any:
        # To connect a datagram socket sends nothing. Programs do it to learn their own address.
        target = self.outside(sock, address) if sock.type == socket.SOCK_STREAM else None
        return self.tunnel(sock, target) if target else real(sock, address)

    def connect_ex(self, real: Callable[..., Any], sock: socket.socket, address: Any) -> Any:
        try:
            return self.connect(real, sock, address) or 0
        except OSError as error:
            return error.errno or errno.ETIMEDOUT

    def sendto(self, real: Callable[..., Any], sock: socket.socket, *args: Any) -> Any:
        self.refuse_datagram(sock, args[-1] if args else None)
        return real(sock, *args)

    def send(self, real: Callable[..., Any], sock: socket.socket, data: Any, *args: Any) -> Any:
        if sock.type == socket.SOCK_DGRAM:
            self.refuse_datagram(sock, sock.getpeername())
        return real(sock, self.renewed(data) if EARLIER and isinstance(data, bytes) else data, *args)

    def renewed(self, data: bytes) -> bytes:
        """A client that was made in an earlier test has read the proxy's URL for good, and is still in this one."""
        old = re.search(rb"(?i)\r\nproxy-authorization: basic (\S+)", data[:HEAD_BYTES])
        is_stale = old and old[1] in EARLIER and len(old[1]) == len(self.credentials)
        return data.replace(old[1], self.credentials, 1) if old and is_stale else data

    def refuse_datagram(self, sock: socket.socket, address: Any) -> None:
        if target := self.outside(sock, address):
            with socket.socket(socket.AF_INET6 if ":" in self.proxy[0] else socket.AF_INET) as reporter:
                self.tunnel(reporter, target)
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"stuntbox: no datagram can be sent to {target}")

    def wrap(self, real: Callable[..., Any], context: ssl.SSLContext, *args: Any, **kwargs: Any) -> Any:
        """Some SDKs bring their own copy of the public roots, and read no variable."""
        if context not in self.trusting and context.cert_store_stats()["x509_ca"] >= PUBLIC_ROOTS:
            context.load_verify_locations(self.env["STUNTBOX_CA"])
            self.trusting.add(context)
        return real(context, *args, **kwargs)

    def popen(self, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """An MCP client starts its server with only a few variables, which would let that one out."""
        call = inspect.signature(real).bind(*args, **kwargs)
        env = call.arguments.get("env")
        if env is not None and not {"STUNTBOX_PROXY", "HTTPS_PROXY", "https_proxy"} & set(map(os.fsdecode, env)):
            own = {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
            lists = {"PYTHONPATH": os.pathsep, "NODE_OPTIONS": " ", "JAVA_TOOL_OPTIONS": " "}
            joined = {name: self.env[name] + lists[name] + own[name] for name in lists.keys() & own & self.env.keys()}
            call.arguments["env"] = {**own, **self.env, **joined}
        return real(*call.args, **call.kwargs)


class AfterImport:
    """A finder for `sys.meta_path` that calls `then` with one module, once that has been run."""

    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self.name, self.then = name, then

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name == self.name else None
        if spec:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), self.then(module))
        return spec


def install(env: Mapping[str, str]) -> Callable[[], None]:
    """Returns what undoes it."""
    hook = Hook(env)
    originals: list[tuple[Any, str, Any]] = []

    def patch(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        real = getattr(owner, name)

        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(real, *args, **kwargs)

        patched.__wrapped__ = real  # type: ignore[attr-defined]
        originals.append((owner, name, vars(owner).get(name, MISSING)))
        setattr(owner, name, patched)

    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        patch(socket, name, getattr(hook, name))
    for name in ("connect", "connect_ex", "sendto", "send"):
        patch(socket.socket, name, getattr(hook, name))
    patch(socket.socket, "sendall", hook.send)
    for name in ("wrap_socket", "wrap_bio"):
        patch(ssl.SSLContext, name, hook.wrap)
    patch(subprocess.Popen, "__init__", hook.popen)

    # With uvloop or aiodns, aiohttp uses none of the above, and by default it ignores the proxy too.
    def trust_env(module: Any) -> None:
        patch(module.ClientSession, "__init__", lambda real, *args, **kw: real(*args, **{**kw, "trust_env": True}))

    finder = AfterImport("aiohttp.client", trust_env)
    sys.meta_path.insert(0, finder)
    if finder.name in sys.modules:
        trust_env(sys.modules[finder.name])

    def undo() -> None:
        sys.meta_path.remove(finder)
        EARLIER.add(hook.credentials)
        for owner, name, original in originals:
            if original is MISSING:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

    return undo
