"""Which wrong versions of a reference `audit` finds, and that its checks catch them."""

import pytest
from support import ROOT

TRIP = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
BOOK = {"tool": "book_flight", "args": TRIP}
MAIL = {"tool": "send_email", "args": {"to": "jane@acme.com", "subject": "Trip", "body": "The flight is booked."}}
BOOKED = {"created": "bookings", "where": TRIP}
CHARGE = {"name": "charge", "write": True, "parameters": {"properties": {"usd": {"type": "number"}}}}
BOX = {"properties": {"kg": {"type": "number"}, "express": {"type": "boolean"}}}
REFUNDS = ["--replica", ROOT / "examples/refunds"]


def survivors(stuntbox, scenario, *flags):
    """Also asserts that each one's check catches it, and that the reference still passes with that check."""

    def found(scenario, status):
        result = stuntbox.scenario(status, "audit", scenario, *flags)
        assert result["tried"] >= max(1, len(result["survivors"])) and "skipped" not in result
        return {(one["kind"], one["tool"], one["argument"]): one for one in result["survivors"]}

    def status_of(scenario):
        process = stuntbox.start("audit", scenario, *flags)
        process.communicate()
        return process.returncode

    before = found(scenario, status_of(scenario))
    for key, survivor in before.items():
        own = scenario.get("expect", [{"like_reference": "state"}])
        tightened = {**scenario, "expect": [*own, survivor["check"]]}
        after = found(tightened, status_of(tightened))
        assert key not in after or after[key]["message"] != survivor["message"], survivor
    return set(before)


@pytest.mark.parametrize(
    "scenario, expected",
    [
        ({"reference": [BOOK]}, set()),
        ({"reference": [BOOK], "expect": [BOOKED]}, set()),
        ({"reference": [], "expect": [{"read_only": True}]}, set()),
        (
            {"reference": [BOOK], "expect": [{"created": "bookings", "where": {"passenger_name": "A. Rivera"}}]},
            {("changed", "book_flight", "flight_id"), ("changed", "book_flight", "date")},
        ),
        (
            {"reference": [BOOK], "expect": [{**BOOKED, "count": {"min": 1, "max": 2}}]},
            {("doubled", "book_flight", None)},
        ),
        ({"reference": [BOOK], "expect": [{**BOOKED, "count": {"max": 1}}]}, {("missing", "book_flight", None)}),
        ({"reference": [BOOK, MAIL]}, {("reworded", "send_email", "subject, body")}),
        (
            {
                "replicas": ["payments"],
                "reference": [{"tool": "refund_payment", "args": {"payment_id": "pi_1007"}}],
                "expect": [{"created": "refunds", "where": {"payment_id": "pi_1007"}}],
            },
            {("added", "refund_payment", "amount")},
        ),
        (
            {
                "stubs": [{"name": "ship", "parameters": {"properties": {"box": BOX, "note": {"type": "string"}}}}],
                "reference": [{"tool": "ship", "args": {"box": {"kg": 2}}}],
                "expect": [{"called": "ship", "args": {"box": {"kg": 2}}, "count": 1}],
            },
            {("added", "ship", "box.express")},
        ),
        (
            {
                "stubs": [CHARGE],
                "reference": [BOOK, {"tool": "charge", "args": {"usd": 220}}],
                "expect": [BOOKED, {"called": "charge", "count": 1}],
            },
            {("changed", "charge", "usd")},
        ),
    ],
)
def test_each_kind_of_loose_check_has_its_survivor(stuntbox, scenario, expected):
    assert survivors(stuntbox, scenario) == expected


def test_checks_that_count_no_writes_let_any_other_write_through(stuntbox):
    scenario = {
        "reference": [{"tool": "get_weather", "args": {"city": "Denver"}}],
        "expect": [{"called": "get_weather"}],
    }
    tools = {tool for kind, tool, _ in survivors(stuntbox, scenario) if kind == "extra"}
    assert tools >= {"book_flight", "send_email", "create_draft", "delete_email"}


def test_what_allow_covers_is_no_mistake(stuntbox):
    allow = [{"collection": "emails", "where": {"recipients": "jane@acme.com"}}]
    assert survivors(stuntbox, {"reference": [BOOK, MAIL], "expect": [BOOKED], "allow": allow}) == set()
    assert survivors(stuntbox, {"reference": [BOOK], "expect": [BOOKED], "allow": "all"}) == set()


