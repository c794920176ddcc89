"""Interception for an agent that the test starts, or that runs in the test's own process."""

import contextlib
import functools
import importlib.util
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import ApiError

_IN_USE = threading.Lock()


def with_own_lists(given: Mapping[str, str]) -> dict[str, str]:
    """The server's variables, which then keep what this process has in those that are lists."""
    env = dict(given)
    for name, between in (("PYTHONPATH", os.pathsep), ("NODE_OPTIONS", " ")):
        if (own := os.environ.get(name)) and not (between + env[name]).endswith(between + own):
            env[name] += between + own
    # Here the last setting wins.
    if (own := os.environ.get("JAVA_TOOL_OPTIONS")) and not env["JAVA_TOOL_OPTIONS"].startswith(f"{own} "):
        env["JAVA_TOOL_OPTIONS"] = f"{own} {env['JAVA_TOOL_OPTIONS']}"
    return env


@functools.cache
def _hook(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location("stuntbox_hook", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextlib.contextmanager
def intercepting(variables: Callable[[], dict[str, str]]) -> Iterator[None]:
    if not _IN_USE.acquire(blocking=False):
        raise RuntimeError("intercept() acts on the whole process, and another sandbox's is still open")
    with contextlib.ExitStack() as undo:
        undo.callback(_IN_USE.release)
        given = variables()
        hook = Path(given["STUNTBOX_CA"]).parent / "python" / "stuntbox_hook.py"
        if not hook.exists():
            raise ApiError("not_local", "intercept() needs a stuntbox server on this machine, whose files it reads")
        # As this user, the proxy ends each connection after one request, so no pool keeps one for a later test.
        one_shot = given["STUNTBOX_PROXY"].replace("//sandbox:", "//oneshot:")
        env = {name: one_shot if value == given["STUNTBOX_PROXY"] else value for name, value in given.items()}
        for name, value in env.items():
            undo.callback(_restore, name, os.environ.get(name))
            os.environ[name] = value
        undo.callback(_hook(hook).install(env))
        yield


def _restore(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
