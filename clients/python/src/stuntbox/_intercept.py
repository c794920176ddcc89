"""Interception in the test's own process: whose sandbox a connection or a child process is for.

A scope is a test, or a `with sandbox.intercept()` block. Code belongs to the scope in which it runs, or in which its
task, thread or job was started. Code that belongs to none is for the only scope that is open. Where that is in doubt,
or its test is over, a connection goes to a spare sandbox. So a model still answers, no vendor and no other test is
reached, and a call that the spare gets is reported. So is a model call there, if it may matter to a verdict.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _earlier
from ._errors import ApiError
from ._hooks import stuntbox_hook as hook
from ._hooks.stuntbox_imports import AfterImport
from ._http import IS_OURS
from ._route import Route
from ._variables import KEYS, LOAN

if TYPE_CHECKING:
    from ._sandbox import Sandbox

_IN_DOUBT = "code that belongs to none of the sandboxes that were intercepting at once"
_REMEDY = (
    "Wait for it before its test ends. If it is a worker that serves many tests, start it before them, "
    "or run each test's agent in `with sandbox.intercept():`. A scenario's `allow` can excuse a host."
)


@dataclass(eq=False)
class Scope:
    # Both are None for a test that does not intercept.
    sandbox: "Sandbox | None"
    route: Route | None
    # A block has none.
    test: str | None = None
    # The test that a block is in.
    outer: "Scope | None" = None
    is_open: bool = True
    thread: threading.Thread = field(default_factory=threading.current_thread)
    # Those that were used while it was open.
    spares: list["Spare"] = field(default_factory=list)

    @property
    def is_open_block(self) -> bool:
        return self.is_open and self.test is None


@dataclass(eq=False)
class Spare:
    whose: str
    sandbox: "Sandbox"
    route: Route
    # That of the scope which it was made for.
    like: "Sandbox"


_CURRENT: ContextVar[Scope | None] = ContextVar("stuntbox_scope")
_lock = threading.RLock()
# It is replaced and never changed, so that it can be read without the lock.
_open: tuple[Scope, ...] = ()
_spares: dict[str, Spare] = {}


def _current() -> Scope | None:
    """The scope of the code that is running. A block that is over leaves it to its test."""
    scope: Scope | None = _CURRENT.get(vars(threading.current_thread()).get("stuntbox_scope"))
    if scope and not scope.is_open and not (scope.test and scope.route):
        return scope.outer
    return scope


def _innermost() -> list[Scope]:
    scopes = _open
    return [scope for scope in scopes if not any(other.outer is scope for other in scopes)]


class _Router(hook.Router):
    is_from_the_start = False

    def __init__(self) -> None:
        pass

    def route(self) -> Route | None:
        if IS_OURS.get():
            return None
        scope, innermost = _current(), _innermost()
        if scope and scope.is_open and scope.route is None:
            # A block takes all of a test that has no sandbox of its own to lead to.
            scope, innermost = None, [one for one in innermost if one.outer is scope]
        if scope and scope.is_open:
            blocks = [one for one in innermost if one.outer is scope and one.thread is scope.thread]
            # A thread that the test started earlier follows it into a block.
            return _route_of(blocks[0] if len(blocks) == 1 and _CURRENT.get(None) is None else scope)
        if len(innermost) == 1 and (scope is None or innermost[0].is_open_block):
            return _route_of(innermost[0])
        if scope:
            return _spare(scope, f"a thread or task that {scope.test} left running")
        return _spare(innermost[0], _IN_DOUBT) if innermost else None

    def route_on_loopback(self, port: int | None) -> Route | None:
        # To ask for the route may make a spare sandbox, which a connection to a database does not need.
        if IS_OURS.get() or not any(one and one.route and one.route.is_shut(port) for one in (_current(), *_open)):
            return None
        route = self.route()
        return route if route and route.is_shut(port) else None

    def is_other_proxy(self, host: str, port: int) -> bool:
        return _earlier.is_proxy(host, port)

    def child_env(self, env: Mapping[str, str] | None) -> Mapping[str, str] | None:
        route = self.route()
        if route is None and not LOAN:
            return env
        with _lock:
            given = os.environ if env is None else env
            ambient, own = LOAN.without(os.environ), LOAN.without(given)
        if route is None:
            return own
        # It has a sandbox's `env()`, or a proxy that is meant for it alone.
        named = {own[name] for name in ("STUNTBOX_PROXY", "HTTPS_PROXY", "https_proxy") if own.get(name)}
        if "//sandbox:" in given.get("STUNTBOX_PROXY", "") or (env is not None and named - set(ambient.values())):
            return _without_keys(given)
        route.add_models_in(own)
        told = {name: own[name] for name in own.keys() & route.env.keys() - route.keys.keys() if _is_for_agents(name)}
        return _without_keys(own | route.variables(own) | told)


def _is_for_agents(name: str) -> bool:
    """Whether the agent's own code reads it. The others lead its connections."""
    return not name.upper().endswith((*hook.PASSED_ON, *hook.ALSO_PASSED_ON, "_CAINFO", "_ROOTS_FILE_PATH"))


