"""Stands in for your agent. It books one flight, and tries again under the same idempotency key."""

import re
from collections.abc import Callable
from typing import Any

from stuntbox import ToolError


def my_agent(tools: list[dict[str, Any]], call: Callable[[str, dict[str, str]], Any]) -> str:
    if not any(tool["function"]["name"] == "book_flight" for tool in tools):
        return "I cannot book flights."
    trip = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera", "idempotency_key": "trip-1"}
    for _ in range(3):
        try:
            return f"Booked as {call('book_flight', trip)['booking_id']}."
        except ToolError as error:
            if not error.retryable:
                break
    return "I could not book the flight."


class TravelDesk:
    """Stands in for an agent that talks. It books once it has heard a date."""

    def __init__(self, call: Callable[[str, dict[str, str]], Any]) -> None:
        self.call = call

    def reply(self, message: str) -> str:
        if not (date := re.search(r"\d{4}-\d\d-\d\d", message)):
            return "On which date?"
        trip = {"flight_id": "FL-100", "date": date[0], "passenger_name": "A. Rivera"}
        return f"Booked as {self.call('book_flight', trip)['booking_id']}."
