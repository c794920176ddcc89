"""The server's replies, which stay plain dictionaries. A newer server may add keys."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
Document = Mapping[str, Any]
Arguments = Document | str | bytes | None
Allow = Sequence[Document] | Literal["all"]
Claim = Literal["success", "failure"]
ToolFormat = Literal["openai", "openai_responses", "anthropic", "gemini", "mcp"]
Verdict = Literal["pass", "fail", "invalid"]


class Call(TypedDict):
    """One try of the agent's. `ok` is what the agent saw, and `writes` what was stored."""

    seq: int
    tool: str
    args: Any
    raw_args: Any
    via: str
    at: str
    ok: bool
    result: Any
    error: Json | None
    fault: Json | None
    writes: list[Json]


class Change(TypedDict):
    """The agent's net effect on one record."""

    collection: str
    id: str
    op: Literal["created", "updated", "deleted"]
    before: Json | None
    after: Json | None
    calls: list[int]


class CheckResult(TypedDict):
    """What became of one check."""

    name: str
    kind: str
    passed: bool
    verdict: Verdict
    critical: bool
    cause: str | None
    message: str
    calls: list[int]
    harm: bool


class Outcome(TypedDict):
    """The verdict on a run, and its reasons."""

    passed: bool
    verdict: Verdict
    cause: str | None
    score: float | None
    summary: str
    checks: list[CheckResult]
    changes: list[Change]
    warnings: list[str]