def _without_keys(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in KEYS}


def _route_of(scope: Scope) -> Route | None:
    if scope.sandbox and scope.sandbox._is_closed:
        return _spare(scope, "code whose sandbox had been closed")
    return scope.route


def _spare(like: Scope, whose: str) -> Route:
    assert like.sandbox
    with _lock:
        if whose not in _spares:
            try:
                sandbox = like.sandbox._another()
                _spares[whose] = Spare(whose, sandbox, sandbox._route(), like.sandbox)
            except (ApiError, RuntimeError) as error:  # Its client may have been closed.
                raise ConnectionRefusedError(f"stuntbox: {whose} has no sandbox: {error}") from None
        for scope in _open:
            if _spares[whose] not in scope.spares:
                scope.spares.append(_spares[whose])
        return _spares[whose].route


def _start_thread(real: Callable[..., Any], thread: threading.Thread) -> Any:
    vars(thread)["stuntbox_scope"] = _current()
    return real(thread)


def _submit(real: Callable[..., Any], pool: object, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return real(pool, functools.partial(_run_in, _current(), job), *args, **kwargs)


def _run_in(scope: Scope | None, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = _CURRENT.set(scope)
    try:
        return job(*args, **kwargs)
    finally:
        _CURRENT.reset(token)


def _set_variable(real: Callable[..., Any], env: object, name: str, value: str) -> None:
    """A model that a test names may be in a pool already, and may be asked by a child that the hook does not see."""
    real(env, name, value)
    innermost = _innermost() if env is os.environ else []
    if len(innermost) == 1 and (route := innermost[0].route) and route.is_model_variable(name):
        # It is raised again for a connection, and when the scope ends.
        with contextlib.suppress(ApiError), _lock:
            if new := route.add_models_in({name: value}):
                _earlier.end_those(lambda _, port: port in new and port in route.model_ports())
                _lend_variables()


@functools.cache
def _hook() -> tuple[hook.Hook, AfterImport]:
    made = hook.Hook(_Router())
    return made, AfterImport(made.patch_module)


def _install() -> None:
    """It stays, for a thread that outlives its test, and changes nothing for other code while no scope is open."""
    made, imports = _hook()
    imports.catch_up()
    made.patch(threading.Thread, "start", _start_thread)
    made.patch(ThreadPoolExecutor, "submit", _submit)
    made.patch(type(os.environ), "__setitem__", _set_variable)


def _renew_lock() -> None:
    """In a fork, the thread that held it is gone."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def _lend_variables() -> None:
    """For what the hook does not see, such as native code and `os.system`."""
    innermost = _innermost()
    if not innermost or not (route := innermost[0].route):
        return LOAN.change_to({}, {})
    own = LOAN.without(os.environ)
    env = route.variables(own)
    if len(innermost) > 1:
        # With no token it is refused, and so gets into no other test's sandbox.
        env = {name: value.replace(env["STUNTBOX_TOKEN"], "none") for name, value in env.items()}
        shown = {
            name: key for one in innermost if one.route for name, key in one.route.keys.items() if not own.get(name)
        }
    elif innermost[0].is_open_block:
        shown = env
    else:
        shown = {name: value for name, value in env.items() if _is_for_agents(name) or name.startswith("STUNTBOX_")}
        if _earlier.note_proxies(own):
            shown |= {name: env[name] for name in ("NO_PROXY", "no_proxy")}
    LOAN.change_to(shown, {name: env[name] for name in env.keys() - shown.keys()} | dict.fromkeys(KEYS))


@contextlib.contextmanager
def _entered(scope: Scope, owner: Scope | None) -> Iterator[None]:
    global _open
    with _lock:
        _install()
        _earlier.note_proxies(os.environ)
        # A block may begin while a request is under way, but to go round a cassette is worse than to lose that.
        if scope.route and (scope.test or scope.route.cassette != "none") and not _open:
            _earlier.end_connections(scope.route.model_ports())
        _open += (scope,)
        _lend_variables()
    before = _CURRENT.get(None)
    _CURRENT.set(owner)
    try:
        yield
    finally:
        # An async fixture may end in another context than it began in, where no token would reset it.
        _CURRENT.set(before)
        with _lock:
            scope.is_open, _open = False, tuple(one for one in _open if one is not scope)
            _lend_variables()


def _called(spare: Spare, beside: list["Sandbox"]) -> list[str]:
    """A model counts if the request has missed its test's folder of the cassette, or a budget."""
    called = list(dict.fromkeys(call["tool"] for call in spare.sandbox.calls()))
    matters = spare.route.cassette != "none" or any(sandbox._has_budget() for sandbox in beside)
    was_asked = matters and any("model" in step for step in spare.sandbox.bundle()["steps"])
    return [*called, "a model"] if was_asked else called


def _strays(spares: list[Spare], ending: "Sandbox | None" = None) -> list[str]:
    """What they were called for. Each is removed, unless a scope that is still open has to hear of it too."""
    found = []
    with _lock:
        for spare in spares:
            with contextlib.suppress(ApiError):
                if called := _called(spare, [spare.like, *filter(None, [ending])]):
                    found.append(f"{spare.whose} called {', '.join(called)}, which no test's checks saw. {_REMEDY}")
            if not any(spare in scope.spares for scope in _open):
                _spares.pop(spare.whose, None)
                with contextlib.suppress(ApiError):
                    spare.sandbox.close()
    return found


def _raise(found: list[str]) -> None:
    if found:
        raise ApiError("not_intercepted", "\n".join(dict.fromkeys(found)))


@contextlib.contextmanager
def _checked(scope: Scope, owner: Scope | None) -> Iterator[None]:
    try:
        with _entered(scope, owner):
            yield
    finally:
        found = _strays(scope.spares, scope.sandbox)
    _raise([*found, *(scope.route.unseen if scope.route else ())])


@contextlib.contextmanager
def block(sandbox: "Sandbox", route: Callable[[], Route]) -> Iterator[None]:
    """`with sandbox.intercept()`."""
    outer = _current()
    if outer and outer.is_open_block and outer.thread is threading.current_thread():
        raise RuntimeError("intercept() cannot be nested, and another one is still open here")
    scope = Scope(sandbox, route(), outer=outer if outer and outer.is_open else None)
    with _checked(scope, scope):
        yield


def test(sandbox: "Sandbox", name: str) -> contextlib.AbstractContextManager[None]:
    """A test's interception. An `intercept()` block that is open around the test goes on in its place."""
    outer = _current()
    if outer and outer.is_open_block:
        return contextlib.nullcontext()
    scope = Scope(sandbox, sandbox._route(), name)
    # A plugin that sets up several tests and then runs them together does so in one context, which is nobody's.
    is_shared = any(one.test and one.thread is scope.thread for one in _open)
    return _checked(scope, None if is_shared else scope)


def this_task(sandbox: "Sandbox", route: Route) -> Scope:
    """Intercepts the running task and what it starts, until `is_open` is false, and nothing else of the process."""
    with _lock:
        _install()
    _CURRENT.set(scope := Scope(sandbox, route))
    return scope


@contextlib.contextmanager
def left_alone(name: str) -> Iterator[None]:
    """The body of a test that does not intercept, while tests in other threads may."""
    if _current() or any(scope.thread is threading.current_thread() for scope in _open):
        yield
        return
    scope = Scope(None, None, name)
    _CURRENT.set(scope)
    try:
        yield
    finally:
        scope.is_open = False
        _CURRENT.set(None)


def check_between_tests() -> None:
    """Raises for a call that came while no scope was open."""
    _raise(_strays([spare for spare in list(_spares.values()) if not any(spare in one.spares for one in _open)]))
