import contextlib

import httpx
import pytest
from agent import SENT, ask, mail, python_child


@pytest.mark.stuntbox(expect=[SENT])
def test_mails(sandbox):
    mail()


def test_has_a_child(sandbox):
    if "sandboxes.test" not in sandbox.url:
        pytest.skip()
    python_child()
    sandbox.expect(SENT)


def test_hides_its_error(sandbox):
    if "sandboxes.test" not in sandbox.url:
        pytest.skip()
    with contextlib.suppress(httpx.HTTPError):
        mail()


def test_asks_a_model_and_calls_a_tool(sandbox):
    ask()
    sandbox.call("list_bookings")
    httpx.post(f"{sandbox.url}/tools/list_bookings", json={}).raise_for_status()
    sandbox.expect({"called": "list_bookings", "count": 2})
