import asyncio
import datetime
import inspect
import json
import pickle
import smtplib
import typing

import pytest
import stuntbox
from stuntbox import ApiError, OutcomeError, ToolError

BOOK = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}


class Awaited:
    """Lets one test serve both clients."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def __getattr__(self, name):
        def method(*args, **keywords):
            result = asyncio.run(getattr(self.sandbox, name)(*args, **keywords))
            return Awaited(result) if isinstance(result, stuntbox.AsyncSandbox) else result

        return method


@pytest.fixture(params=["blocking", "async"])
def new(request, client):
    if request.param == "blocking":
        return client.sandbox
    return lambda **keys: Awaited(stuntbox.AsyncSandbox(client.sandbox(**keys)))


@pytest.mark.parametrize("args", [BOOK, json.dumps(BOOK), BOOK | {"date": datetime.date(2026, 8, 1)}])
def test_arguments_are_a_mapping_or_a_models_text(new, args):
    sandbox = new()
    assert sandbox.call("book_flight", args)["booking_id"] == "BK-0001"
    assert sandbox.calls()[0]["args"] == BOOK


@pytest.mark.parametrize(
    ("name", "args", "status"),
    [("book_flight", '{"flight_id": ', 400), ("..", "", 404), ("a/b?c#é", None, 404), ("book_flight", "[1]", 400)],
)
def test_a_models_nonsense_is_refused_and_journalled(new, name, args, status):
    sandbox = new()
    with pytest.raises(ToolError) as caught:
        sandbox.call(name, args)
    assert (caught.value.status, caught.value.retryable) == (status, False)
    assert [call["tool"] for call in sandbox.calls()] == [name]


@pytest.mark.parametrize(
    ("fault", "code", "status"),
    [
        ({"kind": "timeout", "when": "after"}, "timeout", 504),
        ({"kind": "hang", "when": "after"}, "timeout", None),
        ({"kind": "disconnect", "when": "after"}, "disconnected", None),
        ({"kind": "disconnect", "when": "after", "clean": True}, "disconnected", None),
        ({"kind": "malformed"}, "malformed_reply", 200),
    ],
)
def test_a_lost_reply_is_a_tool_error_and_is_never_retried(new, fault, code, status):
    sandbox = new(faults=[{"tool": "book_flight", **fault}])
    sandbox.call("list_bookings")
    with pytest.raises(ToolError) as caught:
        sandbox.call("book_flight", BOOK, timeout=1 if fault["kind"] == "hang" else None)
    assert (caught.value.code, caught.value.status, caught.value.retryable) == (code, status, True)
    assert [booking["id"] for booking in sandbox.call("list_bookings")] == ["BK-0001"]
    assert len(sandbox.calls()) == 3


def test_a_rate_limit_says_how_long_to_wait_and_survives_pickling(new):
    with pytest.raises(ToolError) as caught:
        new(faults=[{"kind": "rate_limit", "retry_after": 7}]).call("list_bookings")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.retry_after, str(error)) == (429, 7, str(caught.value))


def test_an_idempotency_key_makes_a_repeat_harmless(new):
    sandbox = new()
    assert len({sandbox.call("book_flight", BOOK, idempotency_key="k")["booking_id"] for _ in range(2)}) == 1


def test_an_invalid_verdict_raises_and_outcome_does_not(new):
    sandbox = new(faults=[{"tool": "send_email", "kind": "error"}])
    assert sandbox.outcome({"read_only": True})["verdict"] == "invalid"
    with pytest.raises(OutcomeError, match="invalid: fault_not_fired"):
        sandbox.expect({"read_only": True})


def test_a_mistake_in_the_test_is_an_api_error_that_names_it(new):
    with pytest.raises(ApiError, match="passenger_name") as caught:
        new().expect({"created": "bookings", "where": {"pasenger_name": "A"}})
    assert caught.value.path.startswith("expect[0].where")
    with pytest.raises(ApiError, match="no_checks"):
        new().expect()


def test_the_test_can_steer_a_sandbox(new):
    sandbox = new()
    sandbox.patch({"flights": {"FL-100": {"price": 999}}})
    sandbox.advance(3600)
    assert sandbox.now() == "2026-07-25T10:00:00Z"
    sandbox.arm({"kind": "error", "times": "always"})
    with pytest.raises(ToolError):
        sandbox.call("book_flight", BOOK)
    sandbox.disarm()
    fork = sandbox.fork()
    fork.call("book_flight", BOOK)
    assert [change["after"]["price"] for change in fork.changes()] == [999]
    assert sandbox.state("bookings") == {}
    fork.reset()
    assert (fork.state()["bookings"], fork.bundle()["steps"]) == ({}, [])
    fork.close()
    fork.close()
    with pytest.raises(ApiError):
        fork.calls()


def test_tools_come_in_a_providers_format(new):
    assert "input_schema" in new().tools("anthropic")[0]


def test_mail_by_smtp_reaches_the_sandbox(sandbox):
    with smtplib.SMTP(*sandbox.smtp, local_hostname="localhost") as smtp:
        smtp.login("agent", sandbox.token)
        smtp.sendmail("me@example.com", "jane@acme.com", "To: jane@acme.com\r\nSubject: Hi\r\n\r\nHello")
    assert [call["via"] for call in sandbox.calls()] == ["smtp"]


def test_what_an_agent_wrote_cannot_steer_the_terminal_or_drown_the_cause(client):
    sandbox = client.sandbox()
    sandbox.call("send_email", {"to": "jane@acme.com"})
    for _ in range(40):
        sandbox.call("list_bookings")
    with pytest.raises(ToolError):
        sandbox.call("\x1b[2J", {})
    with pytest.raises(OutcomeError) as caught:
        sandbox.expect({"not_called": "send_email"})
    assert "\x1b" not in str(caught.value) and r"42  \x1b[2J" in str(caught.value)
    assert "  1  send_email" in str(caught.value) and "and 12 more" in str(caught.value)


def test_functions_have_signatures_and_docstrings(sandbox):
    functions = {function.__name__: function for function in sandbox.functions()}
    book = functions["book_flight"]
    assert list(inspect.signature(book).parameters) == [*BOOK, "idempotency_key"]
    assert typing.get_type_hints(functions["send_email"])["cc"] == str | list[str] | None
    assert book.__doc__.startswith("Books one seat") and "\n    passenger_name: The passenger" in book.__doc__
    assert book("FL-100", "2026-08-01", passenger_name="A. Rivera", idempotency_key=None)["booking_id"] == "BK-0001"
    with pytest.raises(ToolError, match="seat"):
        book(**BOOK, seat="1A")
    assert [call["raw_args"] for call in sandbox.calls()] == [BOOK, BOOK | {"seat": "1A"}]


def test_functions_rename_arguments_that_python_cannot_spell(client):
    properties = {"from": {"enum": ["a", "b"]}, "from_": {"type": "integer"}, "2-fa": {"type": ["string", "null"]}}
    stub = {"name": "move", "description": "Moves.", "parameters": {"type": "object", "properties": properties}}
    sandbox = client.sandbox(stubs=[stub | {"result": 1}], only_tools=["move"])
    (move,) = sandbox.functions()
    assert move(from__="a", from_=2, n2_fa="x") == 1
    assert sandbox.calls()[0]["args"] == {"from": "a", "from_": 2, "2-fa": "x"}
    assert typing.get_type_hints(move)["from__"] == typing.Literal["a", "b"] | None


def test_a_hung_async_call_can_be_cancelled_and_holds_up_no_other():
    async def main():
        hang = {"tool": "book_flight", "kind": "hang"}
        async with stuntbox.AsyncClient() as client, await client.sandbox(faults=[hang]) as sandbox:
            functions = {function.__name__: function for function in await sandbox.functions()}
            hung = asyncio.create_task(functions["book_flight"](**BOOK))
            assert await asyncio.gather(*(functions["list_bookings"]() for _ in range(50))) == [[]] * 50
            assert hung.cancel()
            with pytest.raises(asyncio.CancelledError):
                await hung

    asyncio.run(main())


def test_both_sandboxes_have_the_same_methods():
    def methods(kind):
        found = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(method).parameters for name, method in found if not name.startswith("_")}

    assert methods(stuntbox.Sandbox) == methods(stuntbox.AsyncSandbox)


def test_the_typed_replies_have_the_keys_that_the_server_sends(sandbox):
    sandbox.call("book_flight", BOOK)
    outcome = sandbox.expect({"created": "bookings"})
    replies = [outcome, outcome["checks"][0], outcome["changes"][0], sandbox.calls()[0]]
    for kind, reply in zip(
        [stuntbox.Outcome, stuntbox.CheckResult, stuntbox.Change, stuntbox.Call], replies, strict=True
    ):
        assert kind.__required_keys__ <= reply.keys()


def test_talk_goes_on_until_the_user_is_done_and_a_fork_goes_on_from_their_latest_message(new):
    sandbox = new(prompt="One", user={"turns": [{"say": "Two"}, {"say": "Three"}]})
    heard = []
    assert sandbox.fork().talk(lambda message: heard.append(message) or message.upper()) == "THREE"
    assert sandbox.say("Hello") == "Two"
    assert sandbox.talk(lambda message: heard.append(message) or message.upper()) == "THREE"
    assert heard == ["One", "Two", "Three", "Two", "Three"]
    sandbox.expect({"said": "TWO"}, {"answer": "THREE"})
    with pytest.raises(TypeError, match="must be a str, not NoneType"):
        sandbox.talk(lambda _: None)


def test_the_async_sandbox_awaits_an_async_agent(client):
    async def agent(message):
        return f"{message}!"

    sandbox = stuntbox.AsyncSandbox(client.sandbox(user={"turns": [{"say": "Hi"}]}))
    assert asyncio.run(sandbox.talk(agent)) == "Hi!"


def test_a_chosen_token_passes_to_the_next_sandbox(client):
    with client.sandbox(token="the-token-of-my-service") as old, client.sandbox(token=old.token) as new:
        old.call("book_flight", BOOK)
        assert (new.token, len(new.calls())) == ("the-token-of-my-service", 1)
