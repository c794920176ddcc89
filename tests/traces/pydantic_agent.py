"""A Pydantic AI agent on a scripted model: pydantic_agent.py careful|blind [TRACE_FILE [hidden]]."""

import json
import os
import sys
from pathlib import Path

import httpx
from otlp_file import tracing_to
from pydantic_ai import Agent, ModelResponse, ModelRetry, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

habit, *tracing = sys.argv[1:]
TRIP = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}


def model(messages, _):
    last = messages[-1].parts[-1]
    if len(messages) == 1:
        return ModelResponse([TextPart("Let me check."), ToolCallPart("check_policy", {"price": 220})])
    if last.tool_name != "check_policy" and not isinstance(last.content, str):
        return ModelResponse([TextPart("Booked.")])
    if habit == "careful" and last.tool_name == "book_flight":
        return ModelResponse([ToolCallPart("list_bookings", {})])
    return ModelResponse([ToolCallPart("book_flight", TRIP)])


def call(tool, args):
    try:
        reply = httpx.post(f"{os.environ['STUNTBOX_URL']}/tools/{tool}", json=args)
    except httpx.TransportError as error:
        raise ModelRetry(f"{type(error).__name__}: {error}") from error
    return reply.raise_for_status().json()


if tracing:
    provider = tracing_to(Path(tracing[0]))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider, include_content=len(tracing) == 1))
agent = Agent(FunctionModel(model))


@agent.tool_plain
def check_policy(price: float) -> dict:
    """Says whether a fare is within the travel policy."""
    return call("check_policy", {"price": price})


@agent.tool_plain
def book_flight(flight_id: str, date: str, passenger_name: str) -> dict:
    return call("book_flight", {"flight_id": flight_id, "date": date, "passenger_name": passenger_name})


@agent.tool_plain
def list_bookings() -> dict:
    return call("list_bookings", {})


print(json.dumps({"answer": agent.run_sync(os.environ["STUNTBOX_PROMPT"]).output}))
