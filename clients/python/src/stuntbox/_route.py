"""The way from this process to one sandbox, and what does not go that way."""

import contextlib
import fnmatch
import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from . import _variables
from ._hooks import stuntbox_hook as hook
from ._http import Connection
from ._types import Json

# With a longer variable, some systems start no process.
_LONGEST_VALUE = 30_000


class Route(hook.Route):
    """`reply` is that of `GET …/env`."""

    def __init__(self, reply: Json, connection: Connection) -> None:
        self.given = _variables.for_this_machine(reply["env"], connection)
        # As this user, the proxy ends each connection after one request, so no pool keeps one for a later test.
        proxy = self.given["STUNTBOX_PROXY"]
        one_shot = proxy.replace("//sandbox:", "//oneshot:")
        env = {name: one_shot if value == proxy else value for name, value in self.given.items()}
        if len(env.get("STUNTBOX_PROMPT", "")) > _LONGEST_VALUE:
            del env["STUNTBOX_PROMPT"]
        super().__init__(env)
        self._model_variables: list[str] = reply["model_variables"]
        self._vendor_hosts: list[str] = reply["vendor_hosts"]
        known = [
            host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host for host in reply["model_hosts"]
        ]
        # A model is reached from this machine, as it would be with no sandbox.
        self._known_models, self._models = ([], known) if _variables.is_remote(reply["env"]) else (known, [])
        self.unseen: list[str] = []

    def add_model(self, url: str) -> None:
        self._models += filter(None, [_host_of(url)])

    def direct_models(self, env: Mapping[str, str]) -> list[str]:
        """The server knows only the variables that it was started with, and a test may set its own."""
        endings = tuple(f"_{name}" for name in self._model_variables)
        named = [_host_of(env.get(name, "")) for name in list(env) if f"_{name}".endswith(endings)]
        known = [*self._known_models, *self._vendor_hosts]
        found = [*self._models, *(host for host in named if host and not _is_among(host, known))]
        return [host for host in found if not _is_among(host, self._vendor_hosts)]

    def is_direct(self, host: str) -> bool:
        is_model = _is_among(host, self.direct_models(os.environ)) and not _is_among(host, self._vendor_hosts)
        return is_model or super().is_direct(host)

    def missed(self, target: str, why: str) -> None:
        self.unseen.append(f"a connection to {target} failed before the sandbox could see it: {why}")

    def variables(self, own: Mapping[str, str], *, one_shot: bool = True) -> dict[str, str]:
        """Those to add to `own`, which are a process's."""
        env = _variables.with_own_lists(self.env if one_shot else self.given, own)
        direct = ",".join([env["NO_PROXY"], *(host for host in self.direct_models(own) if "*" not in host)])
        return env | {"NO_PROXY": direct, "no_proxy": direct}


def _host_of(url: str) -> str | None:
    with contextlib.suppress(ValueError):
        return urlsplit(url.strip() if "://" in url else f"//{url.strip()}").hostname
    return None


def _is_among(host: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(host, pattern) for pattern in patterns)
