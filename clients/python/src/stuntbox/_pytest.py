"""The pytest plugin: the `sandbox` fixture and the `stuntbox` marker.

All the trials of a test are one item, so xdist keeps them in one process. Each is a whole round of setup,
call and teardown, and so has fixtures of its own. The last one's call gives the verdict on them all.
"""

import contextlib
import hashlib
import json
import os
import re
import unittest
import warnings
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol
from _pytest.unittest import TestCaseFunction

from . import _intercept, _keeping, _naming, _trials
from ._async import AsyncSandbox
from ._client import Client
from ._errors import ApiError
from ._route import refuse_under_a_cassette
from ._sandbox import Ending, Sandbox
from ._types import Json
from ._variables import flag


@dataclass
class Test:
    scenario: Json
    trials: int
    intercepts: bool
    repeated: bool = False
    number: int = 0
    sandbox: Sandbox | None = None
    done: list[Json] = field(default_factory=list)
    # While the body of a repeated test runs: what its subtests have raised.
    subtest_errors: list[BaseException] | None = None
    # How its server died, once the test has said so.
    death: str | None = None


@dataclass
class Combination:
    vary: Json
    values: Json


CLIENT = pytest.StashKey[Client]()
TEST = pytest.StashKey[Test]()
NAMES = pytest.StashKey[Iterator[str]]()
# What a mistake in a marker or its file raises.
MISTAKES = (ApiError, OSError, TypeError, ValueError)
SKIPS = (pytest.skip.Exception, unittest.SkipTest)
# An attribute of a report, which xdist sends along.
MET_DEATH = "stuntbox_server_died"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("stuntbox_args", "options for the stuntbox server that the plugin starts", type="args")
    chooses = "run only the tests whose stuntbox scenario has this tag; repeat it for any of several"
    parser.addoption("--stuntbox-tag", action="append", default=[], metavar="TAG", help=chooses)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "stuntbox(file=None, **keys): the scenario of the test's sandbox")
    # The server runs in the root directory, and a test may change its own.
    if cassette := os.environ.get("STUNTBOX_CASSETTE"):
        patch = pytest.MonkeyPatch()
        patch.setenv("STUNTBOX_CASSETTE", str(config.invocation_params.dir / cassette))
        config.add_cleanup(patch.undo)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test for each combination of `vary`."""
    item = metafunc.definition
    if "sandbox" not in metafunc.fixturenames:
        return
    # The fixture meets a mistake again, and reports it as this test's.
    with contextlib.suppress(*MISTAKES):
        if any(map(_may_vary, _sources(item))) and (scenario := _written(item)[0]).get("vary") is not None:
            variants = _client(item.config)._expand(scenario | {"name": "-"})
            ids = [one["name"].removeprefix("- [").removesuffix("]") for one in variants]
            chosen = [Combination(scenario["vary"], one["values"]) for one in variants]
            metafunc.parametrize("stuntbox_values", chosen, ids=ids, indirect=True)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = set(config.getoption("stuntbox_tag"))

    def is_chosen(item: pytest.Item) -> bool:
        try:
            return not wanted.isdisjoint(map(str, _test_of(item).scenario.get("tags") or ()))
        except MISTAKES:
            return True  # It may have the tag, and must not vanish.

    if wanted:
        config.hook.pytest_deselected(items=[item for item in items if not is_chosen(item)])
        items[:] = filter(is_chosen, items)


def pytest_collection_finish(session: pytest.Session) -> None:
    """A server learns of keys and models from the variables at its start, and a test's module may have set more."""
    if CLIENT in session.config.stash:
        session.config.stash[CLIENT].close()
        del session.config.stash[CLIENT]


@pytest.fixture
def stuntbox_values(request: pytest.FixtureRequest) -> dict[str, Any]:
    """What the scenario's `vary` has filled in for this test."""
    return dict(request.param.values) if hasattr(request, "param") else {}


