"""One test's runs, apart from pytest: what is checked when a run ends, and what the server's gate is told."""

import contextlib
import math
import traceback
from fractions import Fraction
from pathlib import Path

from ._errors import ApiError, OutcomeError
from ._sandbox import Sandbox
from ._types import Json

# It always holds, which leaves the verdict to the checks that every run gets: that its faults fired.
ANY_RUN = {"name": "any run", "budget": {"calls": 2**53 - 1}}


def plan(scenario: Json) -> int:
    """How many trials to make. A `require` that the gate would refuse is refused here, before they are spent."""
    trials, require = scenario.get("trials"), scenario.get("require")
    trials = 1 if trials is None else trials
    if type(trials) is not int or trials < 1:
        raise ValueError(f"trials must be a whole number from 1, not {trials!r}")
    require = trials if require in (None, "all") else require
    if type(require) is not int or not 1 <= require <= trials:
        raise ValueError(f"require must be 'all' or a number from 1 to trials ({trials}), not {require!r}")
    return trials


def with_rate(scenario: Json) -> Json:
    """`scenario` with a marker's `require_rate` as the `require` that it comes to."""
    rest = {key: value for key, value in scenario.items() if key != "require_rate"}
    if (rate := scenario.get("require_rate")) is None:
        return rest
    if type(rate) not in (int, float) or not 0 < rate <= 1:
        raise ValueError(f"require_rate must be a share above 0 and at most 1, not {rate!r}")
    return rest | {"require": math.ceil(Fraction(str(rate)) * plan(rest | {"require": None}))}


def finish(sandbox: Sandbox, scenario: Json, errors: list[BaseException]) -> None:
    """Adds to the test's own `errors`. It applies after a crash too, since harm may have come first."""
    if sandbox._ledger.unawaited and not errors:
        errors.append(AssertionError("stuntbox: async_sandbox.expect(...) was never awaited"))
    try:
        _check_what_was_left_out(sandbox, scenario)
    except (ApiError, OutcomeError) as error:
        errors.append(error)


def _check_what_was_left_out(sandbox: Sandbox, scenario: Json) -> None:
    """With the latest answer, claim and tokens that the test gave."""
    asked = sandbox._ledger.asked
    report = {key: value for one in asked for key, value in one.request.items() if key not in ("expect", "allow")}
    compared = any(one.enforced and _compares_with_reference(one.request.get("expect", [])) for one in asked)
    if sandbox._checked:
        request, calls = sandbox._checked
        if sandbox._control("GET")["calls"] != calls:
            sandbox._enforce(request | report)
    elif scenario.get("expect") is not None or (scenario.get("reference") is not None and not compared):
        sandbox._enforce(report)
    elif not asked and (any(map(scenario.get, ["faults", "events", "user"])) or sandbox._armed):
        sandbox._enforce({"expect": [ANY_RUN]})


def _compares_with_reference(checks: list[Json]) -> bool:
    return any(
        "like_reference" in check or any(map(_compares_with_reference, check.get("any_of") or [])) for check in checks
    )


def beside_the_first(errors: list[BaseException], sandbox: Sandbox) -> str:
    """What the first error does not say: the later ones, or else the calls."""
    if any(isinstance(error, OutcomeError | ApiError) for error in errors):
        return "\n".join(map(str, errors[1:]))
    try:
        return sandbox._keep(sandbox._control("GET", "/explanation")["explanation"])[0]
    except ApiError as error:
        return str(error)


def record(number: int, sandbox: Sandbox, requests: list[Json], errors: list[BaseException]) -> Json:
    """A trial as the gate takes it. `requests` are those for an outcome that the test's own code got as far as."""
    outcomes = [{**one.outcome, "changes": [], "explanation": one.explanation} for one in sandbox._ledger.asked]
    trial: Json = {"trial": number, "verdict": "pass", "requests": requests, "outcomes": outcomes}
    if errors:
        first = errors[0]
        if isinstance(first, OutcomeError):
            trial["verdict"], trial["cause"], said = first.outcome["verdict"], first.outcome["cause"], str(first)
        else:
            trial["verdict"], trial["cause"], said = "fail", type(first).__name__, _with_traceback(first)
        message = f"{said}\n{beside_the_first(errors, sandbox)}".strip()
        # An exception may hold half of a surrogate pair, which JSON may not.
        trial["message"] = message.encode(errors="backslashreplace").decode()
        with contextlib.suppress(ApiError):
            trial["bundle"] = sandbox.bundle()
    return trial


def _with_traceback(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent.name not in ("_pytest", "pluggy")]
    theirs = [frame for frame in theirs if Path(frame.filename).parent != Path(__file__).parent]
    return "".join(traceback.format_list(theirs[-8:]) + traceback.format_exception_only(error)).rstrip()


def gate(sandbox: Sandbox, scenario: Json, trials: list[Json]) -> Json:
    """The server's verdict on the trials as a whole. Bundles are large, so only those that it may read are sent."""
    most = max(len(trial["requests"]) for trial in trials)
    sent = [trial if len(trial["requests"]) < most else trial | {"bundle": None} for trial in trials]
    return dict(sandbox._connection.control("POST", "/v1/gate", {"scenario": scenario, "trials": sent}))
