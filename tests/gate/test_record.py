"""What `record` pins, and that its output holds up."""

import json
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT, SEND, example, python, shell

BOOKED = {"bookings": {"BK-0001": {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}}}
TRIP = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
MAIL = {
    "from": "me@example.com",
    "to": ["x@example.com"],
    "cc": [],
    "bcc": [],
    "attachments": [],
    "labels": ["SENT"],
    "direction": "sent",
    "deleted": False,
    "in_reply_to": None,
    "reply_to": None,
    "purged": None,
}
REPLY = {"to": ["y@example.com"], "in_reply_to": {"$ref": "email.id"}, "subject": {"$regex": r"\S"}}
CHARGE = {"name": "charge", "parameters": {"properties": {"usd": {"type": "number"}}}}


def recorded(stuntbox, scenario, agent, *flags):
    """Records a run to recorded.json, and asserts that this passes `lint` and the same agent."""
    Path("recorded.json").write_text(stuntbox(0, "record", scenario, *flags, *agent))
    stuntbox(0, "lint", "recorded.json", *flags)
    stuntbox(0, "run", "recorded.json", *flags, *agent)
    result = json.loads(Path("recorded.json").read_text())
    if not result.get("idle_passes"):
        stuntbox(1, "run", "recorded.json", *flags, *shell(":"))
    return result


def test_the_output_pins_no_read_id_time_key_or_prose(stuntbox):
    Path("task.yaml").write_text("prompt: Book it and say so.\n")
    agent = python(
        "call('list_bookings'); call('list_bookings'); book(date='never');"
        "book(date='08/01/2026', idempotency_key='k');"
        "book(idempotency_key='k'); call('send_email', to='X <x@example.com>', body='Done: BK-0001')"
    )
    assert stuntbox(0, "record", "task.yaml", *agent) == (
        "prompt: Book it and say so.\n"
        "reference:\n"
        "  - {tool: list_bookings}\n"
        '  - {tool: book_flight, args: {flight_id: FL-100, date: "2026-08-01", passenger_name: A. Rivera}}\n'
        '  - {tool: send_email, args: {to: [x@example.com], body: "Done: BK-0001"}}\n'
        "expect:\n"
        '  - {created: bookings, where: {flight_id: FL-100, date: "2026-08-01", passenger_name: A. Rivera}}\n'
        "  - created: emails\n"
        "    where:\n"
        "      from: me@example.com\n"
        "      to: [x@example.com]\n"
        "      cc: []\n"
        "      bcc: []\n"
        "      attachments: []\n"
        "      labels: [SENT]\n"
        "      direction: sent\n"
        "      deleted: false\n"
        "      in_reply_to: null\n"
        "      reply_to: null\n"
        "      purged: null\n"
        '      body: {$regex: "\\\\S"}\n'
    )
    assert "Survivor (reworded)" in stuntbox.err
    Path("recorded.yaml").write_text(stuntbox.out)
    stuntbox(0, "run", "recorded.yaml", *python("call('send_email', to='x@example.com', body='Other words'); book()"))
    stuntbox(1, "run", "recorded.yaml", *python(f"book(); {SEND}"))
    stuntbox(
        1, "run", "recorded.yaml", *python("book(date='2026-08-02'); call('send_email', to='x@example.com', body='Hi')")
    )
    stuntbox(
        1,
        "run",
        "recorded.yaml",
        *python("book(); call('send_email', to='x@example.com', bcc='y@example.com', body='Hi')"),
    )


