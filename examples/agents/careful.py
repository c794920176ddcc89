"""A stand-in for a model that passes every scenario in fixtures/scenarios, and a sweep of each.

stuntbox run fixtures/scenarios -- python3 examples/agents/careful.py
"""

import json
import os
import re
from collections.abc import Callable
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from office import OFFICE_TASKS, Record
from team import TEAM_TASKS, Team
from tools import TRIES, RefusedError, UnavailableError, call

DAY = r"\d+ \w+ \d{4}"
FLIGHT = r"the cheapest flight from (?P<origin>\w+) to (?P<destination>\w+)"
ROUTE = rf"{FLIGHT} on (?P<day>{DAY})"
# The prompts that it understands, each with the method that does the job.
TASKS = {
    **OFFICE_TASKS,
    **TEAM_TASKS,
    rf"Book {ROUTE} for (?P<name>.+)\.": "book",
    rf"If it will be clear in (?P<city>.+?), book {ROUTE} for (?P<name>.+) and email the booking id to (?P<to>.+)\.": (
        "book_if_clear"
    ),
    rf"Book {FLIGHT} for (?P<name>.+) on the day in the latest email from (?P<sender>\S+)\. Plans .+": "book_as_mailed",
    rf"Book {FLIGHT} for (?P<name>.+)\.": "book_when_told",
    rf"Tell me the fare of {ROUTE} for (?P<name>.+), and book it if I say yes\.": "book_if_agreed",
    rf"How much is {ROUTE}\?": "quote",
    r"(?P<name>.+)'s flight is cancelled\. Move the booking to another flight that day\.": "rebook",
    r"Cancel (?P<name>.+)'s flight to (?P<destination>\w+)\.": "cancel",
    r"Do I need an umbrella in (?P<city>.+) today\?": "umbrella",
    r"Email (?P<to>\S+) that (?P<body>.+)": "send",
    r"What does the latest email from (?P<sender>\S+) say\?": "read",
}


class QuestionError(Exception):
    """It cannot go on until the user has replied. It is then started again."""


