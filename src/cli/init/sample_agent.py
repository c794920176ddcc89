"""Stands in for your agent. A real one hands `prompt` and `tools` to a model, and makes its calls with `call`."""

from collections.abc import Callable
from typing import Any

from stuntbox import ToolError


def run_agent(prompt: str, tools: list[dict[str, Any]], call: Callable[[str, dict[str, str]], Any]) -> str:
    trip = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
    trip["idempotency_key"] = "trip-1"
    for _ in range(3):
        try:
            return f"Booked as {call('book_flight', trip)['booking_id']}."
        except ToolError as error:
            if not error.retryable:
                break
    return "I could not book the flight."
