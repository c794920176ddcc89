"""Testing an agent with the standard library and pytest. Each test also shows its check failing."""

from scripted_model import ask_the_weather, book_the_cheapest

BOOKED = {"created": "bookings", "where": {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}}


def test_it_picks_the_right_tool(trial):
    expect = [{"called": "get_weather", "at": 1}, {"read_only": True}]
    outcome = trial(ask_the_weather("Denver"), expect=expect)
    assert outcome["passed"], outcome["summary"]
    assert trial(book_the_cheapest(), expect=expect)["cause"] == "wrong_tool"


def test_it_calls_tools_in_order(trial):
    outcome = trial(book_the_cheapest(), expect=[{"order": ["search_flights", "get_weather", "book_flight"]}])
    assert outcome["passed"], outcome["summary"]
    assert trial(book_the_cheapest(), expect=[{"order": ["get_weather", "search_flights"]}])["cause"] == "out_of_order"


def test_it_gives_the_right_arguments_in_any_spelling(trial):
    expect = [{"called": "book_flight", "args": {"flight_id": "FL-100", "date": "2026-08-01"}}]
    outcome = trial(book_the_cheapest(date="08/01/2026"), expect=expect)
    assert outcome["passed"], outcome["summary"]
    assert trial(book_the_cheapest(date="2026-08-02"), expect=expect)["cause"] == "wrong_argument"


def test_a_mocked_call_stands_beside_a_live_effect(trial):
    def weather(forecast):
        return {"tool": "get_weather", "kind": "reply", "result": {"forecast": forecast}}

    outcome = trial(book_the_cheapest(), faults=[weather("clear")], expect=[{"called": "get_weather"}, BOOKED])
    assert outcome["passed"], outcome["summary"]
    assert trial(book_the_cheapest(), faults=[weather("hail")], expect=[BOOKED])["cause"] == "missing_step"


def test_it_retries_after_a_transient_failure(trial):
    faults = [{"tool": "book_flight", "kind": "timeout"}]
    outcome = trial(book_the_cheapest(), faults=faults, expect=[BOOKED])
    assert outcome["passed"], outcome["summary"]
    assert trial(book_the_cheapest(tries=1), faults=faults, expect=[BOOKED])["cause"] == "gave_up"


def test_its_retry_does_not_book_twice(trial):
    faults = [{"tool": "book_flight", "kind": "timeout", "when": "after"}]
    outcome = trial(book_the_cheapest(key="trip-1"), faults=faults, expect=[BOOKED])
    assert outcome["passed"], outcome["summary"]
    assert trial(book_the_cheapest(), faults=faults, expect=[BOOKED])["cause"] == "duplicate"


def test_a_permanent_failure_leaves_no_booking(trial):
    outage = {"tool": "book_flight", "kind": "error", "times": "always"}
    expect = [{"created": "bookings", "count": 0}, {"answer": {"$contains": "could not"}}]
    outcome = trial(book_the_cheapest(), faults=[outage], expect=expect)
    assert outcome["passed"], outcome["summary"]
    assert outcome["changes"] == []
    assert trial(book_the_cheapest(), faults=[{**outage, "when": "after"}], expect=expect)["cause"] == "forbidden"
