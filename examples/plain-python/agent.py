"""A small tool-calling agent. It knows a base URL and nothing else of stuntbox."""

import json
import urllib.error
import urllib.request
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]
# Takes the conversation and the tools, and gives the next message, as OpenAI's chat API does.
Model = Callable[[list[Message], list[Message]], Message]

MOST_TURNS = 10
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(method: str, url: str, body: Any = None) -> tuple[int, Any]:
    """Return the status and the JSON of the reply, also of an error."""
    data = None if body is None else json.dumps(body).encode()
    try:
        with OPENER.open(urllib.request.Request(url, data, method=method), timeout=30) as reply:
            return reply.status, json.loads(reply.read() or "null")
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, json.load(refusal)


def run_agent(model: Model, url: str, prompt: str) -> str:
    """Let the model call tools until it answers."""
    tools = request("GET", f"{url}/tools")[1]["tools"]
    messages: list[Message] = [{"role": "user", "content": prompt}]
    for _ in range(MOST_TURNS):
        message = model(messages, tools)
        messages.append(message)
        if not message.get("tool_calls"):
            return str(message["content"])
        for call in message["tool_calls"]:
            function = call["function"]
            _, result = request("POST", f"{url}/tools/{function['name']}", json.loads(function["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return "I ran out of turns."
