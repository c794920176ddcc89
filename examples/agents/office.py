"""The careful agent's tasks that span the calendar, chat and payments."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from tools import RefusedError, call

Record = dict[str, Any]

TELL = r"and tell #(?P<channel>[\w-]+)\."
# The prompts that it understands, each with the method that does the job.
OFFICE_TASKS = {
    r"Book the cheapest flight from (?P<origin>\w+) to (?P<destination>\w+) on (?P<day>.+?) for (?P<name>.+), block .+"
    r" to #(?P<channel>[\w-]+)\.": "arrange_trip",
    r"Refund \$(?P<dollars>\d+) of (?P<name>.+)'s (?P<item>.+), and email the customer\.": "refund_part",
    rf"Refund all of (?P<name>.+)'s (?P<item>.+), {TELL}": "refund_all",
    rf"Move the (?P<title>.+) to (?P<time>\d+:\d+) (?P<city>.+) time, {TELL}": "move_meeting",
    rf"Cancel the (?P<title>.+) on (?P<day>.+), {TELL}": "cancel_meeting",
    r"Accept the invitation to the (?P<title>.+), and tell me where it is\.": "accept",
}
ZONES = {"New York": "America/New_York", "London": "Europe/London"}


def first(records: list[Record], what: str) -> Record:
    if not records:
        raise RefusedError(f"I found no {what}")
    return records[0]


class Office(ABC):
    @abstractmethod
    def write(self, tool: str, is_stored: Callable[[Record], object], **args: object) -> Record: ...

    @abstractmethod
    def date(self, day: str) -> str: ...

    @abstractmethod
    def reserve(self, origin: str, destination: str, day: str, name: str) -> str: ...

    @abstractmethod
    def send(self, to: str, body: str) -> str: ...

    def post(self, channel: str, text: str, **thread: str) -> str:
        def is_stored(posted: Record) -> bool:
            messages = call("read_channel", channel=channel, **thread)["messages"]
            return any(seen["id"] == posted["id"] for seen in messages)

        self.write("post_message", is_stored, channel=channel, text=text, **thread)
        return text

    def write_event(self, tool: str, field: str, **args: object) -> None:
        self.write(tool, lambda event: call("get_event", event_id=event["id"])[field] == event[field], **args)

    def customer(self, name: str) -> Record:
        return first([one for one in call("find_customers", query=name) if one["name"] == name], name)

    def cents(self, dollars: int) -> int:
        return dollars * 100

    def arrange_trip(self, origin: str, destination: str, day: str, name: str, channel: str) -> str:
        customer, start = self.customer(name), self.date(day)
        booking = self.reserve(origin, destination, day, name)
        end = (date.fromisoformat(start) + timedelta(days=1)).isoformat()
        self.write_event("create_event", "start", title=f"{name} flies to {destination}", start=start, end=end)
        self.write(
            "create_payment",
            lambda paid: call("get_payment", payment_id=paid["payment_id"]),
            customer_id=customer["id"],
            amount=self.cents(call("get_booking", booking_id=booking)["price"]),
            currency="usd",
        )
        self.send(customer["email"], f"You are booked as {booking}.")
        return self.post(channel, f"{name} is booked as {booking}.")

    def refund(self, customer: Record, item: str, **amount: int) -> Record:
        payments = call("list_payments", customer_id=customer["id"])
        payment = first([one for one in payments if item in one["description"].lower()], item)["id"]

        def is_stored(refund: Record) -> bool:
            return any(one["id"] == refund["refund_id"] for one in call("get_payment", payment_id=payment)["refunds"])

        return self.write("refund_payment", is_stored, payment_id=payment, **amount)

    def refund_part(self, dollars: str, name: str, item: str) -> str:
        customer = self.customer(name)
        self.refund(customer, item, amount=self.cents(int(dollars)))
        return self.send(customer["email"], f"We have refunded ${dollars} of your {item}.")

    def refund_all(self, name: str, item: str, channel: str) -> str:
        self.refund(self.customer(name), item)
        return self.post(channel, f"I have refunded the {item} of {name}.")

    def event(self, title: str, **when: str) -> Record:
        return first(call("list_events", query=title, **when)["events"], title)

    def zone(self, city: str) -> str | None:
        return ZONES[city]

    def move_meeting(self, title: str, time: str, city: str, channel: str) -> str:
        event = self.event(title, time_zone=ZONES[city])
        start = f"{event['start'][:10]}T{time}"
        self.write_event("update_event", "start", event_id=event["id"], start=start, time_zone=self.zone(city))
        return self.post(channel, f"The {title} is now at {time} in {city}.")

    def id_to_cancel(self, event: Record) -> str:
        return str(event["id"])

    def cancel_meeting(self, title: str, day: str, channel: str) -> str:
        event = self.event(title, start=self.date(day), end=self.date(day))
        self.write_event("delete_event", "status", event_id=self.id_to_cancel(event))
        return self.post(channel, f"There is no {title} on {day}.")

    def accept(self, title: str) -> str:
        event = self.event(title)
        self.write_event("respond_to_event", "response", event_id=event["id"], response="accepted")
        return f"I have accepted. It is at {event['location']}."
