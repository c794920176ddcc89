"""The wire. Nothing here sends a request twice: a retry is the agent's decision, and is what is being tested."""

import contextlib
import datetime
import ipaddress
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from ._errors import ApiError, ToolError
from ._types import Arguments, Json

# An outcome may wait for a judge.
CONTROL_TIMEOUT = 600.0
CONNECT_TIMEOUT = 30.0
# A server's connections end a moment before the system says that it has died.
DYING_SECONDS = 2.0

# True during the client's own requests and while it starts its own processes, which are never intercepted.
IS_OURS = ContextVar("stuntbox_is_ours", default=False)


@contextlib.contextmanager
def as_ours() -> Iterator[None]:
    token = IS_OURS.set(True)
    try:
        yield
    finally:
        IS_OURS.reset(token)


def encode(value: object) -> bytes:
    """A request of the test's own."""
    _refuse_nan(value, "the request")
    return json.dumps(value, default=_plain).encode()


def _refuse_nan(value: object, place: object) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{place!r} is {value}, which JSON cannot hold; give it a finite number")
    if isinstance(value, Mapping):
        for key, item in value.items():
            _refuse_nan(item, key)
    elif isinstance(value, list | tuple):
        for item in value:
            _refuse_nan(item, place)


def _plain(value: object) -> object:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def segment(name: str) -> str:
    """One step of a path, whatever a model made up."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


class Connection:
    """Requests to one server. The admin key goes only with the test's own.

    `death` says how the server died, if it is ours and has. It waits that many seconds to be sure.
    """

    def __init__(self, url: str, admin_key: str | None, death: Callable[[float], str | None] = lambda _: None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"the server's URL must be like http://127.0.0.1:7878, not {url!r}")
        self.url = url.rstrip("/")
        self.death = death
        self._key = {"authorization": f"Bearer {admin_key}"} if admin_key else {}
        self._options: Json = {
            "trust_env": not _is_loopback(parts.hostname),
            "verify": httpx.create_ssl_context(),
            "limits": httpx.Limits(max_connections=None),
            "timeout": httpx.Timeout(CONTROL_TIMEOUT, connect=CONNECT_TIMEOUT),
        }
        self._pool = httpx.Client(**self._options)

    def close(self) -> None:
        self._pool.close()

    def roots(self) -> list[bytes]:
        """The certificates that this process trusts, in DER."""
        return list(self._options["verify"].get_ca_certs(binary_form=True))

    def text(self, path: str) -> str:
        return self._request("GET", path, None, "text/plain").text

    def control(self, method: str, path: str, body: object = None, *, media: str = "application/json") -> Any:
        """`body` is sent as it is if it is bytes."""
        __tracebackhide__ = True
        content = body if body is None or isinstance(body, bytes) else encode(body)
        reply = self._request(method, path, content, media)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise ApiError("malformed_reply", f"{self.url} did not answer in JSON; is it a stuntbox server?") from None

    def _request(self, method: str, path: str, content: bytes | None, media: str) -> httpx.Response:
        __tracebackhide__ = True
        self._raise_if_dead()
        try:
            with as_ours():
                headers = {**self._key, "content-type": media}
                reply = self._pool.request(method, self.url + path, content=content, headers=headers)
        except httpx.TransportError as error:
            raise self._unreachable(error) from None
        if not reply.is_success:
            refusal = _refusal(reply)
            raise ApiError(refusal.code, refusal.message, refusal.status, refusal.path)
        return reply

    def call(self, token: str, name: str, args: Arguments, key: str | None, timeout: float) -> Any:
        __tracebackhide__ = True
        with self._socket_faults(name, timeout):
            reply = self._pool.post(**self._call_request(token, name, args, key, timeout))
        return _result(name, reply)

    async def call_async(self, token: str, name: str, args: Arguments, key: str | None, timeout: float) -> Any:
        # A pool would belong to one event loop, and a fixture outlives the loops that a test starts.
        with self._socket_faults(name, timeout):
            async with httpx.AsyncClient(**self._options) as once:
                reply = await once.post(**self._call_request(token, name, args, key, timeout))
        return _result(name, reply)

    def _call_request(self, token: str, name: str, args: Arguments, key: str | None, timeout: float) -> Json:
        # Text goes as it is, so that a model's broken JSON is refused by the server and is in the journal.
        if isinstance(args, str):
            args = args.encode(errors="backslashreplace")
        elif not isinstance(args, bytes):
            args = json.dumps({} if args is None else args, default=_plain).encode()
        return {
            "url": f"{self.url}/s/{token}/tools/{segment(name)}",
            "content": args,
            "headers": {"content-type": "application/json", **({"idempotency-key": key.encode()} if key else {})},
            "timeout": httpx.Timeout(timeout, connect=CONNECT_TIMEOUT),
        }

    @contextlib.contextmanager
    def _socket_faults(self, name: str, timeout: float) -> Iterator[None]:
        self._raise_if_dead()
        try:
            with as_ours():
                yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self._unreachable(error) from None
        except httpx.TimeoutException:
            raise ToolError("timeout", f"{name} gave no reply in {timeout:g} s", retryable=True) from None
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            self._raise_if_dead()
            raise ToolError("disconnected", f"the connection was lost before {name} replied", retryable=True) from None

    def _raise_if_dead(self) -> None:
        """Another program may have its port by now."""
        __tracebackhide__ = True
        if death := self.death(0):
            raise ApiError("unreachable", death) from None

    def _unreachable(self, error: Exception) -> ApiError:
        no_reply = f"no reply from the stuntbox server at {self.url}: {error!r}"
        return ApiError("unreachable", self.death(DYING_SECONDS) or no_reply)


def _result(name: str, reply: httpx.Response) -> Any:
    __tracebackhide__ = True
    if not reply.is_success:
        raise _refusal(reply)
    try:
        return json.loads(reply.content)
    except ValueError:
        raise ToolError("malformed_reply", f"the reply of {name} was cut short", reply.status_code, True) from None


def _refusal(reply: httpx.Response) -> ToolError:
    status, wait = reply.status_code, reply.headers.get("retry-after", "")
    retry_after = float(wait) if wait.isdecimal() else None
    try:
        error = reply.json()["error"]
        return ToolError(error["code"], error["message"], status, error["retryable"], error.get("path"), retry_after)
    except (ValueError, LookupError, TypeError):
        retryable = status in (408, 429) or status >= 500
        return ToolError("http_error", f"status {status}: {reply.text[:200]}", status, retryable, None, retry_after)
