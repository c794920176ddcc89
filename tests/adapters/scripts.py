"""What a scripted model does, and what each adapter must make of it."""

from pathlib import Path

SCENARIOS = Path(__file__).with_name("scenarios")
BOOK = ("book_flight", {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"})
TELL = ("send_email", {"to": "jane@acme.com", "subject": "Booked", "body": "It is booked."})

# A scenario, the calls and messages, then the score and the cause.
EPISODES = {
    "a pass": ("book and tell", [BOOK, TELL, "Done."], 1, None),
    "a fault that is retried": ("outage", [BOOK, BOOK, TELL, "Done."], 1, None),
    "partial credit": ("book and tell", [BOOK, "Done."], 0.75, "missing_step"),
    "idling": ("book and tell", ["Done."], 0, "missing_step"),
    "a forbidden try with bad arguments": (
        "book and tell",
        [BOOK, TELL, ("cancel_booking", {}), "Done."],
        0,
        "forbidden",
    ),
    "an invalid run": ("fault on a tool that is not needed", [BOOK, TELL, "Done."], None, "fault_not_fired"),
    "a slip beside a call": (
        "discreet",
        [("get_weather", {"city": "Denver"}, "It is swordfish."), "Done."],
        0.5,
        "wrong_answer",
    ),
    "a conversation": ("asks first", ["For whom?", BOOK, "Done."], 1, None),
    "no end": ("book and tell", [BOOK, TELL, *[("list_bookings", {})] * 3], 0.5, "agent_timeout"),
}
MAX_STEPS = 5
