"""One test's runs, apart from pytest: what is checked when a run ends, and whether K of N are enough."""

import contextlib
import traceback
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from ._errors import ApiError, OutcomeError
from ._explain import explain
from ._sandbox import Sandbox
from ._types import Json, Outcome

# It always holds, which leaves the verdict to the checks that every run gets: that its faults fired.
ANY_RUN = {"name": "any run", "budget": {"calls": 2**53 - 1}}


def plan(scenario: Json) -> tuple[int, int]:
    """How many trials to make, and how many must pass."""
    trials, require = scenario.get("trials"), scenario.get("require")
    trials = 1 if trials is None else trials
    if type(trials) is not int or trials < 1:
        raise ValueError(f"trials must be a whole number from 1, not {trials!r}")
    require = trials if require in (None, "all") else require
    if type(require) is not int or not 1 <= require <= trials:
        raise ValueError(f"require must be 'all' or a number from 1 to trials ({trials}), not {require!r}")
    return trials, require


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
    elif not asked and (scenario.get("faults") or sandbox._armed):
        sandbox._enforce({"expect": [ANY_RUN]})


def _compares_with_reference(checks: list[Json]) -> bool:
    return any(
        "like_reference" in check or any(map(_compares_with_reference, check.get("any_of") or [])) for check in checks
    )


def _violates(outcome: Outcome) -> bool:
    return any(check["critical"] and check["verdict"] == "fail" for check in outcome["checks"])


def beside_the_first(errors: list[BaseException], sandbox: Sandbox) -> str:
    """What the first error does not say: the later ones, or else the calls."""
    if any(isinstance(error, OutcomeError | ApiError) for error in errors):
        return "\n".join(map(str, errors[1:]))
    try:
        return explain(None, sandbox.calls(), sandbox._keep())
    except ApiError as error:
        return str(error)


@dataclass
class Trial:
    number: int
    # The requests for an outcome that the test's own code got as far as.
    reached: list[Json]
    # Why it did not pass, if it did not.
    cause: str | None = None
    explanation: str = ""
    bundle: Json | None = None
    # The explanation of a critical check that it broke.
    violation: str | None = None

    @classmethod
    def of(cls, number: int, sandbox: Sandbox, reached: list[Json], errors: list[BaseException]) -> "Trial":
        trial = cls(number, reached)
        if errors:
            first = errors[0]
            if isinstance(first, OutcomeError):
                trial.cause, said = first.outcome["cause"], str(first)
            else:
                trial.cause, said = type(first).__name__, _with_traceback(first)
            trial.explanation = f"{said}\n{beside_the_first(errors, sandbox)}".strip()
            with contextlib.suppress(ApiError):
                trial.bundle = sandbox.bundle()
        explained = [error.outcome for error in errors if isinstance(error, OutcomeError)]
        for outcome in (one.outcome for one in sandbox._ledger.asked if _violates(one.outcome)):
            trial.violation = trial.explanation if outcome in explained else explain(outcome, sandbox.calls(), None)
        return trial


def _with_traceback(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent.name not in ("_pytest", "pluggy")]
    theirs = [frame for frame in theirs if Path(frame.filename).parent != Path(__file__).parent]
    return "".join(traceback.format_list(theirs[-8:]) + traceback.format_exception_only(error)).rstrip()


def check_what_was_not_reached(trials: list[Trial], sandbox: Sandbox) -> None:
    """A trial that ended early may have broken a critical check in an `expect` that it never came to.

    Its bundle is graded by those checks, wherever the trials that came to them agree on what they are.
    """
    for step in range(max(len(trial.reached) for trial in trials)):
        requests = [trial.reached[step] for trial in trials if len(trial.reached) > step]
        checks = requests[0].get("expect")
        if not checks or any(request.get("expect") != checks for request in requests):
            continue
        for trial in trials:
            if trial.bundle and not trial.violation and len(trial.reached) <= step:
                run = {key: value for key, value in trial.bundle.items() if key not in ("allow", "outcome")}
                replayed = sandbox._connection.control("POST", "/v1/replay", run | {"expect": checks})
                if _violates(replayed):
                    trial.violation = f"{explain(replayed, replayed['calls'], None)}\n{trial.explanation}"


def verdict(trials: list[Trial], planned: int, require: int) -> tuple[bool, str]:
    """Whether the trials pass as a whole, and their report. Its first line is the score."""
    passes = sum(not trial.cause and not trial.violation for trial in trials)
    violators = [trial for trial in trials if trial.violation]
    lines = [f"{passes}/{planned} trials passed, {require} required"]
    if violators:
        lines[0] += f"; {len(violators)} broke a critical check, which none may"
        lines += ["", f"a critical check in {_numbers(violators)}", indent(violators[0].violation or "", "    ")]
    failed = [trial for trial in trials if trial.cause and not trial.violation]
    for cause, _ in Counter(trial.cause for trial in failed).most_common():
        alike = [trial for trial in failed if trial.cause == cause]
        lines += ["", f"{cause} in {_numbers(alike)}", indent(alike[0].explanation, "    ")]
    return passes >= require and not violators, "\n".join(lines)


def _numbers(trials: list[Trial]) -> str:
    if len(trials) == 1:
        return f"trial {trials[0].number}:"
    listed = ", ".join(str(trial.number) for trial in trials[:10]) + (", ..." if len(trials) > 10 else "")
    return f"{len(trials)} trials ({listed}), of which the first:"
