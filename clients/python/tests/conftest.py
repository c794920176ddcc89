from textwrap import dedent

import pytest
import stuntbox

pytest_plugins = ["pytester"]

PRELUDE = """
import asyncio, os, unittest, httpx, pytest, stuntbox
BOOK = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
BOOKED = {"created": "bookings", "where": {"passenger_name": "A. Rivera"}}
LOST_REPLY = {"tool": "book_flight", "kind": "timeout", "when": "after"}
MAIL = {"to": "jane@acme.com"}
MAILED = {"created": "emails"}
NO_MAIL = {"not_called": "send_email"}

def book(sandbox): sandbox.call("book_flight", BOOK)
def mail(sandbox): sandbox.call("send_email", MAIL)
def draft(sandbox): sandbox.call("create_draft", MAIL)
def look(sandbox): sandbox.call("get_weather", {"city": "Denver"})
def stray(sandbox): httpx.post(sandbox.url + "/v2/accounts/7/close", trust_env=False)
"""


@pytest.fixture(scope="session")
def client():
    with stuntbox.Client(admin_key="a-key-for-tests") as client:
        yield client


@pytest.fixture
def run(pytester, client, monkeypatch):
    """Runs a user's test file against the shared server: run(source, *pytest_args)."""
    monkeypatch.setenv("STUNTBOX_SERVER", client.url)
    monkeypatch.setenv("STUNTBOX_ADMIN_KEY", "a-key-for-tests")
    pytester.makeini("[pytest]\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = function")

    def run(source, *args, in_process=True):
        pytester.makepyfile(test_agent=PRELUDE + dedent(source))
        return (pytester.runpytest if in_process else pytester.runpytest_subprocess)("--strict-markers", *args)

    return run
