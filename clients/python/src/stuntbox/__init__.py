"""Sandboxes with stateful service replicas, faults and outcome checks, for testing AI agents.

Only the names here and `stuntbox.ray.run` are public.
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
