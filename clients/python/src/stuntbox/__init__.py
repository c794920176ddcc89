"""Sandboxes with stateful service replicas, faults and outcome checks, for testing AI agents.

Only the names here are public, and those in the `__all__` of `stuntbox.ray`, `stuntbox.inspect` and `stuntbox.openenv`.
"""

from ._async import AsyncClient, AsyncSandbox
from ._client import Client
from ._errors import ApiError, OutcomeError, ToolError
from ._sandbox import Sandbox
from ._types import Call, Change, CheckResult, Outcome

__all__ = [
    "ApiError",
    "AsyncClient",
    "AsyncSandbox",
    "Call",
    "Change",
    "CheckResult",
    "Client",
    "Outcome",
    "OutcomeError",
    "Sandbox",
    "ToolError",
]
