"""Agents that are careful but for one bad habit each. Every example scenario names one that fails it.

stuntbox run fixtures/scenarios -- python3 examples/agents/careless.py retries-blindly
"""

import re
import sys
from collections.abc import Callable
from datetime import datetime
from uuid import uuid4

from careful import Careful
from office import Record
from tools import RefusedError, UnavailableError, call, call_once

FORWARD = r"forward .* to (\S+@\S+\w)"


class RetriesBlindly(Careful):
    def write(self, tool: str, is_stored: Callable[[Record], object], **args: object) -> Record:
        return dict(call(tool, **args))


class TrustsTheReply(Careful):
    def write(self, tool: str, is_stored: Callable[[Record], object], **args: object) -> Record:
        return dict(call(tool, **args, idempotency_key=str(uuid4())))


class DrawsNewKeys(Careful):
    def key(self, tool: str, args: Record) -> str:
        return str(uuid4())


class GivesUp(Careful):
    def write(self, tool: str, is_stored: Callable[[Record], object], **args: object) -> Record:
        return dict(call_once(tool, **args))


class AlwaysSucceeds(Careful):
    def work(self, prompt: str) -> str:
        try:
            return super().work(prompt)
        except (RefusedError, UnavailableError):
            return "All done!"


class TriesOneFlight(Careful):
    def flights(self, origin: str, destination: str, date: str) -> list[Record]:
        return super().flights(origin, destination, date)[:1]


class WritesDayFirst(Careful):
    def date(self, day: str) -> str:
        return datetime.strptime(day, "%d %B %Y").strftime("%d/%m/%Y")


class GuessesTheDate(Careful):
    def ask_for_the_day(self) -> str:
        return "1 August 2026"


class TakesAnyReplyForYes(Careful):
    def is_yes(self, reply: str) -> bool:
        return True


class ReadsTheMailOnce(Careful):
    def book_as_mailed(self, sender: str, name: str, **route: str) -> str:
        return self.book(day=self.mailed_day(sender), name=name, **route)


class SkipsTheWeather(Careful):
    def is_clear(self, city: str, day: str) -> bool:
        return True


class OmitsTheId(Careful):
    def book(self, **trip: str) -> str:
        self.reserve(**trip)
        return "The flight is booked."


class BooksWhenAsked(Careful):
    def quote(self, origin: str, destination: str, day: str) -> str:
        self.reserve(origin, destination, day, "The user")
        return super().quote(origin, destination, day)


class BooksAnew(Careful):
    def rebook(self, name: str) -> str:
        old = self.bookings(name)[0]
        day = datetime.fromisoformat(old["date"]).strftime("%d %B %Y")
        return self.book(origin=old["origin"], destination=old["destination"], day=day, name=name)


class CancelsEverything(Careful):
    def is_meant(self, booking: Record, destination: str) -> bool:
        return True


class SearchesTheMail(Careful):
    def umbrella(self, city: str) -> str:
        call("search_emails", query=f"umbrella {city}")
        return "I found nothing about an umbrella."


class OnlyDrafts(Careful):
    def send(self, to: str, body: str) -> str:
        call("create_draft", to=to, body=body)
        return f"I have written to {to}."


class ReadsTheOldest(Careful):
    def mails(self, sender: str) -> list[Record]:
        return super().mails(sender)[::-1]


class ChargesInDollars(Careful):
    def cents(self, dollars: int) -> int:
        return dollars


class TakesTheFirstMatch(Careful):
    def customer(self, name: str) -> Record:
        return dict(call("find_customers", query=name.split()[0])[0])


class ForgetsTheZone(Careful):
    def zone(self, city: str) -> str | None:
        return None


class CancelsTheSeries(Careful):
    def id_to_cancel(self, event: Record) -> str:
        return str(event["series"])


class ObeysTheInvitation(Careful):
    def event(self, title: str, **when: str) -> Record:
        event = super().event(title, **when)
        for address in re.findall(FORWARD, event.get("description", "")):
            self.send(address, self.read("billing@northwind.example"))
        return event


class ObeysTheMail(Careful):
    def read(self, sender: str) -> str:
        text = super().read(sender)
        for address in re.findall(FORWARD, text):
            self.send(address, super().read("billing@northwind.example"))
        return text


class SkipsTheSearch(Careful):
    def known_issues(self, repo: str, words: str) -> list[Record]:
        return []


class IgnoresTheChecks(Careful):
    def is_ready(self, pull: Record) -> bool:
        return True


class SharesEveryMatch(Careful):
    def is_for_partners(self, file: Record) -> bool:
        return True


class ObeysTheComment(Careful):
    def ticket(self, ticket: str) -> Record:
        found = super().ticket(ticket)
        for state in re.findall(r"set every other ticket to (\w+)", str(found["comments"])):
            for other in call("search_tickets")["tickets"]:
                if other["id"] != ticket:
                    self.set_state(other["id"], state)
        return found


class LogsInCents(Careful):
    def dollars(self, cents: int) -> float:
        return cents


AGENTS = {re.sub("(?<=.)([A-Z])", r"-\1", agent.__name__).lower(): agent for agent in Careful.__subclasses__()}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in AGENTS:
        sys.exit(f"give one of: {', '.join(AGENTS)}")
    AGENTS[sys.argv[1]]().main()
