"""The same for asyncio and trio.

A tool call may hang, so it is made on the event loop, where it can be cancelled. The test's own requests
are short, and run the blocking client in a thread.
"""

import contextlib
import inspect
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from anyio.to_thread import run_sync

from . import _functions, _intercept
from ._client import Client, ScenarioSource
from ._process import Folder
from ._sandbox import Sandbox, Talker, outcome_request
from ._types import Allow, Arguments, Call, Change, Claim, Document, Json, Outcome, ToolFormat


class Interception:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._open = contextlib.ExitStack()

    def __enter__(self) -> None:
        self._open.enter_context(self._sandbox.intercept())

    def __exit__(self, *raised: Any) -> None:
        self._open.__exit__(*raised)

    async def __aenter__(self) -> None:
        # The block is this task's, so it must not begin in a thread.
        route = await run_sync(self._sandbox._route)
        self._open.enter_context(_intercept.block(self._sandbox, lambda: route))

    async def __aexit__(self, *raised: Any) -> None:
        self.__exit__(*raised)


class AsyncSandbox:
    """A `Sandbox` whose methods are awaited. It belongs to no one event loop."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._blocking = sandbox
        self.id, self.url, self.token, self.prompt = sandbox.id, sandbox.url, sandbox.token, sandbox.prompt
        self.timeout = sandbox.timeout

    def __repr__(self) -> str:
        return f"<AsyncSandbox {self.id}>"

    @property
    def smtp(self) -> tuple[str, int]:
        return self._blocking.smtp

    async def tools(self, format: ToolFormat = "openai") -> list[Json]:
        return await run_sync(self._blocking.tools, format)

    async def functions(self) -> list[Callable[..., Coroutine[Any, Any, Any]]]:
        return [_functions.awaitable(tool, self.call) for tool in await self.tools("mcp")]

    async def call(
        self, name: str, args: Arguments = None, *, idempotency_key: str | None = None, timeout: float | None = None
    ) -> Any:
        connection = self._blocking._connection
        return await connection.call_async(self.token, name, args, idempotency_key, timeout or self.timeout)

    async def say(self, text: str) -> str | None:
        return await run_sync(self._blocking.say, text)

    async def talk(self, agent: Talker) -> str:
        message: str | None = await run_sync(self._blocking._latest_message)
        while message is not None:
            given = agent(message)
            answer = await given if inspect.isawaitable(given) else given
            message = await self.say(answer)
        return answer

    async def env(self) -> dict[str, str]:
        return await run_sync(self._blocking.env)

    def intercept(self) -> Interception:
        """For `with` or `async with`."""
        return Interception(self._blocking)

    def expect(
        self,
        *checks: Document,
        answer: str | None = None,
        claimed: Claim | None = None,
        tokens: int | None = None,
        allow: Allow | None = None,
    ) -> Coroutine[Any, Any, Outcome]:
        """Under pytest, a test that forgets to await this fails."""
        request, log = outcome_request(checks, answer, claimed, tokens, allow), self._blocking._log
        log.unawaited += 1

        async def expect() -> Outcome:
            __tracebackhide__ = True
            try:
                return await run_sync(self._blocking._enforce, request)
            except AssertionError as error:
                raise error.with_traceback(None) from None  # The thread's frames say nothing of the test.
            finally:
                log.unawaited -= 1

        return expect()

    async def outcome(
        self,
        *checks: Document,
        answer: str | None = None,
        claimed: Claim | None = None,
        tokens: int | None = None,
        allow: Allow | None = None,
    ) -> Outcome:
        request = outcome_request(checks, answer, claimed, tokens, allow)
        return await run_sync(lambda: self._blocking._grade(request, enforced=False).outcome)

    async def state(self, collection: str | None = None) -> dict[str, Json]:
        return await run_sync(self._blocking.state, collection)

    async def calls(self) -> list[Call]:
        return await run_sync(self._blocking.calls)

    async def changes(self) -> list[Change]:
        return await run_sync(self._blocking.changes)

    async def bundle(self) -> Json:
        return await run_sync(self._blocking.bundle)

    async def now(self) -> str:
        return await run_sync(self._blocking.now)

    async def arm(self, fault: Document) -> None:
        await run_sync(self._blocking.arm, fault)

    async def disarm(self) -> None:
        await run_sync(self._blocking.disarm)

    async def patch(self, state: Document) -> None:
        await run_sync(self._blocking.patch, state)

    async def advance(self, seconds: int) -> None:
        await run_sync(self._blocking.advance, seconds)

    async def reset(self) -> None:
        await run_sync(self._blocking.reset)

    async def fork(self) -> "AsyncSandbox":
        fork = AsyncSandbox(await run_sync(self._blocking.fork))
        fork.timeout = self.timeout
        return fork

    async def close(self) -> None:
        await run_sync(self._blocking.close)

    async def __aenter__(self) -> "AsyncSandbox":
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        await run_sync(self._blocking.__exit__, kind)


class AsyncClient:
    """A `Client` whose methods are awaited. A server of its own starts with the first sandbox."""

    def __init__(
        self, url: str | None = None, *, admin_key: str | None = None, args: Sequence[str] = (), cwd: Folder = None
    ) -> None:
        self._open: Callable[[], Client] = lambda: Client(url, admin_key=admin_key, args=args, cwd=cwd)
        self._blocking: Client | None = None
        self._lock = threading.Lock()

    async def sandbox(self, scenario: ScenarioSource = None, /, **keys: Any) -> AsyncSandbox:
        return AsyncSandbox(await run_sync(lambda: self._opened().sandbox(scenario, **keys)))

    async def close(self) -> None:
        if self._blocking:
            await run_sync(self._blocking.close)

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _opened(self) -> Client:
        with self._lock:
            self._blocking = self._blocking or self._open()
            return self._blocking
