"""Python imports this at start, from PYTHONPATH. It sets up the hook, and then runs the module that it hides."""

from __future__ import annotations

import os
import sys
from importlib._bootstrap import module_from_spec  # importlib.util has it too, and imports much else.
from importlib.machinery import PathFinder

from stuntbox_imports import AfterImport  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Lazily:
    """A program that has no sockets and no children does not pay for the hook."""

    def __init__(self) -> None:
        # The program may change its variables or its path before its first import.
        self.env, self.folder = dict(os.environ), os.path.dirname(__file__)
        self.hook: Any = None

    def patch(self, module: object) -> None:
        import socket  # noqa: F401 - the first time, this import comes back here

        if self.hook is None:
            hook = _load("stuntbox_hook", [self.folder])
            self.hook = hook.Hook(hook.Router(self.env))
        self.hook.patch_module(module)


def _load(name: str, folders: list[str]) -> Any:
    spec = PathFinder.find_spec(name, folders)
    if not spec or not spec.loader:
        return None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _keep_bytecode() -> None:
    """To compile the hook takes longer than to run it. PYTHONDONTWRITEBYTECODE is meant for the user's own folders."""
    folder = os.path.dirname(__file__)
    is_the_servers = os.path.dirname(folder) == os.path.dirname(os.environ.get("STUNTBOX_CA", ""))
    if sys.dont_write_bytecode and is_the_servers and not sys.pycache_prefix:
        sys.dont_write_bytecode = False
        for name in ("sitecustomize", "stuntbox_imports", "stuntbox_hook"):
            spec: Any = PathFinder.find_spec(name, [folder])
            if not os.path.exists(spec.cached):
                spec.loader.get_code(name)
        sys.dont_write_bytecode = True


if "STUNTBOX_PROXY" in os.environ:
    _keep_bytecode()
    AfterImport(_Lazily().patch).catch_up()

_load("sitecustomize", [entry for entry in sys.path if not os.path.exists(os.path.join(entry, "stuntbox_hook.py"))])