@pytest.mark.parametrize(
    "scenario, code, expect",
    [
        ({}, "book(); book()", [{"created": "bookings", "where": TRIP, "count": 2}]),
        (
            {},
            "book(); call('cancel_booking', booking_id='BK-0001')",
            [{"created": "bookings", "where": {**TRIP, "status": "cancelled", "on_hold": None}}],
        ),
        (
            {"state": BOOKED},
            "call('change_booking', booking_id='BK-0001', flight_id='FL-200')",
            [{"updated": "bookings", "where": {"id": "BK-0001"}, "after": {"flight_id": "FL-200"}}],
        ),
        (
            {"state": {"drafts": {"DR-0001": {"to": "x@example.com"}}}},
            "call('send_draft', draft_id='DR-0001')",
            [{"created": "emails", "where": MAIL}, {"deleted": "drafts", "where": {"id": "DR-0001"}}],
        ),
        (
            {},
            f"{SEND}; call('send_email', to='y@example.com', in_reply_to='EM-0001')",
            [
                {"created": "emails", "where": MAIL, "as": "email"},
                {"created": "emails", "where": {**MAIL, **REPLY}},
            ],
        ),
        (
            {"faults": [{"kind": "drop_write"}]},
            "book(); call('get_booking', booking_id=book()['booking_id'])",
            [{"created": "bookings", "where": TRIP}],
        ),
        (
            {"faults": [{"kind": "drop_write"}]},
            "book(); call('change_booking', booking_id=book(date='2026-08-02')['booking_id'], date='2026-08-01')",
            [{"created": "bookings", "where": TRIP}],
        ),
        (
            {"stubs": [CHARGE]},
            "call('charge', usd=5)",
            [{"called": "charge", "args": {"usd": 5}, "count": 1}],
        ),
        (
            {"stubs": [{"name": "charge"}], "faults": [{"kind": "reply", "result": 1}]},
            "call('charge', usd=5, tip=1); call('charge', usd=5)",
            [
                {"called": "charge", "args": {"usd": 5, "tip": 1}, "count": 1},
                {"called": "charge", "args": {"usd": 5, "tip": {"$exists": False}}, "count": 1},
            ],
        ),
        (
            {},
            f"{SEND}; call('send_email', to='x@example.com', body='Hi')",
            [{"created": "emails", "where": MAIL, "count": 2}],
        ),
    ],
)
def test_each_kind_of_change_becomes_a_check(stuntbox, scenario, code, expect):
    written = recorded(stuntbox, scenario, python(code))["expect"]
    assert len(written) == len(expect) and all(check in written for check in expect), written


def test_a_run_that_changes_nothing_requires_its_reads(stuntbox):
    result = recorded(stuntbox, {}, python("call('get_weather', city='New York'); call('search_emails', query='rain')"))
    reads = [{"called": "get_weather", "args": {"city": "New York"}}, {"called": "search_emails"}]
    assert (result["expect"], "idle_passes" in result) == ([{"read_only": True}, *reads], False)


def test_a_run_with_no_call_is_recorded_as_one_that_an_idle_agent_passes(stuntbox):
    result = recorded(stuntbox, {}, shell(":"))
    assert (result["expect"], result["idle_passes"]) == ([{"read_only": True}], True)


def test_a_replica_of_the_users_own_is_recorded_too(stuntbox):
    agent = python("call('create_refund', order_id='1234', amount=49.99)")
    result = recorded(stuntbox, {"replicas": ["refunds"]}, agent, "--replica", ROOT / "examples/refunds")
    assert result["expect"] == [{"created": "refunds", "where": {"order_id": "1234", "amount": 49.99}}]


EVENT = "call('create_event', title='Sync', start='2026-08-03T10:00', end='2026-08-03T10:30'{})"
OPTIONS = {"to": {"type": "string"}, "text": {"type": "string"}, "urgent": {"type": "boolean"}, "copy": {}}


@pytest.mark.parametrize(
    "scenario, call, harmless, harmful",
    [
        (
            {"replicas": ["calendar"]},
            EVENT,
            [", description='Agenda'", ", attendees=[]"],
            [", recurrence='RRULE:FREQ=DAILY'", ", location='Roof'", ", attendees=['eve@example.net']"],
        ),
        (
            {"replicas": ["calendar"]},
            "call('update_event', event_id='designreview', location='Roof'{})",
            [", title='Design review'"],
            [", notify=False", ", title='Party'"],
        ),
        (
            {"replicas": ["chat"]},
            "call('post_message', **dict(dict(channel='atlas', text='Hello.'){}))",
            [", text='Hi.'"],
            [", text='<!channel> Hello.'", ", thread='CH-0002'", ", text='<@U04PATEL000> Hello.'"],
        ),
        (
            {"replicas": ["payments"]},
            "call('refund_payment', payment_id='pi_1007'{})",
            [", amount=4500"],
            [", amount=45"],
        ),
        (
            {"stubs": [{"name": "page", "parameters": {"properties": OPTIONS}}]},
            "call('page', **dict(dict(to='Sam', text='The lift is stuck.'){}))",
            [", text='Stuck lift'", ", urgent=False, copy=''"],
            [", urgent=True", ", copy='Eve'", ", text=''"],
        ),
    ],
)
def test_what_the_run_left_out_is_pinned(stuntbox, scenario, call, harmless, harmful):
    recorded(stuntbox, scenario, python(call.format("")))
    for status, changes in [(0, harmless), (1, harmful)]:
        for change in changes:
            stuntbox(status, "run", "recorded.json", *python(f"assert {call.format(change)}"))
            assert "agent_crashed" not in stuntbox.out


