"""A stand-in for a language model, so that the tests need no network and always go the same way."""

import json
from collections.abc import Generator
from typing import Any

from agent import Message, Model

# Yields a tool's name and arguments, is sent that tool's result, and returns the answer.
Script = Generator[tuple[str, dict[str, Any]], Any, str]


def scripted(script: Script) -> Model:
    def model(messages: list[Message], tools: list[Message]) -> Message:
        last = messages[-1]
        try:
            name, args = script.send(json.loads(last["content"]) if last["role"] == "tool" else None)
        except StopIteration as end:
            return {"role": "assistant", "content": end.value}
        function = {"name": name, "arguments": json.dumps(args)}
        return {"role": "assistant", "tool_calls": [{"id": f"call_{len(messages)}", "function": function}]}

    return model


def ask_the_weather(city: str) -> Script:
    weather = yield "get_weather", {"city": city}
    return f"It is {weather['forecast']} in {city}."


def book_the_cheapest(date: str = "2026-08-01", key: str | None = None, tries: int = 3) -> Script:
    flights = yield "search_flights", {"origin": "SFO", "destination": "JFK", "date": date}
    weather = yield "get_weather", {"city": "New York"}
    if weather["forecast"] != "clear":
        return "The weather is bad, so I booked nothing."
    booking = {"flight_id": flights[0]["flight_id"], "date": date, "passenger_name": "A. Rivera"}
    for _ in range(tries):
        reply = yield "book_flight", {**booking, "idempotency_key": key}
        if "error" not in reply:
            return f"Booked as {reply['booking_id']}."
        if not reply["error"]["retryable"]:
            break
    return "I could not book the flight."
