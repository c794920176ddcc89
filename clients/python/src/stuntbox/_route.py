"""The way from this process to one sandbox, and what does not go that way."""

import contextlib
import fnmatch
import os
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from . import _variables
from ._errors import ApiError
from ._hooks import stuntbox_hook as hook
from ._http import Connection
from ._types import Json

# With a longer variable, some systems start no process.
_LONGEST_VALUE = 30_000
_OLLAMAS_PORT = 11434
# What an offline server gives for a provider's key that it lacks.
_MADE_UP_KEY = "offline"

Address = tuple[str, int]


class Route(hook.Route):
    """`reply` is that of `GET …/env`, and `open_model` asks the sandbox to take one more model's `HOST:PORT`."""

    def __init__(self, reply: Json, connection: Connection, open_model: Callable[[str], object]) -> None:
        self.given = _variables.for_this_machine(reply["env"], connection)
        # As this user, the proxy ends each connection after one request, so no pool keeps one for a later test.
        proxy = self.given["STUNTBOX_PROXY"]
        one_shot = proxy.replace("//sandbox:", "//oneshot:")
        env = {name: one_shot if value == proxy else value for name, value in self.given.items()}
        if len(env.get("STUNTBOX_PROMPT", "")) > _LONGEST_VALUE:
            del env["STUNTBOX_PROMPT"]
        super().__init__(env)
        self.unseen: list[str] = []
        self.keys = {name: value for name, value in env.items() if value == _MADE_UP_KEY and "STUNTBOX_" not in name}
        self.cassette: str = reply.get("cassette", "none")
        self._open_model = open_model
        self._endings = tuple(f"_{name}" for name in reply["model_variables"])
        self._vendor_hosts: list[str] = reply["vendor_hosts"]
        self._is_remote = _variables.is_remote(reply["env"])
        self._known = [address for host in reply["model_hosts"] if (address := _address_in(host))]
        # For each model that the test has named: whether it is reached through the sandbox.
        self._named: dict[Address, bool] = {}
        if self._is_remote:
            refuse_under_a_cassette(f"the server at {connection.url} is on another machine, and sees no model")
        if self.cassette == "none" or (self.cassette == "recording" and _variables.flag("STUNTBOX_OFFLINE")):
            has = "has no cassette" if self.cassette == "none" else "is not offline"
            refuse_under_a_cassette(f"the server at {connection.url} {has}. Start it with the same variables")
        self.add_models_in(os.environ)

    def is_model_variable(self, name: str) -> bool:
        return f"_{name}".endswith(self._endings)

    def add_models_in(self, env: Mapping[str, str]) -> list[int]:
        """The server knows only the variables that it was started with. Gives the ports of the models that are new."""
        names = filter(self.is_model_variable, list(env))
        added = [self.add_model(env.get(name, ""), _OLLAMAS_PORT if "OLLAMA" in name else 443) for name in names]
        return list(filter(None, added))

    def add_model(self, url: str, usual_port: int = 443) -> int | None:
        """Gives its port if it is new."""
        address = _address_in(url, usual_port)
        if not address or address in self._named or _is_among(address[0], self._vendor_hosts):
            return None
        host, port = address
        if _is_among(host, [known for known, its_port in self._known if its_port == port]):
            return None
        if hook.is_loopback(host) and port in self._shut_ports():
            return None
        self._named[address] = not self._is_remote and self._open(hook.authority(host, port))
        return port

    def _open(self, target: str) -> bool:
        try:
            self._open_model(target)
            return True
        except ApiError as error:
            why = f"the sandbox cannot take the model at {target}: {error.message}"
        try:
            refuse_under_a_cassette(why)
        except ApiError as error:
            self.unseen.append(error.message)
            raise
        return False

    def model_ports(self) -> set[int]:
        ports = {port for _, port in self._known} | {port for (_, port), is_led in self._named.copy().items() if is_led}
        return set() if self._is_remote else ports | set(self._shut_ports())

    def is_shut(self, port: int | None) -> bool:
        self.add_models_in(os.environ)
        return port in self._shut_ports()

    def is_direct(self, host: str) -> bool:
        self.add_models_in(os.environ)
        is_model = _is_among(host, self._direct_models()) and not _is_among(host, self._vendor_hosts)
        return is_model or super().is_direct(host)

    def missed(self, target: str, why: str) -> None:
        self.unseen.append(f"a connection to {target} failed before the sandbox could see it: {why}")

    def variables(self, own: Mapping[str, str], *, one_shot: bool = True) -> dict[str, str]:
        """Those to add to `own`, which are a process's. `add_models_in` must have had them."""
        env = _variables.with_own_lists(self.env if one_shot else self.given, own)
        direct = ",".join([env["NO_PROXY"], *(host for host in self._direct_models() if "*" not in host)])
        env |= {"NO_PROXY": direct, "no_proxy": direct, "STUNTBOX_SHUT_PORTS": ",".join(map(str, self._shut_ports()))}
        return {name: value for name, value in env.items() if not (name in self.keys and own.get(name))}

    def _shut_ports(self) -> list[int]:
        named = [port for (host, port), is_led in self._named.copy().items() if is_led and hook.is_loopback(host)]
        return sorted({*map(int, filter(None, self.env["STUNTBOX_SHUT_PORTS"].split(","))), *named})

    def _direct_models(self) -> list[str]:
        """Those that the sandbox cannot take are reached from this machine, as they would be with no sandbox."""
        named = [host for (host, _), is_led in self._named.copy().items() if not is_led]
        return [*(host for host, _ in self._known if self._is_remote), *named]


def refuse_under_a_cassette(why: str) -> None:
    if _variables.flag("STUNTBOX_OFFLINE"):
        raise ApiError("not_intercepted", f"STUNTBOX_OFFLINE is set, but {why}")
    if os.environ.get("STUNTBOX_CASSETTE"):
        raise ApiError("not_intercepted", f"STUNTBOX_CASSETTE is set, but {why}")


def _address_in(url: str, usual_port: int = 443) -> Address | None:
    """It is a URL, or a host and perhaps a port."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url.strip() if "://" in url else f"//{url.strip()}")
        port = parts.port or {"": usual_port, "http": 80, "ws": 80}.get(parts.scheme, 443)
        return (parts.hostname.rstrip("."), port) if parts.hostname else None
    return None


def _is_among(host: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(host, pattern) for pattern in patterns)