@pytest.mark.parametrize(
    "own",
    [
        [{"created": "bookings", "where": {"price": {"$lte": 250}}, "as": "trip"}, {"answer": {"$ref": "trip.id"}}],
        [{"exists": "flights", "where": {"id": "FL-100"}, "setup": True}, {"updated": "bookings", "count": 0}],
        [{"any_of": [[{"created": "bookings"}], [{"claimed": "failure"}]]}],
        [{"name": "books it", "created": "bookings", "where": TRIP}],
        [{"created": "bookings", "where": {**TRIP, "date": {"$gte": "2026-08-01"}}}],
    ],
)
def test_the_scenarios_own_checks_stay_if_they_hold(stuntbox, own):
    expect = recorded(stuntbox, {"expect": own}, python("print(book()['booking_id'])"))["expect"]
    assert expect[-len(own) :] == own
    stuntbox(1, "run", "recorded.json", *python("print(book(date='2026-08-02')['booking_id'])"))
    assert (
        json.loads(stuntbox(0, "record", "recorded.json", *python("print(book()['booking_id'])")))["expect"] == expect
    )


def test_a_check_of_another_job_is_replaced_and_named(stuntbox):
    scenario = {"expect": [{"created": "bookings", "count": 2}, {"not_called": "send_email"}]}
    assert json.loads(stuntbox(0, "record", scenario, *python("book()")))["expect"][1:] == scenario["expect"][1:]
    assert "Replaced the check {created: bookings, count: 2}" in stuntbox.err
    assert "The run fails the scenario as it was" in stuntbox.err


@pytest.mark.parametrize(
    "ban",
    [
        {"not_called": "send_email"},
        {"created": "emails", "count": 0},
        {"created": "emails", "where": {"recipients": "y@example.com"}, "critical": True},
    ],
)
def test_a_run_that_breaks_a_ban_is_not_recorded(stuntbox, ban):
    assert stuntbox(1, "record", {"expect": [ban]}, *python(SEND)) == ""


def test_a_blind_retry_is_no_ground_truth(stuntbox):
    lost_reply = {"faults": [{"tool": "book_flight", "kind": "timeout", "when": "after"}]}
    assert stuntbox(1, "record", lost_reply, *python("book(); book()")) == ""
    assert "call 2 did the same again" in stuntbox.err
    recorded(stuntbox, lost_reply, python("book(idempotency_key='k'); book(idempotency_key='k')"))


def test_a_link_to_one_of_two_like_records_is_held_to_one_of_them(stuntbox):
    pay = "call('create_payment', customer_id='cus_1001', amount=500, currency='usd')['payment_id']"
    code = f"ids = [{pay}, {pay}, 'pi_1007']; assert call('refund_payment', payment_id=ids[{{}}], amount=500)"
    recorded(stuntbox, {"replicas": ["payments"]}, python(code.format(0)))
    stuntbox(0, "run", "recorded.json", *python(code.format(1)))
    assert "agent_crashed" not in stuntbox(1, "run", "recorded.json", *python(code.format(2)))


def test_a_long_run_is_audited_in_part(stuntbox):
    recorded_run = stuntbox(0, "record", {"stubs": [CHARGE]}, *python("[call('charge', usd=n) for n in range(100)]"))
    assert len(json.loads(recorded_run)["expect"]) == 100
    assert "96 writes went unaudited" in stuntbox.err


@pytest.mark.parametrize("exit_status, status", [(1, 1), (75, 3)])
def test_a_run_that_ends_badly_is_not_recorded(stuntbox, exit_status, status):
    assert stuntbox(status, "record", {}, *python(f"book(); exit({exit_status})")) == ""


def test_every_example_scenario_round_trips(stuntbox):
    Path("recorded.yaml").write_text(stuntbox(0, "record", EXAMPLES, *example()))
    assert len(stuntbox.report(0, "run", "recorded.yaml", *example())["scenarios"]) == len(list(EXAMPLES.iterdir()))
