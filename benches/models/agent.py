"""The agent that is swept: agent.py MODEL [--plain]. It runs on the OpenAI Agents SDK, or else in a loop of its own.

Its tools try three times before they tell the model of a failure. Its bug is that they send no idempotency key.
"""

import json
import os
import sys
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

SANDBOX, PROMPT = os.environ["STUNTBOX_URL"], os.environ["STUNTBOX_PROMPT"]
MODEL_URL, MODEL = os.environ["OPENAI_BASE_URL"], sys.argv[1]
TRIES = 3


def fetch(url: str, body: str | None = None) -> Any:
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    connection.request("GET" if body is None else "POST", parts.path, body, {"Content-Type": "application/json"})
    with connection.getresponse() as reply:
        if reply.status >= 400:
            raise HTTPException(reply.read().decode())
        return json.load(reply)


def call(name: str, arguments: str) -> str:
    for _ in range(TRIES):
        try:
            return json.dumps(fetch(f"{SANDBOX}/tools/{name}", arguments))
        except (OSError, HTTPException, ValueError) as error:
            failure = f"Failed: {error}"
    return failure


def on_the_framework(tools: list[dict[str, Any]]) -> str:
    import agents
    import openai

    async def invoke(context: Any, arguments: str) -> str:
        return call(context.tool_name, arguments)

    agents.set_tracing_disabled(True)
    agent = agents.Agent(
        name="travel",
        model=agents.OpenAIChatCompletionsModel(MODEL, openai.AsyncOpenAI(base_url=MODEL_URL, api_key="none")),
        tools=[
            agents.FunctionTool(tool["name"], tool["description"], tool["parameters"], invoke, strict_json_schema=False)
            for tool in (tool["function"] for tool in tools)
        ],
    )
    return str(agents.Runner.run_sync(agent, PROMPT).final_output)


def in_a_plain_loop() -> str:
    messages = [{"role": "user", "content": PROMPT}]
    while True:
        reply = fetch(f"{MODEL_URL}/chat/completions", json.dumps({"model": MODEL, "messages": messages}))
        messages.append(message := reply["choices"][0]["message"])
        if "tool_calls" not in message:
            return str(message["content"])
        for asked in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": asked["id"], "content": call(**asked["function"])})


answer = in_a_plain_loop() if "--plain" in sys.argv else on_the_framework(fetch(f"{SANDBOX}/tools")["tools"])
print(json.dumps({"answer": answer, "claimed": "success" if answer.startswith("Done") else "failure"}))
