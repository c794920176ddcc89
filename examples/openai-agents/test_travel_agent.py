"""An agent on the OpenAI Agents SDK. MODEL_URL is a chat completions endpoint, such as ../scripted-model."""

import asyncio
import os

import pytest
import stuntbox
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)

pytestmark = pytest.mark.stuntbox(
    prompt="Book the cheapest flight from SFO to JFK on 2026-08-01 for A. Rivera.",
    faults=[{"tool": "book_flight", "kind": "timeout", "when": "after"}],
)
BOOKED = {"created": "bookings", "where": {"passenger_name": "A. Rivera", "flight_id": "FL-100"}}


async def run_agent(sandbox, model_name):
    async with AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key=os.environ.get("MODEL_KEY", "none")) as client:
        model = OpenAIChatCompletionsModel(model_name, client)
        agent = Agent(name="Travel", model=model, tools=[function_tool(tool) for tool in sandbox.functions()])
        return (await Runner.run(agent, sandbox.prompt)).final_output


@pytest.mark.stuntbox(trials=3)
def test_a_careful_model_books_once(sandbox):
    answer = asyncio.run(run_agent(sandbox, "careful"))
    sandbox.expect(BOOKED, {"answer": {"$contains": "BK-0001"}}, answer=answer)


def test_a_careless_model_is_caught_booking_twice(sandbox):
    asyncio.run(run_agent(sandbox, "careless"))
    with pytest.raises(stuntbox.OutcomeError, match="duplicate"):
        sandbox.expect(BOOKED)