@pytest.fixture
def sandbox(request: pytest.FixtureRequest, stuntbox_values: dict[str, Any]) -> Iterator[Sandbox]:
    """A new stuntbox sandbox, from the scenario in the test's `stuntbox` marker."""
    try:
        test = _test_of(request.node)
        if test.trials > 1 and not test.repeated:
            raise ValueError("trials need a pytest test (not a unittest.TestCase) that names the sandbox fixture")
        seed = test.scenario.get("seed") or 0
        keys: Json = {"seed": (seed + test.number) % 2**64} if test.number and type(seed) is int else {}
        made = _client(request.config).sandbox(test.scenario, test=_name_of(request.node), **keys)
    except MISTAKES as error:
        raise pytest.fail.Exception(f"stuntbox: {error}", pytrace=False) from None
    name = request.node.nodeid + (f" trial {test.number}" if test.trials > 1 else "")
    made._log.keep = lambda bundle: _keep(request.config, name, bundle)
    made._log.unsettled.append(made)
    test.sandbox, test.death = made, None
    errors: list[BaseException] = []
    try:
        with made, _intercept.test(made, name) if test.intercepts else contextlib.nullcontext():
            yield made
            # Only a test whose body never ran is still unsettled, and an agent may have acted in a fixture.
            errors += _trials.finish(made, "skipped")
            if flag("STUNTBOX_KEEP_ALL"):
                with contextlib.suppress(ApiError):  # The test may have removed its sandbox.
                    _keep(request.config, name, made.bundle())
    except ApiError as error:
        errors.append(AssertionError(f"stuntbox: {error.message}"))
    if errors and not test.death:
        pytest.fail("\n".join(map(str, errors)), pytrace=False)


@pytest.fixture
def async_sandbox(sandbox: Sandbox) -> AsyncSandbox:
    """The `sandbox` fixture's sandbox, with methods to await."""
    return AsyncSandbox(sandbox)


@pytest.fixture
def stuntbox_trial(request: pytest.FixtureRequest, sandbox: Sandbox) -> int:
    """The number of this trial, from 0."""
    return _test_of(request.node).number


def _name_of(node: pytest.Item | pytest.Collector) -> str:
    """For a cassette. It is the node's id, less what the working directory and xdist's groups can do to that."""
    chain = node.listchain()
    file = next((one for one in chain if isinstance(one, pytest.File)), None)
    if not file:
        return node.nodeid
    # With no file of configuration, the root directory follows the working directory.
    start = file.obj.__name__ if isinstance(file, pytest.Module) and not node.config.inipath else file.nodeid
    return "::".join([start, *(one.name for one in chain[chain.index(file) + 1 :])])


def _client(config: pytest.Config) -> Client:
    if CLIENT not in config.stash:
        config.stash[CLIENT] = Client(args=config.getini("stuntbox_args"), cwd=config.rootpath)
        config.add_cleanup(config.stash[CLIENT].close)
    return config.stash[CLIENT]


def _sources(item: pytest.Item) -> Iterator[Path | Json]:
    """The files and keys of its markers. The nearest come last, and replace the others."""
    for _, marker in sorted(item.iter_markers_with_node("stuntbox"), key=lambda pair: len(pair[0].listchain())):
        keys = dict(marker.kwargs)
        for source in (*marker.args, *([keys.pop("file")] if "file" in keys else [])):
            if isinstance(source, str | os.PathLike):
                near, far = item.path.parent / source, item.config.rootpath / source
                source = far if far.exists() and not near.exists() else near
            yield source
        yield keys


def _may_vary(source: Path | Json) -> bool:
    """Only the server reads a file, and none is started to collect tests that do not need it."""
    return b"vary" in source.read_bytes().replace(b"\0", b"") if isinstance(source, Path) else "vary" in source


def _written(item: pytest.Item) -> tuple[Json, bool]:
    """The scenario of its markers, and whether it intercepts."""
    scenario: Json = {}
    for source in _sources(item):
        keys = _client(item.config)._read(source) if isinstance(source, Path) else source
        if "require" in keys:
            scenario.pop("require_rate", None)
        scenario |= keys
    by_default = not flag("STUNTBOX_NO_INTERCEPT") and flag("STUNTBOX_INTERCEPT") is not False
    if not by_default:
        refuse_under_a_cassette("another variable turns interception off, so no model would be seen")
    intercepts = scenario.pop("intercept", by_default)
    if not isinstance(intercepts, bool):
        raise ValueError(f"intercept must be True or False, not {intercepts!r}")
    return _trials.with_rate(scenario), intercepts


