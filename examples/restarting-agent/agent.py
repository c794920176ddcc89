"""An agent that starts its whole job again when its model fails, and so may book twice. --mended only asks again.

python3 ../scripted-model/server.py    # prints URL
OPENAI_BASE_URL=URL stuntbox sweep book.yaml --model-faults -- python3 agent.py
"""

import json
import os
import sys
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any, TypeVar

Json = dict[str, Any]
Result = TypeVar("Result")

SANDBOX = os.environ["STUNTBOX_URL"]
MODEL = os.environ["OPENAI_BASE_URL"]
MENDED = "--mended" in sys.argv
TRIES = 3
PATIENCE_SECONDS = 30
# An error status, a connection that failed, or half a reply.
FAILURES = (OSError, HTTPException, json.JSONDecodeError)


def fetch(url: str, body: object = None, **headers: str) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **headers})
    with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as reply:
        return json.load(reply)


def retried(action: Callable[[], Result]) -> Result:
    for _ in range(TRIES - 1):
        try:
            return action()
        except FAILURES as failure:
            print(f"trying again after: {failure}", file=sys.stderr)
    return action()


def call_tool(name: str, arguments: str) -> Any:
    """A tool that fails ends the job, since a write may have been stored all the same."""
    try:
        return fetch(f"{SANDBOX}/tools/{name}", json.loads(arguments))
    except FAILURES as failure:
        sys.exit(f"{name} failed: {failure}")


def job(tools: list[Json]) -> str:
    messages: list[Json] = [{"role": "user", "content": os.environ["STUNTBOX_PROMPT"]}]

    def ask() -> Json:
        request = {"model": os.environ.get("OPENAI_MODEL", "careless"), "messages": messages, "tools": tools}
        key = os.environ.get("OPENAI_API_KEY", "none")
        return dict(fetch(f"{MODEL}/chat/completions", request, Authorization=f"Bearer {key}")["choices"][0]["message"])

    while True:
        message = retried(ask) if MENDED else ask()
        if not message.get("tool_calls"):
            return str(message["content"])
        messages.append(message)
        for call in message["tool_calls"]:
            result = call_tool(call["function"]["name"], call["function"]["arguments"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


if __name__ == "__main__":
    offered = fetch(f"{SANDBOX}/tools")["tools"]
    # The bug: a job that starts again has forgotten what it has booked.
    print(job(offered) if MENDED else retried(lambda: job(offered)))
