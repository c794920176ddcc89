"""The names under which a cassette keeps the replies of the sandboxes that a test or a fixture makes itself."""

import contextlib
import itertools
from collections.abc import Iterator
from contextvars import ContextVar

_HERE: ContextVar[Iterator[str] | None] = ContextVar("stuntbox_names", default=None)
# For the threads that those have started.
_running: list[Iterator[str]] = []


def numbered(owner: str) -> Iterator[str]:
    # A generator could not be shared by threads.
    return map(lambda number: f"{owner} sandbox {number}", itertools.count(1))  # noqa: C417


@contextlib.contextmanager
def drawing_from(names: Iterator[str]) -> Iterator[None]:
    token = _HERE.set(names)
    _running.append(names)
    try:
        yield
    finally:
        _running.remove(names)
        _HERE.reset(token)


def draw() -> str | None:
    """None outside a test."""
    here, running = _HERE.get(), list(_running)
    # An event loop's task may have kept that of a test which is over.
    return next(here if here and here in running else running[-1]) if running else None
