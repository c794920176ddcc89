"""Leads every socket that would leave the machine to stuntbox's proxy, which serves, tunnels or refuses it.

It works below the HTTP clients. No name is looked up: each gets a stand-in address, from which `connect` gets the
name back. A `Router` says whose sandbox a socket is for. An agent's process has one sandbox, and the Python client
brings a router for a process of many tests.
"""

from __future__ import annotations

import _socket
import binascii
import errno
import functools
import ipaddress
import itertools
import os
import re
import socket
import sys
import weakref
from urllib.parse import urlsplit

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ssl
    from collections.abc import Callable, Mapping
    from typing import Any

# Set aside for benchmarks by RFC 2544, so no real host has one.
STAND_INS = ipaddress.ip_network("198.18.0.0/15")
# A context with this many roots trusts public ones; an SDK's own list may have only a dozen. One with fewer is pinned.
PUBLIC_ROOTS = 5
PROXY_TIMEOUT_SECONDS = 60
INTERNET = (socket.AF_INET, socket.AF_INET6)
PASSED_ON = ("_PROXY", "_CA", "_CA_BUNDLE", "_CA_CERTS", "SSL_CERT_FILE", "PYTHONPATH", "NODE_OPTIONS", "_TOOL_OPTIONS")
ALSO_PASSED_ON = ("SYSTEM_WGETRC", "STUNTBOX_SHUT_PORTS")
# Among the arguments of `Popen.__init__`.
PLACE_OF_ENV = 11
LISTS = {"PYTHONPATH": os.pathsep, "NODE_OPTIONS": " ", "JAVA_TOOL_OPTIONS": " "}
TO_A_PROXY = re.compile(rb"(CONNECT |[A-Z]+ http://)[^\r\n]*\r\n")
# Credentials that begin with `oneshot`, which only the Python client hands out.
ONE_SHOT = re.compile(rb"(?i:\r\nproxy-authorization: basic )b25lc2hv")


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def as_text(host: str | bytes | None) -> str:
    return (host.decode() if isinstance(host, bytes) else host or "").rstrip(".").lower()


def is_loopback(host: str) -> bool:
    address = address_of(host)
    if address is None:
        return host in ("", "localhost", socket.gethostname().lower()) or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


class Route:
    """The way to one sandbox, from the variables that its server gave."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        proxy = urlsplit(env["STUNTBOX_PROXY"])
        self.proxy = (proxy.hostname or "", proxy.port or 80)
        credentials = binascii.b2a_base64(f"{proxy.username}:{proxy.password}".encode(), newline=False)
        self.header = b"Proxy-Authorization: Basic " + credentials + b"\r\n"
        self.direct = {self.proxy[0], *env["NO_PROXY"].lower().split(",")}

    def is_direct(self, host: str) -> bool:
        return host in self.direct

    def is_shut(self, port: int | None) -> bool:
        """Whether this port of loopback is led to the proxy too, as a model's is, and the user's own proxy's."""
        return str(port) in self.env.get("STUNTBOX_SHUT_PORTS", "").split(",")

    def missed(self, target: str, why: str) -> None:
        """A connection failed before the sandbox knew of it."""


class Router:
    """For a process that was started with one sandbox's variables, so that its clients have read them."""

    is_from_the_start = True

    def __init__(self, env: Mapping[str, str]) -> None:
        self.passed_on = {name: value for name, value in env.items() if name.upper().endswith(PASSED_ON)}
        self.passed_on.update({name: env[name] for name in ALSO_PASSED_ON if name in env})
        self.only = Route(self.passed_on)

    def route(self) -> Route | None:
        """For the code that is running. None lets it connect as it likes."""
        return self.only

    def route_on_loopback(self, port: int | None) -> Route | None:
        return self.only if self.only.is_shut(port) else None

    def is_other_proxy(self, host: str, port: int) -> bool:
        """Whether this is a proxy of the user's own, which a client may have read from the variables before."""
        return False

    def child_env(self, env: Mapping[str, str] | None) -> Mapping[str, str] | None:
        """An MCP client starts its server with only a few variables, which would let that one out."""
        if env is None or {"STUNTBOX_PROXY", "HTTPS_PROXY", "https_proxy"} & env.keys():
            return env
        ours = self.passed_on
        return {
            **env,
            **ours,
            **{name: ours[name] + LISTS[name] + env[name] for name in LISTS.keys() & env & ours.keys()},
        }