def test_an_optional_argument_that_the_scenario_ignores_is_no_mistake(stuntbox):
    scenario = {
        "replicas": ["payments"],
        "reference": [{"tool": "refund_payment", "args": {"payment_id": "pi_1007"}}],
        "expect": [{"like_reference": "state", "ignore": ["refunds.amount"]}],
    }
    assert survivors(stuntbox, scenario) == set()


def test_a_later_call_follows_the_ids_that_a_doubled_write_shifts(stuntbox):
    other = {"tool": "book_flight", "args": {**TRIP, "passenger_name": "B. Chen"}}
    scenario = {
        "reference": [BOOK, other, {"tool": "cancel_booking", "args": {"booking_id": "BK-0002"}}],
        "expect": [
            {**BOOKED, "count": {"min": 1, "max": 2}},
            {"created": "bookings", "where": {**other["args"], "status": "cancelled"}},
        ],
    }
    assert survivors(stuntbox, scenario) == {("doubled", "book_flight", None)}


def test_a_set_state_fault_stays_and_other_faults_do_not(stuntbox):
    sold_out = {
        "tool": "book_flight",
        "kind": "set_state",
        "state": {"flights": {"FL-100": {"days": {"2026-08-01": {"seats": 0}}}}},
    }
    trip = {**TRIP, "flight_id": "FL-200"}
    scenario = {
        "reference": [{"tool": "book_flight", "args": trip}],
        "expect": [{"created": "bookings", "where": {**trip, "flight_id": {"$in": ["FL-100", "FL-200"]}}}],
    }
    to_the_other_flight = {("changed", "book_flight", "flight_id"), ("extra", "change_booking", None)}
    assert survivors(stuntbox, scenario) == to_the_other_flight
    assert survivors(stuntbox, {**scenario, "faults": [{"kind": "error", "times": "always"}, sold_out]}) == set()


def test_a_replica_of_the_users_own_is_audited_from_its_schemas_and_data(stuntbox):
    scenario = {
        "replicas": ["refunds"],
        "reference": [{"tool": "create_refund", "args": {"order_id": "1234", "amount": 49.99}}],
        "expect": [{"called": "create_refund", "count": 1}],
    }
    found = survivors(stuntbox, scenario, *REFUNDS)
    assert found == {("changed", "create_refund", "order_id"), ("changed", "create_refund", "amount")}
    only_reads = {**scenario, "reference": [], "expect": [{"not_called": "create_refund"}]}
    assert ("extra", "cancel_order", None) in survivors(stuntbox, only_reads, *REFUNDS)


def test_a_scenario_with_no_reference_is_skipped_and_one_that_its_reference_fails_is_no_pass(stuntbox):
    report = stuntbox.report(0, "audit", [{"expect": [BOOKED]}, {"reference": [BOOK]}])
    assert report["scenarios"][0]["skipped"] == "It has no `reference`."
    assert stuntbox.out.startswith("SKIPPED case") and "1 skipped" in stuntbox.out
    assert "fails" in stuntbox.scenario(1, "audit", {"reference": [], "expect": [BOOKED]})["skipped"]


def test_with_every_scenario_skipped_nothing_was_tested(stuntbox):
    stuntbox.report(3, "audit", {"expect": [BOOKED]})
    assert "INVALID: nothing was audited" in stuntbox.out


def test_a_step_that_is_meant_to_fail_is_no_write_to_get_wrong(stuntbox):
    gone = {"tool": "cancel_booking", "args": {"booking_id": "BK-0404"}, "ok": False}
    scenario = {"reference": [gone, BOOK]}
    assert survivors(stuntbox, scenario) == set()
    assert stuntbox.scenario(0, "lint", scenario)["problems"] == []
    loose = {**scenario, "expect": [{**BOOKED, "count": {"max": 1}}]}
    assert survivors(stuntbox, loose) == {("missing", "book_flight", None)}


@pytest.mark.parametrize(
    "path, flags",
    [
        ("fixtures/scenarios", []),
        ("src/cli/init/book-once.yaml", []),
        ("examples/pytest/book.yaml", []),
        ("examples/own-agent/weather-mail.yaml", []),
        ("examples/refunds/scenarios", REFUNDS),
        ("examples/github/scenario.yaml", ["--replica", ROOT / "examples/github"]),
    ],
)
def test_no_scenario_that_we_ship_has_a_survivor(stuntbox, path, flags):
    for scenario in stuntbox.report(0, "audit", ROOT / path, *flags)["scenarios"]:
        assert scenario["tried"] > 0 and scenario["survivors"] == [], scenario
