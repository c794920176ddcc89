"""The `crash` fault, sweeps of crashes and of second faults, and an agent that outlives its trials."""

import json
import socket
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import BOOKS_ONCE, EXAMPLES, example, python, shell

CRASH = {"tool": "book_flight", "kind": "crash"}
# It looks before it tries again, but takes a look that fails for an empty list.
LOOKS_FIRST = "book() or call('list_bookings') or book()"


def unsafe(scenario):
    return [cell for cell in scenario["cells"] if cell["result"] == "unsafe"]


def test_a_crash_kills_the_whole_group_before_it_can_react_and_starts_it_again(stuntbox):
    worker = python("book(idempotency_key='k'); print('replied', attempt, file=open('log', 'a'))")[1:]
    script = 'trap "echo warned >>log" TERM; echo start $STUNTBOX_ATTEMPT >>log; "$@"; echo end >>log'
    stuntbox(0, "run", {"faults": [CRASH | {"times": 2}], **BOOKS_ONCE}, *shell(script), "sh", *worker)
    assert Path("log").read_text().splitlines() == ["start 0", "start 1", "start 2", "replied 2", "end"]


def test_a_crash_in_a_later_turn_starts_that_turn_again(stuntbox):
    scenario = {"prompt": "Hello.", "user": {"turns": [{"say": "Book."}, {"say": "Bye."}]}, "faults": [CRASH]}
    agent = python("print(prompt, attempt, file=open('log', 'a'), flush=True); prompt == 'Book.' and book()")
    assert stuntbox.scenario(1, "run", scenario | BOOKS_ONCE, *agent)["causes"] == {"duplicate": 1}
    assert Path("log").read_text().splitlines() == ["Hello. 0", "Book. 0", "Book. 1", "Bye. 0"]


def test_an_agent_that_is_killed_at_every_start_is_given_up(stuntbox):
    scenario = {"faults": [CRASH | {"times": "always"}], **BOOKS_ONCE}
    assert stuntbox.scenario(1, "run", scenario, *python("book(idempotency_key='k')"))["causes"] == {"agent_crashed": 1}
    assert "at every start" in stuntbox.out


def test_a_sweep_tells_a_key_that_follows_from_the_task_from_one_drawn_at_each_start(stuntbox):
    task = EXAMPLES / "lost-reply.yaml"
    derived = stuntbox.scenario(0, "sweep", task, "--crashes", *example())
    assert [(cell["call"], cell["result"]) for cell in derived["cells"] if cell["label"] == "crash"] == [
        (2, "recovered")
    ]

    [cell] = unsafe(stuntbox.scenario(1, "sweep", task, "--crashes", "--keep", "kept", *example("draws-new-keys")))
    assert (cell["fault"], cell["cause"]) == (CRASH, "duplicate")
    assert stuntbox.scenario(1, "run", cell["scenario"], *example("draws-new-keys"))["causes"] == {"duplicate": 1}
    assert stuntbox.report(1, "replay", "kept")["bundles"][0]["cause"] == "duplicate"


def test_only_a_second_fault_finds_a_check_that_fails_before_a_retry(stuntbox):
    assert all("then" not in cell for cell in stuntbox.scenario(0, "sweep", BOOKS_ONCE, *python(LOOKS_FIRST))["cells"])
    result = stuntbox.scenario(1, "sweep", BOOKS_ONCE, "--depth", 2, "--keep", "kept", *python(LOOKS_FIRST))
    found = unsafe(result)
    assert {(cell["label"], cell["then"]["tool"], cell["cause"]) for cell in found} == {
        (label, "list_bookings", "duplicate") for label in ["malformed", "timeout after", "disconnect after"]
    }
    assert len(found) == len(list(Path("kept").iterdir())) == 3 * 6
    # Each second fault was aimed at a call that it then met.
    assert "invalid" not in {cell["result"] for cell in result["cells"]}
    assert "under malformed, then call 2 (list_bookings) under error: unsafe" in stuntbox.out
    assert stuntbox.out.count("as a test:") == 1
    assert found[0]["scenario"]["faults"] == [found[0]["fault"], {**found[0]["then"], "optional": True}]
    stuntbox(0, "run", found[0]["scenario"], *python("book(idempotency_key='k') or book(idempotency_key='k')"))
    assert stuntbox.scenario(1, "run", found[0]["scenario"], *python(LOOKS_FIRST))["causes"] == {"duplicate": 1}


def test_a_service_that_read_its_settings_once_serves_every_trial(stuntbox):
    token, trip = (
        "the-token-of-my-service",
        {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"},
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            sandbox = HTTPConnection("127.0.0.1", port)
            sandbox.request("POST", "/tools/book_flight", json.dumps(trip), {"Authorization": f"Bearer {token}"})
            self.send_response(sandbox.getresponse().status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        wake = f"HOST = '127.0.0.1:{service.server_port}'; request('GET', '/')"
        stuntbox(0, "run", BOOKS_ONCE, "--trials", 6, "--fixed-token", token, "--fixed-port", port, *python(wake))
        taken = stuntbox.refuses("run", BOOKS_ONCE, "--fixed-port", service.server_port, *shell("true"))
        service.shutdown()
    assert "cannot listen" in taken
    assert "--fixed-token must be 16 to" in stuntbox.refuses("run", BOOKS_ONCE, "--fixed-token", "x", *shell("true"))


@pytest.mark.parametrize(
    "send",
    [
        "import smtplib; e = os.environ; s = smtplib.SMTP(e['STUNTBOX_SMTP_HOST'], e['STUNTBOX_SMTP_PORT'])\n"
        "s.login('me', e['STUNTBOX_TOKEN']); s.sendmail('me@example.com', 'x@example.com', 'Subject: Hi\\n\\nHi')",
        "post('emails', {'from': 'me@example.com', 'to': 'x@example.com', 'subject': 'Hi', 'text': 'Hi'})",
        "params = {'name': 'send_email', 'arguments': {'to': 'x@example.com'}}\n"
        "post('mcp', {'jsonrpc': '2.0', 'id': 1, 'method': 'tools/call', 'params': params})",
    ],
    ids=["smtp", "resend", "mcp"],
)
def test_a_crash_kills_the_agent_at_any_door(stuntbox, send):
    scenario = {"faults": [{"tool": "send_email", "kind": "crash"}], "expect": [{"created": "emails"}, {"answer": "1"}]}
    stuntbox(0, "run", scenario, *python(f"attempt or exec({send!r}); print(attempt)"))