class Hook:
    def __init__(self, router: Router) -> None:
        self.router = router
        self.addresses: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.numbers = itertools.count(1)
        self.trusted: weakref.WeakKeyDictionary[ssl.SSLContext, set[str]] = weakref.WeakKeyDictionary()
        # Those that were meant for another proxy.
        self.diverted: weakref.WeakSet[socket.socket] = weakref.WeakSet()

    def route_to(self, host: str, port: int | None = None) -> Route | None:
        if is_loopback(host):
            return self.router.route_on_loopback(port) if port else None
        route = self.router.route()
        return None if route is None or route.is_direct(host) else route

    def stand_in(self, host: str | bytes | None, port: object = None) -> str | None:
        """A model at `localhost` gets one too. The proxy accepts any address of that name, where none may listen."""
        name = as_text(host)
        if not name or address_of(name) or not self.route_to(name, int(str(port)) if str(port).isdecimal() else None):
            return None
        if name not in self.addresses:
            address = str(STAND_INS[next(self.numbers)])
            self.names[address] = name
            self.addresses[name] = address
        return self.addresses[name]

    def name_of(self, host: str | bytes | None) -> str:
        return self.names.get(str(address_of(as_text(host))), as_text(host))

    def is_diverted(self, host: str | bytes | None, port: int) -> bool:
        return self.router.is_other_proxy(self.name_of(host), port) and self.router.route() is not None

    def is_ours_to_connect(self, host: str | bytes | None, port: int) -> bool:
        name = self.name_of(host)
        return name != as_text(host) or self.is_diverted(host, port) or self.route_to(name, port) is not None

    def tunnel(self, sock: socket.socket, route: Route, target: str | None) -> None:
        """With no target, the client itself is to tell the proxy where to."""
        host, port = route.proxy
        timeout = sock.gettimeout()
        sock.settimeout(PROXY_TIMEOUT_SECONDS)
        try:
            if sock.family == socket.AF_INET6 and ":" not in host:
                host = f"::ffff:{socket.gethostbyname(host)}"
            _socket.socket.connect(sock, (host, port))
            if target is None:
                return
            _socket.socket.sendall(sock, f"CONNECT {target} HTTP/1.1\r\n".encode() + route.header + b"\r\n")
            # A byte at a time, because the other side may speak first.
            head = b""
            while not head.endswith(b"\r\n\r\n") and (byte := _socket.socket.recv(sock, 1)):
                head += byte
        except OSError as error:
            route.missed(target or "a proxy", str(error))
            raise
        finally:
            sock.settimeout(timeout)
        status, _, reason = head.partition(b"\r\n")[0].decode("latin-1").partition(" ")[2].partition(" ")
        if status == "200":
            return
        if status == "407" or not reason.startswith("stuntbox:"):
            route.missed(target, f"CONNECT got {status} {reason}" if status else "CONNECT got no answer")
        raise ConnectionRefusedError(errno.ECONNREFUSED, reason or "stuntbox: the proxy closed the connection")

    def getaddrinfo(self, real: Callable[..., Any], host: Any, *args: Any, **kwargs: Any) -> Any:
        given = {**dict(zip(("port", "family", "type", "proto", "flags"), args)), **kwargs}  # noqa: B905
        # A server that is about to listen on a model's port needs the true address.
        stand_in = self.stand_in(host, None if given.get("flags", 0) & socket.AI_PASSIVE else given.get("port"))
        if stand_in is None:
            return real(host, *args, **kwargs)
        given["flags"] = 0
        return real(f"::ffff:{stand_in}" if given.get("family") == socket.AF_INET6 else stand_in, **given)

    def gethostbyname(self, real: Callable[..., Any], host: Any) -> Any:
        return self.stand_in(host) or real(host)

    def gethostbyname_ex(self, real: Callable[..., Any], host: Any) -> Any:
        stand_in = self.stand_in(host)
        return (host, [], [stand_in]) if stand_in else real(host)

    def connect(self, real: Callable[..., Any], sock: socket.socket, address: Any) -> Any:
        # To connect a datagram socket sends nothing. Programs do it to learn their own address.
        if not is_internet(sock, address) or sock.type != socket.SOCK_STREAM:
            return real(sock, address)
        host, port = self.name_of(address[0]), address[1]
        if self.router.is_other_proxy(host, port) and (route := self.router.route()):
            self.diverted.add(sock)
            return self.tunnel(sock, route, None)
        if route := self.route_to(host, port):
            return self.tunnel(sock, route, authority(host, port))
        # A client may have kept a stand-in from a test that is over.
        return real(sock, address if host == as_text(address[0]) else (host, port))

    def bind(self, real: Callable[..., Any], sock: socket.socket, address: Any) -> Any:
        """A model's own server may have looked up `localhost` as a client would."""
        is_stand_in = is_internet(sock, address) and address[0] in self.names
        return real(sock, (self.names[address[0]], *address[1:]) if is_stand_in else address)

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
        # Any buffer can be sent, but a pattern reads only one of plain bytes.
        is_plain = isinstance(data, (bytes, bytearray)) or (isinstance(data, memoryview) and data.format == "B")
        first_line = TO_A_PROXY.match(data) if is_plain else None
        is_stale = first_line and (sock in self.diverted or ONE_SHOT.search(data))
        if not (first_line and is_stale and (route := self.router.route())):
            return real(sock, data, *args)
        # The client read its proxy's URL for good before this test. The proxy takes the first credentials.
        _socket.socket.sendall(sock, bytes(first_line[0]) + route.header)
        sent = real(sock, data[first_line.end() :], *args)
        return None if sent is None else first_line.end() + sent

    def refuse_datagram(self, sock: socket.socket, address: Any) -> None:
        if is_internet(sock, address) and (route := self.route_to(host := self.name_of(address[0]))):
            target = authority(host, address[1])
            with socket.socket(socket.AF_INET6 if ":" in route.proxy[0] else socket.AF_INET) as reporter:
                self.tunnel(reporter, route, target)
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"stuntbox: no datagram can be sent to {target}")

    def wrap(self, real: Callable[..., Any], context: ssl.SSLContext, *args: Any, **kwargs: Any) -> Any:
        """Some SDKs bring their own copy of the public roots, and read no variable."""
        if (route := self.router.route()) and (ca := route.env["STUNTBOX_CA"]) not in self.trusted.get(context, ()):
            is_pinned = self.router.is_from_the_start and context.cert_store_stats()["x509_ca"] < PUBLIC_ROOTS
            if not is_pinned:
                context.load_verify_locations(ca)
                self.trusted.setdefault(context, set()).add(ca)
        return real(context, *args, **kwargs)

    def child_env(self, env: Mapping[Any, Any] | None) -> Mapping[str, str] | None:
        as_strings = env and {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
        return self.router.child_env(as_strings)

    def popen(self, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if len(args) > PLACE_OF_ENV:
            return real(*args[:PLACE_OF_ENV], self.child_env(args[PLACE_OF_ENV]), *args[PLACE_OF_ENV + 1 :], **kwargs)
        return real(*args, **{**kwargs, "env": self.child_env(kwargs.get("env"))})

    def execute(self, real: Callable[..., Any], path: Any, argv: Any, env: Any, **kwargs: Any) -> Any:
        return real(path, argv, self.child_env(env), **kwargs)

    def patch_uvloop(self, uvloop: Any) -> None:
        """Its sockets are native, so it is handed one of ours that is connected."""

        def getaddrinfo(real: Callable[..., Any], loop: Any, host: Any, *args: Any, **kwargs: Any) -> Any:
            return self.getaddrinfo(functools.partial(real, loop), host, *args, **kwargs)

        async def sock_connect(real: Callable[..., Any], loop: Any, sock: socket.socket, address: Any) -> Any:
            if is_internet(sock, address) and self.is_ours_to_connect(*address[:2]):
                return sock.connect(address)
            return await real(loop, sock, address)

        async def create_connection(
            real: Callable[..., Any], loop: Any, protocol_factory: Any, host: Any = None, port: Any = None, **rest: Any
        ) -> Any:
            if host is None or not self.is_ours_to_connect(host, port):
                return await real(loop, protocol_factory, host, port, **rest)
            if rest.get("ssl") and rest.get("server_hostname") is None:
                rest["server_hostname"] = host
            return await real(loop, protocol_factory, **{**rest, "sock": socket.create_connection((host, port))})

        for replacement in (getaddrinfo, sock_connect, create_connection):
            self.patch(uvloop.Loop, replacement.__name__, replacement)

    def patch_aiohttp(self, client: Any) -> None:
        resolvers = sys.modules["aiohttp.resolver"]

        # With aiodns it would learn the real address, and connect to that.
        def resolve(real: Callable[..., Any], resolver: Any, host: str, *args: Any, **kwargs: Any) -> Any:
            if self.stand_in(host, args[0] if args else kwargs.get("port")):
                return resolvers.ThreadedResolver().resolve(host, *args, **kwargs)
            return real(resolver, host, *args, **kwargs)

        # Its own CONNECT does not hold up the event loop, as ours does.
        def trust_env(real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            return real(*args, **{**kwargs, "trust_env": True})

        self.patch(resolvers.AsyncResolver, "resolve", resolve)
        if self.router.is_from_the_start:
            self.patch(client.ClientSession, "__init__", trust_env)

    def patch(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        real = getattr(owner, name, None)
        if real is None or getattr(real, "stuntbox_hook", None) is self:
            return

        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(real, *args, **kwargs)

        vars(patched).update(__wrapped__=real, stuntbox_hook=self)
        setattr(owner, name, patched)

    def patch_module(self, module: Any) -> None:
        """To do it again puts back what has been lost, as when a mock that was there first is undone."""
        if module.__name__ == "socket":
            for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
                self.patch(module, name, getattr(self, name))
            # Not the class that has the name now, which may be a mock's or another library's.
            for kind in _socket.socket.__subclasses__():
                for name in ("bind", "connect", "connect_ex", "sendto", "send"):
                    self.patch(kind, name, getattr(self, name))
                self.patch(kind, "sendall", self.send)
            for name in ("execve", "posix_spawn", "posix_spawnp"):
                self.patch(os, name, self.execute)
        elif module.__name__ == "ssl":
            for context in module._SSLContext.__subclasses__():
                for name in ("wrap_socket", "wrap_bio"):
                    self.patch(context, name, self.wrap)
        elif module.__name__ == "subprocess" and isinstance(module.Popen, type):
            self.patch(module.Popen, "__init__", self.popen)
        elif module.__name__ == "urllib.request" and self.router.is_from_the_start:
            self.patch(module, "proxy_bypass", bypasses_the_proxy)
        elif module.__name__ == "aiohttp.client":
            self.patch_aiohttp(module)
        elif module.__name__ == "uvloop":
            self.patch_uvloop(module)


def bypasses_the_proxy(real: Callable[..., Any], host: str) -> bool:
    """urllib does not find `[::1]` in NO_PROXY, and the proxy cannot lead to a port inside the agent's namespace."""
    return host.startswith("[::1]") or bool(real(host))


def is_internet(sock: socket.socket, address: Any) -> bool:
    return sock.family in INTERNET and isinstance(address, tuple)


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host.encode('idna').decode()}:{port}"