def _test_of(item: pytest.Item) -> Test:
    if TEST not in item.stash:
        scenario, intercepts = _written(item)
        if scenario.get("vary") is not None:
            chosen = item.callspec.params.get("stuntbox_values") if hasattr(item, "callspec") else None
            if not isinstance(chosen, Combination) or chosen.vary != scenario["vary"]:
                _client(item.config)._expand(scenario)
                raise ValueError("vary needs a marker on a pytest function, class or module, and the sandbox fixture")
            alone = scenario | {"vary": {name: [value] for name, value in chosen.values.items()}}
            scenario = _client(item.config)._expand(alone, name=getattr(item, "originalname", ""))[0]["scenario"]
        item.stash[TEST] = Test(scenario, _trials.plan(scenario), intercepts)
    return item.stash[TEST]


def _keep(config: pytest.Config, name: str, bundle: Json) -> Path | None:
    chosen = os.environ.get("STUNTBOX_KEEP")
    folder = config.invocation_params.dir / chosen if chosen else config.rootpath / ".stuntbox"
    text = json.dumps(bundle, indent=1)
    words = re.sub(r"\W+", "-", name.rpartition(".py::")[2], flags=re.A).strip("-")[:100]
    file = folder / f"{words}-{hashlib.sha256((name + text).encode()).hexdigest()[:8]}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not chosen and not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        return _keeping.keep(file, text.encode())
    except OSError as error:
        warnings.warn(f"stuntbox could not keep the run: {error}", stacklevel=1)
        return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if not item.get_closest_marker("stuntbox") or "sandbox" not in getattr(item, "fixturenames", ()):
        return None
    try:
        test = _test_of(item)
    except MISTAKES:
        return None  # The fixture meets it again, and reports it as this test's.
    if test.trials == 1 or isinstance(item, TestCaseFunction):
        return None
    test.repeated = True
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    broken = None
    for number in range(test.trials):
        test.number, test.sandbox = number, None
        # With its parent as the next item, only the test's own fixtures are torn down.
        following = nextitem if number == test.trials - 1 else cast(pytest.Item, item.parent)
        reports = runtestprotocol(item, log=False, nextitem=following)
        if not broken and any(map(_is_error, reports)):
            broken = reports
        if getattr(item, "cls", None):
            vars(item).pop("_instance", None)
            vars(item)["_obj"] = None
    # An error in a fixture is no fault of the agent's, and no pass rate excuses it.
    for report in broken or reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def _is_error(report: pytest.TestReport) -> bool:
    return report.failed and (report.when != "call" or hasattr(report, MET_DEATH))


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    return ("error", "E", "ERROR") if hasattr(report, MET_DEATH) else None


@contextlib.contextmanager
def _subtests_fail_the_trial(test: Test | None, errors: list[BaseException]) -> Iterator[None]:
    if test and test.repeated:
        test.subtest_errors = errors
    try:
        yield
    finally:
        if test:
            test.subtest_errors = None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A report that is made while the body runs is a subtest's. Reported as failed, it would fail every trial."""
    report = yield
    test = item.stash.get(TEST, None)
    if test and test.subtest_errors is not None and call.excinfo and report.failed:
        test.subtest_errors.append(call.excinfo.value)
        report.outcome = "skipped"
        report.longrepr = (str(item.path), report.location[1] or 0, f"it fails trial {test.number}, which is counted")
    if test and test.death and call.when == "call":
        # It is not the failure that an `xfail` expects.
        vars(report).pop("wasxfail", None)
        vars(report).update({"outcome": "failed", MET_DEATH: True})
    return report


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: pytest.FixtureDef[Any], request: Any) -> Generator[None, object, object]:
    """What a fixture makes for many tests is not named after the one that happens to come first."""
    if fixturedef.scope == "function":
        return (yield)
    owner = f"{_name_of(request.node)}::{fixturedef.argname}[{request.param_index}]"
    with _naming.drawing_from(_naming.numbered(owner)):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    """A fixture that skips the last trial must not hide the others."""
    _put_sandbox_first(item)
    test = item.stash.get(TEST, None)
    item.stash[NAMES] = _naming.numbered(_name_of(item) + (f" trial {test.number}" if test and test.number else ""))
    try:
        with _naming.drawing_from(item.stash[NAMES]):
            yield
    except SKIPS:
        test = item.stash.get(TEST, None)
        if test and test.number == test.trials - 1 and _has_tested(test):
            _apply_gate(item, test)
        raise


