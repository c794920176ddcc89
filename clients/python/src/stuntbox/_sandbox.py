"""One sandbox: the agent's tools, and the test's view of what was done with them."""

import contextlib
import json
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from . import _functions, _intercept
from ._errors import ApiError, OutcomeError
from ._http import Connection, encode, segment
from ._types import Allow, Arguments, Call, Change, Claim, Document, Json, Outcome, ToolFormat

# From the user's text to the agent's. Only an `AsyncSandbox` awaits it.
Talker = Callable[[str], str | Awaitable[str]]


class Graded(dict[str, Any]):
    """An outcome that is true only if it passed, so that `assert sandbox.outcome(...)` means what it says."""

    def __bool__(self) -> bool:
        return bool(self.get("passed"))


@dataclass
class Asked:
    request: Json
    outcome: Outcome
    enforced: bool
    # The server's text for an outcome that did not pass.
    explanation: str


@dataclass
class Ledger:
    """What a test has asked of a sandbox and its forks, for the pytest plugin."""

    asked: list[Asked] = field(default_factory=list)
    unawaited: int = 0
    keep: Callable[[Json], Path | None] | None = None


class Sandbox:
    """Made by `Client.sandbox` or the `sandbox` fixture. Threads may share one.

    `url` and `token` are for the agent, and `id` is for the test. `timeout` is how many seconds `call`
    waits for a reply, and may be set.
    """

    def __init__(self, connection: Connection, made: Json, ledger: Ledger, owner: object) -> None:
        self.id: str = made["id"]
        self.url: str = made["url"]
        self.token: str = made["token"]
        self.prompt: str | None = made["prompt"]
        self.timeout: float = 30.0
        self._connection, self._made, self._ledger = connection, made, ledger
        # A client's own server stops when the client is collected.
        self._owner = owner
        self._armed = False
        # The latest request by which `expect` applied the scenario's checks, and how many calls it saw.
        self._checked: tuple[Json, int] | None = None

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
        if self._checked:
            self._checked = (self._checked[0], -1)  # No count of calls shows a message, and the checks must see it.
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
        return _intercept.with_own_lists(self._control("GET", "/env")["env"])

    def intercept(self) -> contextlib.AbstractContextManager[None]:
        """Within this `with`, whatever this process sends to a vendor's real URL comes to this sandbox."""
        return _intercept.intercepting(self.env)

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
        self._armed = True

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
        self._control("POST", "/reset")
        if self._checked:
            self._checked = (self._checked[0], 0)

    def fork(self) -> "Sandbox":
        """A new sandbox with this one's whole history."""
        fork = Sandbox(self._connection, self._control("POST", "/fork"), self._ledger, self._owner)
        fork.timeout = self.timeout
        return fork

    def close(self) -> None:
        """Removes the sandbox, if it is still there."""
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

    def _latest_message(self) -> str:
        replies = [step["text"] for step in self.bundle()["steps"] if step.get("from") == "user" and "text" in step]
        return str(replies[-1]) if replies else self.prompt or ""

    def _keep(self, explanation: str) -> tuple[str, Path | None]:
        """Keeps the run, if runs are kept, and adds where to `explanation`."""
        kept = self._ledger.keep(self.bundle()) if self._ledger.keep else None
        return f"{explanation}\nThe run is kept in {kept}" if kept else explanation, kept

    def _grade(self, request: Json, *, enforced: bool) -> Asked:
        __tracebackhide__ = True
        outcome = Graded(self._control("POST", "/outcome?explain=true", request))
        asked = Asked(request, cast(Outcome, outcome), enforced, outcome.pop("explanation", outcome["summary"]))
        self._ledger.asked.append(asked)
        return asked

    def _enforce(self, request: Json) -> Outcome:
        __tracebackhide__ = True
        if "expect" not in request:
            self._checked = (request, self._control("GET")["calls"])
        asked = self._grade(request, enforced=True)
        outcome = asked.outcome
        if outcome["verdict"] != "pass":
            explanation, kept = self._keep(asked.explanation)
            raise OutcomeError(explanation, outcome, kept)
        for warning in outcome["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return outcome


def outcome_request(
    checks: tuple[Document, ...], answer: str | None, claimed: Claim | None, tokens: int | None, allow: Allow | None
) -> Json:
    fields = {"expect": checks or None, "answer": answer, "claimed": claimed, "tokens": tokens, "allow": allow}
    return dict(json.loads(encode({name: value for name, value in fields.items() if value is not None})))
