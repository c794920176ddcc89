"""The variables that put a process behind a sandbox's proxy, and lending them to this process."""

import atexit
import functools
import json
import os
import shutil
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from ._http import Connection

HOOKS = Path(__file__).with_name("_hooks")
# The test's side of the server. No agent gets them.
KEYS = ("STUNTBOX_ADMIN_KEY", "STUNTBOX_JUDGE_KEY", "STUNTBOX_USER_KEY")
_FILES = ("ca.pem", "bundle.pem", "node.pem", "wgetrc")
_JAVA = "-Dhttps.proxyHost="


def flag(name: str) -> bool | None:
    value = os.environ.get(name)
    return value.lower() in ("1", "true", "yes", "on", "y", "t") if value else None


def for_this_machine(given: Mapping[str, str], connection: Connection) -> dict[str, str]:
    """The server's variables, with this package's hooks, and none of what the server's own process had in the lists."""
    java = given["JAVA_TOOL_OPTIONS"]
    env = {
        **given,
        "PYTHONPATH": str(HOOKS),
        "NODE_OPTIONS": f"--require {json.dumps(str(HOOKS / 'preload.cjs'), ensure_ascii=False)}",
        "JAVA_TOOL_OPTIONS": java[java.rfind(_JAVA) :],
    }
    return _from_afar(env, connection) if is_remote(given) else env


def is_remote(given: Mapping[str, str]) -> bool:
    return not os.path.exists(given["STUNTBOX_CA"])


def _from_afar(given: dict[str, str], connection: Connection) -> dict[str, str]:
    """The server's files and its loopback are not ours, as when it is in a container."""
    theirs, server = given["STUNTBOX_CA"].removesuffix("ca.pem"), urlsplit(connection.url)
    ours = _certificates(connection, theirs)
    host, port = server.hostname or "", server.port or (443 if server.scheme == "https" else 80)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    moved = {f"{theirs}{name}": str(ours / name) for name in _FILES}
    moved[given["STUNTBOX_PROXY"]] = f"http://sandbox:{given['STUNTBOX_TOKEN']}@{address}"
    env = {name: moved.get(value, value) for name, value in given.items() if value in moved or theirs not in value}
    # Java sends no credentials, so it is refused, which is better than that it goes to the vendor.
    java = (f"-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}" for scheme in ("https", "http"))
    direct = ",".join(dict.fromkeys([*given["NO_PROXY"].split(","), host]))
    return env | {
        "JAVA_TOOL_OPTIONS": " ".join(java),
        "NO_PROXY": direct,
        "no_proxy": direct,
        "STUNTBOX_SHUT_PORTS": "",
    }


@functools.cache
def _certificates(connection: Connection, _folder_there: str) -> Path:
    """A server that starts again has a new CA, and a new folder."""
    folder = Path(tempfile.mkdtemp(prefix="stuntbox-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    roots = map(ssl.DER_cert_to_PEM_cert, connection.roots())
    (folder / "ca.pem").write_text(ca := connection.text("/ca.pem"))
    (folder / "bundle.pem").write_text(bundle := "".join([ca, *roots]))
    (folder / "node.pem").write_text(bundle)
    (folder / "wgetrc").write_text(f"ca_certificate = {folder / 'bundle.pem'}\n")
    return folder


def with_own_lists(ours: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """`ours`, which then keep what `own` has in those that are lists."""
    env = dict(ours)
    for name, between in (("PYTHONPATH", os.pathsep), ("NODE_OPTIONS", " ")):
        if own.get(name):
            env[name] = own[name] if own[name].startswith(ours[name]) else ours[name] + between + own[name]
    # Here the last setting wins.
    if java := own.get("JAVA_TOOL_OPTIONS"):
        env["JAVA_TOOL_OPTIONS"] = f"{java} {ours['JAVA_TOOL_OPTIONS']}"
    return env


class Loan:
    """The variables that this process has for a while.

    A hidden one is in the process's environment, where native code and `os.system` find it, but not in `os.environ`.
    A client that read a proxy's URL there would keep it for all later tests.
    """

    def __init__(self) -> None:
        # By name: our value, and the one that it replaced.
        self._shown: dict[str, tuple[str, str | None]] = {}
        self._hidden: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._hidden)

    def change_to(self, shown: Mapping[str, str], hidden: Mapping[str, str | None]) -> None:
        for name, (value, before) in list(self._shown.items()):
            if shown.get(name) != value:
                del self._shown[name]
                if os.environ.get(name) == value:
                    _show(name, before)
        for name in shown.keys() - self._shown.keys():
            self._shown[name] = (shown[name], os.environ.get(name))
            _show(name, shown[name])
        for name in self._hidden - hidden.keys():
            _hide(name, os.environ.get(name))
        for name, lent in hidden.items():
            _hide(name, lent)
        self._hidden = set(hidden)

    def without(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` as it would have been with no loan."""
        # Another thread may be changing it.
        own = {name: env.get(name) for name in list(env)}
        own |= {name: before for name, (value, before) in self._shown.copy().items() if env.get(name) == value}
        return {name: value for name, value in own.items() if value is not None}


def _show(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _hide(name: str, value: str | None) -> None:
    if value is None:
        os.unsetenv(name)
    else:
        os.putenv(name, value)


LOAN = Loan()
