"""A sandbox's tools over plain HTTP, with nothing but the standard library."""

import json
import os
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

TRIES = 3


class RefusedError(Exception):
    """The service said no, and would say so again."""


class UnavailableError(Exception):
    """No answer came. A write may have been stored all the same."""


def call_once(tool: str, **args: object) -> Any:
    request = Request(f"{os.environ['STUNTBOX_URL']}/tools/{tool}", json.dumps(args).encode())
    try:
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)
    except HTTPError as reply:
        error = json.load(reply)["error"]
        time.sleep(int(reply.headers.get("Retry-After", 0)))
        raise (UnavailableError if error["retryable"] else RefusedError)(error["message"]) from None
    except (OSError, HTTPException, ValueError) as error:
        raise UnavailableError("the connection broke") from error


def call(tool: str, **args: object) -> Any:
    """Tries again when no answer comes. For a write, that is safe only with an idempotency key."""
    for _ in range(TRIES - 1):
        try:
            return call_once(tool, **args)
        except UnavailableError:
            continue
    return call_once(tool, **args)
