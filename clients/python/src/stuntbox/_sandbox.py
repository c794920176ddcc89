"""One sandbox: the agent's tools, and the test's view of what was done with them."""

import contextlib
import json
import os
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

from . import _functions, _intercept
from ._errors import ApiError, OutcomeError
from ._http import Connection, encode, segment
from ._route import Route
from ._types import Allow, Arguments, Call, Change, Claim, Document, Json, Outcome, ToolFormat
from ._variables import LOAN

# From the user's text to the agent's. Only an `AsyncSandbox` awaits it.
Talker = Callable[[str], str | Awaitable[str]]
Ending = Literal["finished", "failed", "skipped", "set_aside"]


class Graded(dict[str, Any]):
    """An outcome that is true only if it passed, so that `assert sandbox.outcome(...)` means what it says."""

    def __bool__(self) -> bool:
        return bool(self.get("passed"))


@dataclass
class Asked:
    # None for the verdict at a run's end, which the test's own code does not ask for.
    request: Json | None
    outcome: Outcome
    # The server's text for an outcome that did not pass.
    explanation: str


@dataclass
class AskedLog:
    """What a test has asked of a sandbox and its forks, for the pytest plugin."""

    asked: list[Asked] = field(default_factory=list)
    # The scenario's own checks.
    expected: Any = None
    unawaited: int = 0
    keep: Callable[[Json], Path | None] | None = None
    # Under the plugin: the sandboxes whose run has not had its last verdict, the test's own first.
    unsettled: list["Sandbox"] = field(default_factory=list)
    # What those verdicts have found so far.
    errors: list[BaseException] = field(default_factory=list)


