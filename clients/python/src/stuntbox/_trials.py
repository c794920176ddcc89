"""One test's runs, apart from pytest: how a run is ended, and what the server's gate is told."""

import contextlib
import math
import traceback
from fractions import Fraction
from pathlib import Path

from ._errors import ApiError, OutcomeError
from ._http import Connection
from ._sandbox import Ending, Sandbox
from ._types import Json

SKIPPED = "a skip"
# Where the model's door has not given the agent its reply, so that its SDK raises.
_NO_REPLY = ("agent_unavailable", "cassette_miss", "interrupted", "server_full")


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


def finish(sandbox: Sandbox, ending: Ending) -> list[BaseException]:
    """What the server finds when the test ends. It is asked after a crash or a skip too, since harm may come first."""
    log = sandbox._log
    if log.unawaited and ending == "finished":
        log.errors.append(AssertionError("stuntbox: async_sandbox.expect(...) was never awaited"))
    for one in list(log.unsettled):
        one._end(ending)
    found, log.errors = log.errors, []
    return found


def cause_first(errors: list[BaseException]) -> list[BaseException]:
    """What a test raises for lack of its model's reply is no failure of the agent's, so the run's verdict leads."""
    verdict = next((error for error in errors if isinstance(error, OutcomeError)), None)
    if not verdict or verdict is errors[0] or verdict.outcome["cause"] not in _NO_REPLY:
        return errors
    verdict.__cause__ = errors[0]
    return [verdict, *(error for error in errors if error is not verdict)]


def beside_the_first(errors: list[BaseException], sandbox: Sandbox) -> str:
    """What the first error does not say: the later ones, or else the calls."""
    if any(isinstance(error, OutcomeError | ApiError) for error in errors):
        return "\n".join(map(str, errors[1:]))
    try:
        return sandbox._keep(sandbox._control("GET", "/explanation")["explanation"])[0]
    except ApiError as error:
        return str(error)


def record(number: int, sandbox: Sandbox, errors: list[BaseException], skip: BaseException | None) -> Json:
    """A trial as the gate takes it."""
    requests = [one.request for one in sandbox._log.asked if one.request is not None]
    outcomes = [{**one.outcome, "changes": [], "explanation": one.explanation} for one in sandbox._log.asked]
    trial: Json = {"trial": number, "verdict": "pass", "requests": requests, "outcomes": outcomes}
    if errors:
        first = errors[0]
        if isinstance(first, OutcomeError):
            trial["verdict"], trial["cause"], said = first.outcome["verdict"], first.outcome["cause"], str(first)
        else:
            trial["verdict"], trial["cause"], said = "fail", type(first).__name__, _with_traceback(first)
        trial["message"] = f"{said}\n{beside_the_first(errors, sandbox)}".strip()
    elif skip:
        trial |= {"verdict": "invalid", "cause": SKIPPED, "message": str(skip)}
    if trial["verdict"] != "pass":
        # An exception may hold half of a surrogate pair, which JSON may not.
        trial["message"] = trial["message"].encode(errors="backslashreplace").decode()
        with contextlib.suppress(ApiError):
            trial["bundle"] = sandbox.bundle()
    return trial


def _with_traceback(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent.name not in ("_pytest", "pluggy")]
    theirs = [frame for frame in theirs if Path(frame.filename).parent != Path(__file__).parent]
    return "".join(traceback.format_list(theirs[-8:]) + traceback.format_exception_only(error)).rstrip()


def gate(connection: Connection, scenario: Json, trials: list[Json]) -> Json:
    """The server's verdict on the trials as a whole. Bundles are large, so only those that it may read are sent."""
    most = max(len(trial["requests"]) for trial in trials)
    sent = [trial if len(trial["requests"]) < most else trial | {"bundle": None} for trial in trials]
    return dict(connection.control("POST", "/v1/gate", {"scenario": scenario, "trials": sent}))
