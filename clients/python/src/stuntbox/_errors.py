"""The three errors. None is a kind of another, so an agent that catches `ToolError` hides no broken test."""

from pathlib import Path

from ._types import Outcome


class ToolError(Exception):
    """A tool call failed, as far as the agent can tell. Its write may have been stored all the same.

    `status` is None when no reply came; `code` is then `timeout` or `disconnected`. A reply that was
    cut short has the code `malformed_reply`.
    """

    __module__ = "stuntbox"

    def __init__(
        self,
        code: str,
        message: str,
        status: int | None = None,
        retryable: bool = False,
        path: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.retryable = retryable
        self.path = path
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class ApiError(Exception):
    """The server refused the test's own request, or could not be started or reached."""

    __module__ = "stuntbox"

    def __init__(self, code: str, message: str, status: int | None = None, path: str | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.path = path

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class OutcomeError(AssertionError):
    """The verdict was `fail` or `invalid`. `bundle` is the file in which the run was kept, if any."""

    __module__ = "stuntbox"

    def __init__(self, explanation: str, outcome: Outcome, bundle: Path | None = None) -> None:
        super().__init__(explanation, outcome)
        self.outcome = outcome
        self.bundle = bundle

    def __str__(self) -> str:
        return str(self.args[0])