def _put_sandbox_first(item: pytest.Item) -> None:
    """An agent that another of the test's own fixtures starts is then intercepted, whichever the test names first."""
    if not isinstance(item, pytest.Function) or "sandbox" not in item.fixturenames:
        return
    defined = {name: definitions[-1] for name, definitions in item._fixtureinfo.name2fixturedefs.items()}
    if "sandbox" not in defined or defined["sandbox"].func.__module__ != __name__:
        return
    # A test's settings are often made by these.
    named = {*item._fixtureinfo.argnames, *(name for mark in item.iter_markers("usefixtures") for name in mark.args)}
    automatic = set(item._fixtureinfo.initialnames) - named
    earlier = [name for name in defined if name in automatic or defined[name].scope != "function"]
    item.fixturenames = sorted(item.fixturenames, key=lambda name: (name not in earlier, name != "sandbox"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown() -> Generator[None, None, None]:
    yield
    try:
        _intercept.check_between_tests()
    except ApiError as error:
        raise pytest.fail.Exception(f"stuntbox: {error.message}", pytrace=False) from None


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    errors: list[BaseException] = []
    skip: BaseException | None = None
    try:
        with (
            _subtests_fail_the_trial(item.stash.get(TEST, None), errors),
            _intercept.left_alone(item.nodeid),
            _naming.drawing_from(item.stash.get(NAMES, _naming.numbered(_name_of(item)))),
        ):
            yield
    except (KeyboardInterrupt, pytest.exit.Exception):
        raise
    except BaseException as error:
        test = item.stash.get(TEST, None)
        if not test or not test.sandbox:
            raise
        if isinstance(error, (*SKIPS, pytest.xfail.Exception)):
            skip = error
        else:
            errors.append(error)
    test = item.stash.get(TEST, None)
    if not test or not test.sandbox:
        if any(marker.name == "stuntbox" for marker in item.own_markers):
            pytest.fail("stuntbox: the test has the marker but does not use the sandbox fixture", pytrace=False)
        return
    skip, raised = skip or _take_unittest_skip(item), bool(errors)
    ending: Ending = "skipped" if skip else "failed" if raised else "finished"
    errors = _trials.cause_first(errors + _trials.finish(test.sandbox, ending))
    if death := test.sandbox._connection.death(0):
        test.death = death
        pytest.fail(f"stuntbox: {death}", pytrace=False)
    if test.trials > 1:
        test.done.append(_trials.record(test.number, test.sandbox, errors, skip))
        if test.number == test.trials - 1 and _has_tested(test):
            return _apply_gate(item, test)
    elif raised:
        item.add_report_section("call", "stuntbox", _trials.beside_the_first(errors, test.sandbox))
        raise errors[0]
    elif errors and not isinstance(skip, pytest.xfail.Exception):
        pytest.fail("\n".join(map(str, errors)), pytrace=False)
    if skip:
        raise skip


def _take_unittest_skip(item: pytest.Item) -> BaseException | None:
    """A `unittest.TestCase` raises nothing. Pytest notes its skip, and would report that in place of our failure."""
    noted = getattr(item, "_excinfo", None)
    return cast(BaseException, noted.pop(0).value) if noted and isinstance(noted[0].value, SKIPS) else None


def _has_tested(test: Test) -> bool:
    return any(trial.get("cause") != _trials.SKIPPED for trial in test.done)


def _apply_gate(item: pytest.Item, test: Test) -> None:
    gate = _trials.gate(_client(item.config)._connection, test.scenario, test.done)
    item.user_properties.append(("stuntbox", gate["summary"]))
    item.add_report_section("call", "stuntbox", gate["explanation"] if gate["passed"] else "")
    if not gate["passed"]:
        pytest.fail(gate["explanation"], pytrace=False)
