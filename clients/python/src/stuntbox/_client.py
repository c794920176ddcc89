"""A server, which is someone else's or started here, and the sandboxes made on it."""

import functools
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from . import _naming
from ._errors import ApiError
from ._http import Connection, segment
from ._process import Folder, Server
from ._sandbox import AskedLog, Sandbox
from ._types import Document, Json

ScenarioSource = Document | str | os.PathLike[str] | None


class Client:
    """Uses the server at `url` or `STUNTBOX_SERVER`. With neither it starts one in `cwd`, with the options `args`.

    `admin_key` defaults to `STUNTBOX_ADMIN_KEY`. If a server of its own dies, the next sandbox is made on a new one.
    """

    def __init__(
        self, url: str | None = None, *, admin_key: str | None = None, args: Sequence[str] = (), cwd: Folder = None
    ) -> None:
        url = url or os.environ.get("STUNTBOX_SERVER")
        admin_key = admin_key or os.environ.get("STUNTBOX_ADMIN_KEY")
        self._start = functools.partial(Server, tuple(args), admin_key, os.path.abspath(cwd or "."))
        self._lock = threading.Lock()
        self._server: Server | None = None
        self._is_closed = False
        self._latest = Connection(url, admin_key) if url else self._start_server()

    @property
    def url(self) -> str:
        return self._connection.url

    def sandbox(self, scenario: ScenarioSource = None, /, **keys: Any) -> Sandbox:
        """A new sandbox from a scenario or its JSON or YAML file. `keys` replace the scenario's.

        With `token` among them it gets that token, and takes the place of the sandbox that was given it before.
        `test` is the name under which a cassette keeps its replies. In pytest it has one of its own by default.
        """
        __tracebackhide__ = True
        given = {"token": keys.pop("token", None), "test": keys.pop("test", None) or _naming.draw()}
        query = "&".join(f"{name}={segment(value)}" for name, value in given.items() if value is not None)
        whole = {**self._read(scenario), **keys}
        # Only a fixture intercepts by itself.
        if whole.get("intercept") is False:
            del whole["intercept"]
        connection, made = self._post(f"/v1/sandboxes?{query}".rstrip("?"), whole)
        spare = functools.partial(self.sandbox, whole, faults=[], test=f"{given['test'] or 'unnamed'} spare")
        return Sandbox(connection, made, AskedLog(expected=whole.get("expect")), another=spare)

    def close(self) -> None:
        """Also stops the server, if this client started it."""
        self._is_closed = True
        self._latest.close()
        if self._server:
            self._server.stop()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _connection(self) -> Connection:
        with self._lock:
            if not self._is_closed and self._latest.death(0):
                self._latest = self._start_server()
            return self._latest

    def _start_server(self) -> Connection:
        if self._server:
            self._server.stop()
        self._server = self._start()
        return Connection(self._server.url, self._server.admin_key, self._server.death)

    def _post(self, path: str, body: object, media: str = "application/json") -> tuple[Connection, Any]:
        """For a request that needs no sandbox. A server that was dying as it came has lost nothing by it."""
        __tracebackhide__ = True
        connection = self._connection
        try:
            return connection, connection.control("POST", path, body, media=media)
        except ApiError:
            if self._connection is connection:
                raise
        connection = self._connection
        return connection, connection.control("POST", path, body, media=media)

    def _read(self, scenario: ScenarioSource) -> Json:
        """The server parses a file and hands it back, so that it means the same here as on the command line."""
        __tracebackhide__ = True
        if not isinstance(scenario, str | os.PathLike):
            return dict(scenario or {})
        first, *others = self._expand(scenario, expand="false")
        if others:
            message = f"{scenario}: it has {len(others) + 1} scenarios; a sandbox takes a file with one scenario"
            raise ApiError("invalid_request", message, 422)
        if not first["scenario"]:
            # It would be the default world with no checks, which any agent passes.
            raise ApiError("invalid_request", f"{scenario}: the file has no scenario")
        if first["scenario"].get("vary") is None:
            self._expand(scenario)  # So that a mistake is told with the file's name.
        return dict(first["scenario"])

    def _expand(
        self, source: Document | list[Json] | str | os.PathLike[str], **query: str | Sequence[str]
    ) -> list[Json]:
        """`{name, tags, values, scenario}` for each scenario that `source` stands for."""
        __tracebackhide__ = True
        file = Path(source) if isinstance(source, str | os.PathLike) else None
        media = "application/yaml" if file and file.suffix.lower() != ".json" else "application/json"
        path = f"/v1/scenarios?{urlencode({'name': file.stem if file else '', **query}, doseq=True)}"
        try:
            _, reply = self._post(path, file.read_bytes() if file else source, media)
        except ApiError as error:
            if not file:
                raise
            message = error.message.replace("the body has", "the file has")
            raise ApiError(error.code, f"{file}: {message}", error.status, error.path) from None
        return list(reply["scenarios"])
