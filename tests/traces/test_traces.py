"""Traces that real frameworks write through their real instrumentation."""

import json
import subprocess
import sys
from pathlib import Path

import agents
import openai
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from otlp_file import tracing_to

AGENT = ["--", sys.executable, Path(__file__).with_name("pydantic_agent.py")]
SCRIPTED_MODEL = Path(__file__).parents[2] / "examples/scripted-model/server.py"
TRIP = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
PRODUCTION = {
    "prompt": "Book FL-100 on 1 August for A. Rivera.",
    "stubs": [{"name": "check_policy", "result": {"allowed": True}}],
    "faults": [{"tool": "book_flight", "kind": "disconnect", "when": "after"}],
    "expect": [{"created": "bookings", "count": 2}],
}


def test_an_incident_becomes_a_test_that_a_careful_agent_passes_and_a_blind_retry_fails(stuntbox):
    Path("production.json").write_text(json.dumps(PRODUCTION))
    stuntbox(0, "run", "production.json", *AGENT, "blind", "trace.jsonl")

    scenario = stuntbox.scenario_from("trace.jsonl")
    assert scenario["prompt"] == PRODUCTION["prompt"]
    assert scenario["faults"] == PRODUCTION["faults"]
    assert [(stub["name"], stub["result"]) for stub in scenario["stubs"]] == [("check_policy", {"allowed": True})]
    assert scenario["expect"] == [{"created": "bookings", "where": TRIP}]
    assert "any retry as the same write" in stuntbox.err

    stuntbox(0, "run", "recorded.json", *AGENT, "careful")
    assert "duplicate" in stuntbox(1, "run", "recorded.json", *AGENT, "blind")


def test_a_trace_without_content_is_refused_with_the_setting_that_turns_it_on(stuntbox):
    Path("production.json").write_text(json.dumps(PRODUCTION))
    stuntbox(0, "run", "production.json", *AGENT, "blind", "trace.jsonl", "hidden")
    assert stuntbox(2, "record", "--from", "trace.jsonl") == ""
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in stuntbox.err
    assert "include_content=True" in stuntbox.err


def test_openinference_spans_give_each_call_once_and_a_scenario_for_each_trace(stuntbox):
    tries = []

    @agents.function_tool
    def search_flights(origin: str, destination: str, date: str):
        return json.dumps({"flights": [{"id": "FL-100"}]})

    @agents.function_tool(failure_error_function=lambda _, error: str(error))
    def book_flight(flight_id: str, date: str, passenger_name: str):
        tries.append(flight_id)
        if len(tries) == 1:
            raise TimeoutError("the request timed out")
        return json.dumps({"booking_id": "BK-7731"})

    # This replaces the exporter that the SDK has by default.
    OpenAIAgentsInstrumentor().instrument(tracer_provider=tracing_to(Path("traces.jsonl").absolute()))
    with subprocess.Popen([sys.executable, SCRIPTED_MODEL], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            for prompt in ["Book it.", "Book it again."]:
                model = agents.OpenAIChatCompletionsModel("careless", openai.AsyncOpenAI(base_url=url, api_key="none"))
                agents.Runner.run_sync(agents.Agent("booker", tools=[search_flights, book_flight], model=model), prompt)
        finally:
            server.kill()

    incident, calm = stuntbox.scenario_from("traces.jsonl")
    assert (incident["prompt"], calm["prompt"]) == ("Book it.", "Book it again.")
    assert incident["faults"] == [{"tool": "book_flight", "kind": "timeout", "when": "after"}]
    assert "faults" not in calm
    for scenario in (incident, calm):
        assert [step["tool"] for step in scenario["reference"]] == ["search_flights", "book_flight"]
    stuntbox(0, "lint", "recorded.json")