class Sandbox:
    """Made by `Client.sandbox` or the `sandbox` fixture. Threads may share one.

    `url` and `token` are for the agent, and `id` is for the test. `timeout` is how many seconds `call`
    waits for a reply, and may be set.
    """

    def __init__(self, connection: Connection, made: Json, log: AskedLog, another: Callable[[], "Sandbox"]) -> None:
        self.id: str = made["id"]
        self.url: str = made["url"]
        self.token: str = made["token"]
        self.prompt: str | None = made["prompt"]
        self.timeout: float = 30.0
        self._connection, self._made, self._log = connection, made, log
        # Makes one from the same scenario. It holds the client, whose own server stops when it is collected.
        self._another = another
        # The server's notes of the outcomes that a test has asked of this run.
        self._earlier: list[Json] = []
        self._is_fork = self._is_closed = False

    def __repr__(self) -> str:
        return f"<Sandbox {self.id}>"

    @property
    def smtp(self) -> tuple[str, int]:
        """The host and port for mail submission. The password is `token`."""
        return self._made["smtp"]["host"], self._made["smtp"]["port"]

    def tools(self, format: ToolFormat = "openai") -> list[Json]:
        """The tools' definitions, as that provider's API takes them."""
        return list(self._connection.control("GET", f"/s/{self.token}/tools?format={segment(format)}")["tools"])

    def functions(self) -> list[Callable[..., Any]]:
        """A function for each tool, with the signature and docstring that agent frameworks read."""
        return [_functions.blocking(tool, self.call) for tool in self.tools("mcp")]

    def call(
        self, name: str, args: Arguments = None, *, idempotency_key: str | None = None, timeout: float | None = None
    ) -> Any:
        """Calls a tool once, with a mapping or a model's JSON text. Returns its result or raises `ToolError`."""
        __tracebackhide__ = True
        return self._connection.call(self.token, name, args, idempotency_key, timeout or self.timeout)

    def say(self, text: str) -> str | None:
        """Gives the user a message of the agent's. Returns their reply, or None if the conversation is over."""
        __tracebackhide__ = True
        if not isinstance(text, str):
            raise TypeError(f"the agent's message must be a str, not {type(text).__name__}")
        return cast(str | None, self._connection.control("POST", f"/s/{self.token}/user", {"text": text})["text"])

    def talk(self, agent: Talker) -> str:
        """Passes messages between the user and `agent` until the user is done. Returns the agent's last.

        It starts with the user's latest message, which is the prompt unless the conversation has begun.
        """
        __tracebackhide__ = True
        message: str | None = self._latest_message()
        while message is not None:
            answer = cast(str, agent(message))  # `say` refuses anything else.
            message = self.say(answer)
        return answer

    def env(self) -> dict[str, str]:
        """The variables to add for an agent's process that keeps the vendors' real URLs."""
        return self._route().variables(LOAN.without(os.environ), one_shot=False)

    def intercept(self) -> contextlib.AbstractContextManager[None]:
        """Within this `with`, whatever this code sends to a vendor's real URL comes to this sandbox."""
        return _intercept.block(self, self._route)

    def expect(
        self,
        *checks: Document,
        answer: str | None = None,
        claimed: Claim | None = None,
        tokens: int | None = None,
        allow: Allow | None = None,
    ) -> Outcome:
        """Raises `OutcomeError` unless the verdict is `pass`. With no checks, the scenario's are used."""
        __tracebackhide__ = True
        return self._enforce(outcome_request(checks, answer, claimed, tokens, allow))

    def outcome(
        self,
        *checks: Document,
        answer: str | None = None,
        claimed: Claim | None = None,
        tokens: int | None = None,
        allow: Allow | None = None,
    ) -> Outcome:
        """As `expect`, but returns the outcome whatever its verdict. It is true only if it passed."""
        return self._grade(outcome_request(checks, answer, claimed, tokens, allow), enforced=False).outcome

    def state(self, collection: str | None = None) -> dict[str, Json]:
        """`{id: record}`, or `{collection: {id: record}}` for them all."""
        return dict(self._control("GET", "/state" if collection is None else f"/state/{segment(collection)}"))

    def calls(self) -> list[Call]:
        """Every call that the agent tried, by any door."""
        return list(self._control("GET", "/calls")["calls"])

    def changes(self) -> list[Change]:
        """The agent's net effect on the state."""
        return list(self._control("GET", "/changes")["changes"])

    def bundle(self) -> Json:
        """The whole run, as `stuntbox replay` reads it."""
        return dict(self._control("GET", "/bundle"))

    def now(self) -> str:
        """The time on the sandbox's clock."""
        return str(self._control("GET")["now"])

    def arm(self, fault: Document) -> None:
        """Arms one more fault."""
        self._control("POST", "/faults", fault)

    def disarm(self) -> None:
        """Disarms every fault."""
        self._control("DELETE", "/faults")

    def patch(self, state: Document) -> None:
        """Changes the state by a JSON merge patch. It never counts as the agent's doing."""
        self._control("PATCH", "/state", state)

    def advance(self, seconds: int) -> None:
        """Moves the clock forward."""
        self._control("POST", "/clock", {"advance_seconds": seconds})

    def reset(self) -> None:
        """Goes back to the scenario's start."""
        if self in self._log.unsettled:
            self._settle("set_aside")
        self._control("POST", "/reset")
        # The scenario's checks are not applied again unless the agent acts again.
        self._earlier = [one | {"steps": 0} for one in self._earlier if "expect" not in one["request"]]

    def fork(self) -> "Sandbox":
        """A new sandbox with this one's whole history."""
        fork = Sandbox(self._connection, self._control("POST", "/fork"), self._log, self._another)
        fork.timeout, fork._is_fork = self.timeout, True
        if self in self._log.unsettled:
            fork._earlier = [one | {"enforced": False} for one in self._earlier]
            self._log.unsettled.append(fork)
        return fork

    def close(self) -> None:
        """Removes the sandbox, if it is still there."""
        self._end("finished")
        self._is_closed = True
        try:
            self._control("DELETE")
        except ApiError as error:
            if error.status != 404:
                raise

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        with contextlib.suppress(ApiError) if kind else contextlib.nullcontext():
            self.close()

    def _control(self, method: str, path: str = "", body: object = None) -> Any:
        __tracebackhide__ = True
        return self._connection.control(method, f"/v1/sandboxes/{self.id}{path}", body)

    def _route(self) -> Route:
        def open_model(host: str) -> None:
            self._control("POST", "/model_hosts", {"host": host})

        return Route(self._control("GET", "/env"), self._connection, open_model)

    def _has_budget(self) -> bool:
        """Whether a check, at any depth, has been one."""
        return b'"budget":' in encode([self._log.expected, *(one.request for one in self._log.asked)])

    def _latest_message(self) -> str:
        replies = [step["text"] for step in self.bundle()["steps"] if step.get("from") == "user" and "text" in step]
        return str(replies[-1]) if replies else self.prompt or ""

    def _keep(self, explanation: str) -> tuple[str, Path | None]:
        """Keeps the run, if runs are kept, and adds where to `explanation`."""
        kept = self._log.keep(self.bundle()) if self._log.keep else None
        return f"{explanation}\nThe run is kept in {kept}" if kept else explanation, kept

    def _grade(self, request: Json, *, enforced: bool) -> Asked:
        __tracebackhide__ = True
        if self not in self._log.unsettled:
            return self._note(request, self._control("POST", "/outcome?explain=true", request))
        body = {"request": request, "enforced": enforced, "earlier": list(self._earlier)}
        reply = self._control("POST", "/test/outcome", body)
        if self._earlier[-1:] != [reply["asked"]]:
            self._earlier.append(reply["asked"])
        return self._note(request, reply["outcome"])

    def _note(self, request: Json | None, reply: Json) -> Asked:
        outcome = Graded(reply)
        asked = Asked(request, cast(Outcome, outcome), outcome.pop("explanation", outcome["summary"]))
        self._log.asked.append(asked)
        return asked

    def _enforce(self, request: Json) -> Outcome:
        __tracebackhide__ = True
        asked = self._grade(request, enforced=True)
        if asked.outcome["verdict"] != "pass":
            raise self._error(asked)
        _warn(asked.outcome)
        return asked.outcome

    def _error(self, asked: Asked) -> OutcomeError:
        explanation, kept = self._keep(asked.explanation)
        return OutcomeError(explanation, asked.outcome, kept)

    def _end(self, ending: Ending) -> None:
        """Under the plugin, gets the run's last verdict, once."""
        if self in self._log.unsettled:
            self._log.unsettled.remove(self)
            self._settle("set_aside" if self._is_fork else ending)

    def _settle(self, ending: Ending) -> None:
        try:
            asked = self._note(None, self._control("POST", "/test/end", {"ending": ending, "earlier": self._earlier}))
            if asked.outcome["verdict"] == "pass":
                _warn(asked.outcome)
            elif ending != "skipped" or asked.outcome["verdict"] == "fail":
                self._log.errors.append(self._error(asked))
        except ApiError as error:
            self._log.errors.append(error)


def _warn(outcome: Outcome) -> None:
    for warning in outcome["warnings"]:
        warnings.warn(warning, stacklevel=4)


def outcome_request(
    checks: tuple[Document, ...], answer: str | None, claimed: Claim | None, tokens: int | None, allow: Allow | None
) -> Json:
    fields = {"expect": checks or None, "answer": answer, "claimed": claimed, "tokens": tokens, "allow": allow}
    return dict(json.loads(encode({name: value for name, value in fields.items() if value is not None})))
