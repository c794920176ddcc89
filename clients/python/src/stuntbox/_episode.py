"""What the adapters for evals and training share: a suite of scenarios, and one episode in one of them."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, cast

from ._client import Client
from ._errors import ApiError, ToolError
from ._types import Arguments, Claim, Json, Outcome

# The keys of a bundle that say what happened, and not how it was graded.
_OF_THE_RUN = ("version", "scenario", "steps", "recorded", "keys")

File = str | os.PathLike[str]
Files = File | Sequence[File]
Words = str | Sequence[str]
# How an agent that gave no answer ended.
Ending = Literal["timeout", "crashed", "unavailable"]


def load(client: Client, files: Files, tags: Words, only: Words) -> dict[str, Json]:
    """The chosen scenarios by name, as `stuntbox run` would have them."""
    paths = [files] if isinstance(files, str | os.PathLike) else files
    found = {file.resolve(): file for path in paths for file in _files_in(Path(path))}
    named = [one["scenario"] | {"name": one["name"]} for file in found.values() for one in client._expand(file)]
    suite = {one["name"]: one["scenario"] for one in client._expand(named, tag=tags, only=only)}
    for name, scenario in suite.items():
        if not str(scenario.get("prompt") or "").strip():
            raise ValueError(f"the scenario {name!r} has no prompt, which is the model's task")
        if not scenario.get("expect") and (scenario.get("expect") is not None or scenario.get("reference") is None):
            raise ValueError(f"the scenario {name!r} has nothing to check; give it `expect` or a `reference`")
    return suite


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in (".yaml", ".yml", ".json"))
    visible = [file for file in inside if not any(part.startswith(".") for part in file.relative_to(path).parts)]
    if not visible:
        raise ValueError(f"{path}: the folder has no scenario file (.yaml, .yml or .json)")
    return visible


class Episode:
    """A new sandbox, whose seed is the scenario's plus `number`."""

    def __init__(self, client: Client, scenario: Json, number: int, tool_timeout: float) -> None:
        self.sandbox = client.sandbox(scenario, seed=(int(scenario.get("seed") or 0) + number) % 2**64)
        self.sandbox.timeout = tool_timeout
        self.tools = self.sandbox.tools("mcp")
        self.began = self.sandbox.now()
        self.has_user = scenario.get("user") is not None
        # Each with the number of steps before it.
        self._remarks: list[tuple[int, str]] = []

    def call(self, name: str, args: Arguments) -> tuple[Any, Json | None]:
        """The result, or else the error as the model is to see it. Only a broken server raises."""
        try:
            return self.sandbox.call(name, args), None
        except ToolError as error:
            seen = {"code": error.code, "message": error.message, "retryable": error.retryable}
            return None, seen | ({"retry_after": error.retry_after} if error.retry_after else {})

    def reply_to(self, text: str) -> str | None:
        """What the scenario's user says to that. None if there is no user, or the conversation is over."""
        if not self.has_user:
            return None
        try:
            return self.sandbox.say(_whole(text))
        except ApiError as error:
            if error.status is None:
                raise
            return None  # The outcome says what it means that the message was refused.

    def remark(self, text: str) -> None:
        """What a model says beside its calls reaches the user too, and gets no reply."""
        if text.strip():
            self._remarks.append((len(self.sandbox.bundle()["steps"]), _whole(text)))

    def outcome(self, answer: str, claimed: Claim | None = None, tokens: int | None = None) -> Outcome:
        if self._remarks:
            return self._replay({"answer": _whole(answer), "claimed": claimed, "tokens": tokens})
        return self.sandbox.outcome(answer=_whole(answer), claimed=claimed, tokens=tokens)

    def cut_short(self, why: str, tokens: int | None = None, ending: Ending = "timeout") -> Outcome:
        """The outcome of an agent that never came to its answer. As in `stuntbox run`, it is no pass."""
        return self._replay({"agent": {"ending": ending, "message": why}, "answer": "", "tokens": tokens})

    def _replay(self, report: Json) -> Outcome:
        """Only a bundle can hold a message with no reply, or how an agent ended."""
        run = {key: value for key, value in self.sandbox.bundle().items() if key in _OF_THE_RUN}
        for place, text in reversed(self._remarks):
            run["steps"].insert(place, {"from": "agent", "text": text})
        return cast(Outcome, self.sandbox._connection.control("POST", "/v1/replay", run | report))

    def close(self) -> None:
        with contextlib.suppress(ApiError):
            self.sandbox.close()


def _whole(text: str) -> str:
    """A model may write half of a surrogate pair, which JSON may not hold."""
    return text.encode(errors="replace").decode()
