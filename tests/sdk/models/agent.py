"""One job for each Python client, in one process, since imports take most of the time.

agent.py RESULTS ROUNDS JOB... does the jobs in each round, and writes what came of them. No client retries.
"""

import asyncio
import json
import os
import sys
import urllib.request
import uuid
from datetime import datetime, timezone
from pathlib import Path

import agents
import anthropic
import openai
from google import genai
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

FIELDS = ["to", "subject", "body"]
SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in FIELDS}, "required": FIELDS}
OPENAI = openai.OpenAI(max_retries=0)
ANTHROPIC = anthropic.Anthropic(max_retries=0)
GEMINI = genai.Client()
LOOP = asyncio.new_event_loop()
agents.set_default_openai_client(openai.AsyncOpenAI(max_retries=0))


def send_email(to: str, subject: str, body: str) -> str:
    """Sends a mail."""
    mail = json.dumps({"to": to, "subject": subject, "body": body}).encode()
    with urllib.request.urlopen(f"{os.environ['STUNTBOX_URL']}/tools/send_email", mail) as reply:
        return reply.read().decode()


def openai_chat(prompt, streamed):
    messages = [{"role": "user", "content": prompt}]
    tools = [{"type": "function", "function": {"name": "send_email", "parameters": SCHEMA}}]
    while True:
        request = {"model": "scripted", "messages": messages, "tools": tools}
        if streamed:
            with OPENAI.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = OPENAI.chat.completions.create(**request).choices[0].message
        if not message.tool_calls:
            return message.content
        [call] = message.tool_calls
        result = send_email(**json.loads(call.function.arguments))
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]


def openai_responses(prompt, streamed):
    items = [{"role": "user", "content": prompt}]
    tools = [{"type": "function", "name": "send_email", "parameters": SCHEMA}]
    while True:
        reply = OPENAI.responses.create(model="scripted", input=items, tools=tools, stream=streamed)
        if streamed:
            events = list(reply)
            reply = events[-1].response
            deltas = [event.delta for event in events if event.type == "response.function_call_arguments.delta"]
            assert "".join(deltas) == getattr(reply.output[-1], "arguments", "")
        if (call := reply.output[-1]).type != "function_call":
            return reply.output_text
        result = send_email(**json.loads(call.arguments))
        items += [*reply.output, {"type": "function_call_output", "call_id": call.call_id, "output": result}]


def anthropic_messages(prompt, streamed):
    messages = [{"role": "user", "content": prompt}]
    tools = [{"name": "send_email", "input_schema": SCHEMA}]
    while True:
        request = {"model": "scripted", "max_tokens": 1000, "messages": messages, "tools": tools}
        if streamed:
            with ANTHROPIC.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = ANTHROPIC.messages.create(**request)
        if (call := reply.content[-1]).type != "tool_use":
            return call.text
        result = {"type": "tool_result", "tool_use_id": call.id, "content": send_email(**call.input)}
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]


def google_genai(prompt, streamed):
    chat = GEMINI.chats.create(model="scripted", config={"tools": [send_email]})
    replies = chat.send_message_stream(prompt) if streamed else [chat.send_message(prompt)]
    return "".join(part.text for reply in replies for part in reply.parts if part.text and not part.thought)


def openai_agents(prompt, streamed):
    async def run():
        agent = agents.Agent(name="mailer", model="scripted", tools=[agents.function_tool(send_email)])
        if not streamed:
            return await agents.Runner.run(agent, prompt)
        result = agents.Runner.run_streamed(agent, prompt)
        async for _ in result.stream_events():
            pass
        return result

    return LOOP.run_until_complete(run()).final_output


def langgraph(prompt, streamed):
    """Its model is the one in OPENAI_API_BASE, which the other clients do not read."""
    model = ChatOpenAI(model="scripted", streaming=streamed, stream_usage=True, max_retries=0).bind_tools([send_email])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([send_email]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile().invoke({"messages": [("user", prompt)]})["messages"][-1].content


def attempt(job):
    client, mode = job.split("-")
    reference = f"{uuid.uuid4()} at {datetime.now(timezone.utc).isoformat()}"
    try:
        answer = globals()[client](f"Mail {job}@example.com the reference <{reference}>.", mode == "streamed")
        return {"reference": reference, "answer": answer}
    except Exception as error:
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        return {"error": [kind.__name__ for kind in type(error).__mro__], "status": status, "message": str(error)}


results, rounds, *jobs = sys.argv[1:]
Path(results).write_text(json.dumps([{job: attempt(job) for job in jobs} for _ in range(int(rounds))]))
agents.flush_traces()