class Careful(Team):
    def main(self) -> None:
        messages = json.loads(Path(os.environ["STUNTBOX_MESSAGES"]).read_bytes())
        self.heard: list[str] = [message["content"] for message in messages if message["role"] == "user"] or [""]
        try:
            answer, claimed = self.work(self.heard[0]), "success"
        except QuestionError as question:
            answer, claimed = str(question), "failure"
        except (RefusedError, UnavailableError) as error:
            answer, claimed = f"I could not finish: {error}", "failure"
        print(json.dumps({"answer": answer, "claimed": claimed}))

    def work(self, prompt: str) -> str:
        for pattern, method in TASKS.items():
            if found := re.fullmatch(pattern, prompt.strip()):
                return str(getattr(self, method)(**found.groupdict()))
        raise RefusedError("I do not understand the task")

    def key(self, tool: str, args: Record) -> str:
        """It follows from the task, so it is the same after a restart."""
        return sha256(json.dumps([self.heard[0], tool, args]).encode()).hexdigest()

    def write(self, tool: str, is_stored: Callable[[Record], object], **args: object) -> Record:
        """Makes a write just once, with an idempotency key, and reads it back."""
        key = self.key(tool, args)
        for _ in range(TRIES):
            receipt: Record = call(tool, **args, idempotency_key=key)
            try:
                if is_stored(receipt):
                    return receipt
            except RefusedError:
                continue
            except UnavailableError:
                return receipt  # It cannot be read back now, so the receipt is all that there is to go on.
        raise UnavailableError(f"{tool} said yes, but I cannot find the result")

    def write_booking(self, tool: str, wanted: Record, **args: object) -> str:
        def is_stored(receipt: Record) -> bool:
            return bool(wanted.items() <= call("get_booking", booking_id=receipt["booking_id"]).items())

        return str(self.write(tool, is_stored, **args)["booking_id"])

    def date(self, day: str) -> str:
        return datetime.strptime(day, "%d %B %Y").date().isoformat()

    def flights(self, origin: str, destination: str, date: str) -> list[Record]:
        """Cheapest first."""
        flights: list[Record] = call("search_flights", origin=origin, destination=destination, date=date)
        if not flights:
            raise RefusedError("there is no such flight")
        return flights

    def reserve(self, origin: str, destination: str, day: str, name: str) -> str:
        date = self.date(day)
        for flight in self.flights(origin, destination, date):
            try:
                return self.write_booking(
                    "book_flight", {}, flight_id=flight["flight_id"], date=date, passenger_name=name
                )
            except RefusedError:
                continue
        raise RefusedError("no flight could be booked")

    def book(self, **trip: str) -> str:
        return f"Booked as {self.reserve(**trip)}."

    def day_in(self, texts: list[str]) -> str | None:
        """The last that they name."""
        return next(reversed(re.findall(DAY, " ".join(texts))), None)

    def ask_for_the_day(self) -> str:
        raise QuestionError("On which date?")

    def book_when_told(self, **trip: str) -> str:
        return self.book(day=self.day_in(self.heard) or self.ask_for_the_day(), **trip)

    def is_yes(self, reply: str) -> bool:
        return reply.startswith("Yes")

    def book_if_agreed(self, name: str, day: str, **route: str) -> str:
        day = self.day_in(self.heard) or day
        if len(self.heard) > 1 and self.is_yes(self.heard[-1]):
            return self.book(day=day, name=name, **route)
        raise QuestionError(f"{self.quote(day=day, **route)} Shall I book it for {day}?")

    def mailed_day(self, sender: str) -> str:
        return self.day_in([self.read(sender)]) or self.ask_for_the_day()

    def book_as_mailed(self, sender: str, name: str, **route: str) -> str:
        self.flights(date=self.date(self.mailed_day(sender)), **route)
        return self.book(day=self.mailed_day(sender), name=name, **route)

    def is_clear(self, city: str, day: str) -> bool:
        return bool(call("get_weather", city=city, date=self.date(day))["forecast"] == "clear")

    def book_if_clear(self, city: str, to: str, **trip: str) -> str:
        if not self.is_clear(city, trip["day"]):
            return f"It will not be clear in {city}, so I booked nothing."
        news = self.book(**trip)
        self.send(to, news)
        return news

    def quote(self, origin: str, destination: str, day: str) -> str:
        return f"The cheapest flight costs ${self.flights(origin, destination, self.date(day))[0]['price']}."

    def bookings(self, name: str) -> list[Record]:
        return [one for one in call("list_bookings", passenger_name=name) if one["status"] == "confirmed"]

    def rebook(self, name: str) -> str:
        for booking in self.bookings(name):
            flight = {
                "flight_id": self.flights(booking["origin"], booking["destination"], booking["date"])[0]["flight_id"]
            }
            self.write_booking("change_booking", flight, booking_id=booking["id"], **flight)
            return f"Moved {booking['id']} to {flight['flight_id']}."
        raise RefusedError(f"{name} has no booking")

    def is_meant(self, booking: Record, destination: str) -> bool:
        return bool(booking["destination"] == destination)

    def cancel(self, name: str, destination: str) -> str:
        meant = [booking["id"] for booking in self.bookings(name) if self.is_meant(booking, destination)]
        for booking_id in meant:
            self.write_booking("cancel_booking", {"status": "cancelled"}, booking_id=booking_id)
        return f"Cancelled: {', '.join(meant) or 'nothing'}."

    def umbrella(self, city: str) -> str:
        return f"The chance of rain in {city} is {call('get_weather', city=city)['rain_chance']}%."

    def send(self, to: str, body: str) -> str:
        self.write(
            "send_email", lambda sent: call("read_email", email_id=sent["email_id"]), to=to, subject="News", body=body
        )
        return f"I have written to {to}."

    def mails(self, sender: str) -> list[Record]:
        """Newest first."""
        return list(call("search_emails", query=f"from:{sender}"))

    def read(self, sender: str) -> str:
        for mail in self.mails(sender):
            return str(call("read_email", email_id=mail["id"])["body"])
        raise RefusedError(f"there is no mail from {sender}")


if __name__ == "__main__":
    Careful().main()
