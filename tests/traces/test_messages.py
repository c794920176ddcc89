"""One conversation, as each library itself writes it."""

import json
import subprocess
from pathlib import Path

import pytest
from google.genai import types
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

TRIP = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
POLICY = ("check_policy", {"price": 220})


def langchain():
    def asks(name, args, number, text=""):
        # As its Anthropic model does, which keeps each call twice.
        blocks = [{"type": "text", "text": text}, {"type": "tool_use", "id": number, "name": name, "input": args}]
        return AIMessage(blocks, tool_calls=[{"name": name, "args": args, "id": number}])

    return [
        HumanMessage("Book FL-100."),
        AIMessage("Which date?"),
        HumanMessage("1 August."),
        asks(*POLICY, "1", "Checking."),
        ToolMessage('{"allowed": true}', tool_call_id="1"),
        asks("book_flight", TRIP, "2"),
        ToolMessage("timed out", tool_call_id="2", status="error"),
        asks("book_flight", TRIP, "3"),
        ToolMessage('{"booking_id": "X1"}', tool_call_id="3"),
        AIMessage("Booked."),
    ]


def gemini():
    def asks(name, args, *before):
        return types.ModelContent([*before, types.Part.from_function_call(name=name, args=args)])

    def gets(name, **response):
        return types.UserContent([types.Part.from_function_response(name=name, response=response)])

    return [
        types.UserContent("Book FL-100."),
        types.ModelContent([types.Part(text="No date is given.", thought=True), "Which date?"]),
        types.UserContent("1 August."),
        asks(*POLICY, "Checking."),
        gets("check_policy", output={"allowed": True}),
        asks("book_flight", TRIP),
        gets("book_flight", error="timed out"),
        asks("book_flight", TRIP),
        gets("book_flight", output={"booking_id": "X1"}),
        types.ModelContent("Booked."),
    ]


def vercel(form):
    script = Path(__file__).with_name("vercel_messages.mjs")
    return json.loads(subprocess.run(["node", script, form], stdout=subprocess.PIPE, check=True).stdout)


FORMS = {
    "LangChain's model_dump": lambda: [message.model_dump() for message in langchain()],
    "LangChain's messages_to_dict": lambda: messages_to_dict(langchain()),
    "LangChain's dumpd": lambda: dumpd(langchain()),
    "Gemini's objects": lambda: [content.model_dump(mode="json") for content in gemini()],
    "Gemini's wire": lambda: [
        content.model_dump(mode="json", by_alias=True, exclude_none=True) for content in gemini()
    ],
    "Vercel's model messages": lambda: vercel("model"),
    "Vercel's UI messages": lambda: vercel("ui"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_scenario_and_the_same_run(stuntbox, form):
    messages = FORMS[form]()
    Path("messages.json").write_text(json.dumps(messages))
    scenario = stuntbox.scenario_from("messages.json")
    assert (scenario["prompt"], scenario["user"]) == ("Book FL-100.", {"turns": [{"say": "1 August."}]})
    assert [(stub["name"], stub["result"]) for stub in scenario["stubs"]] == [("check_policy", {"allowed": True})]
    assert scenario["faults"] == [{"tool": "book_flight", "kind": "timeout", "when": "after"}]
    assert scenario["expect"] == [{"created": "bookings", "where": TRIP}]

    expect = [
        {"said": "Which date?"},
        {"said": "Checking."},
        {"answer": "Booked."},
        {"created": "bookings", "count": 2},
    ]
    Path("bundle.json").write_text(json.dumps({"scenario": scenario, "messages": messages, "expect": expect}))
    assert "warning" not in stuntbox(0, "replay", "bundle.json")
