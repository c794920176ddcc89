"""Tells when a module that the hook patches has been imported. Every agent loads this, so it stays small."""

from __future__ import annotations

import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MODULES = ("socket", "ssl", "subprocess", "urllib.request", "aiohttp.client", "uvloop")


class AfterImport:
    """Calls `then` with each of the modules, once that has been run."""

    def __init__(self, then: Callable[[Any], None]) -> None:
        self.then = then
        sys.meta_path.insert(0, self)

    def catch_up(self) -> None:
        for name in MODULES:
            if sys.modules.get(name):
                self.then(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in MODULES else None
        if spec and spec.loader:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), self.then(module))
        return spec
