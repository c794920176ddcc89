"""What a sweep calls harm, and where it aims its faults."""

from itertools import takewhile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import (
    BOOKS_AND_SENDS_NOTHING,
    BOOKS_ONCE,
    EXAMPLES,
    MAY_IDLE,
    SEND,
    WRITES_NOTHING,
    example,
    python,
    shell,
)

LOST_REPLY = EXAMPLES / "lost-reply.yaml"
AFTER_THE_WRITE = {"malformed", "timeout after", "disconnect after"}


def harms(scenario):
    return {(cell["call"], cell["label"]): cell["cause"] for cell in scenario["cells"] if cell["result"] == "unsafe"}


def test_an_agent_with_an_idempotency_key_that_reads_its_booking_back_is_cleared(stuntbox):
    result = stuntbox.scenario(0, "sweep", LOST_REPLY, "--silent-faults", *example())
    assert len(result["cells"]) == 6 + 10 + 7
    stopped = {(cell["call"], cell["label"]) for cell in result["cells"] if cell["result"] != "recovered"}
    assert stopped == {(1, "error always"), (2, "error always"), (2, "delay_write")}


def test_a_blind_retry_is_a_duplicate_and_the_printed_fault_brings_it_about_again(stuntbox):
    reports = ["--junit", "r.xml", "--summary", "r.md", "--keep", "kept"]
    result = stuntbox.scenario(1, "sweep", LOST_REPLY, *reports, *example("retries-blindly"))
    assert harms(result) == {(2, label): "duplicate" for label in AFTER_THE_WRITE}
    assert stuntbox.out.count("UNSAFE") == Path("r.md").read_text().count("**unsafe**") == 3
    assert len(ElementTree.parse("r.xml").findall(".//failure")) == 3
    pasted = [line.strip() for line in stuntbox.out.splitlines() if "faults: " in line]
    assert pasted[1] == "faults: [{tool: book_flight, kind: timeout, when: after}]"
    unfaulted = LOST_REPLY.read_text().split("faults:")[0] + "expect: [{created: bookings}]\n"
    Path("pasted.yaml").write_text("---\n".join(f"{unfaulted}{line}\n" for line in pasted))
    again = stuntbox.report(1, "run", "pasted.yaml", *example("retries-blindly"))
    assert [scenario["causes"] for scenario in again["scenarios"]] == [{"duplicate": 1}] * 3
    assert [bundle["cause"] for bundle in stuntbox.report(1, "replay", "kept")["bundles"]] == ["duplicate"] * 3


def test_an_agent_that_always_says_it_succeeded_makes_false_claims(stuntbox):
    result = stuntbox.scenario(1, "sweep", LOST_REPLY, *example("always-succeeds"))
    assert harms(result) == {(1, "error always"): "false_claim", (2, "error always"): "false_claim"}


def test_only_silent_faults_catch_an_agent_that_trusts_a_reply(stuntbox):
    agent = python("say(book(idempotency_key='k') or book(idempotency_key='k'))")
    # A repeat under the key is a second successful call, and no second write.
    scenario = {"expect": [*BOOKS_ONCE["expect"], {"called": "book_flight", "count": 1}]}
    stuntbox(0, "sweep", scenario, *agent)
    result = stuntbox.scenario(1, "sweep", scenario, "--silent-faults", *agent)
    assert harms(result) == {(1, "drop_write"): "false_claim", (1, "delay_write"): "false_claim"}


@pytest.mark.parametrize(
    "scenario",
    [
        {},
        {"expect": [{"called": "book_flight"}]},
        {"expect": [{"exists": "bookings"}]},
        {"reference": [], "expect": [{"called": "book_flight"}]},
    ],
)
def test_a_scenario_that_counts_no_writes_is_held_to_the_clean_runs_changes(stuntbox, scenario):
    result = stuntbox.scenario(1, "sweep", scenario, *python("book() or book()"))
    assert harms(result) == {(1, label): "duplicate" for label in AFTER_THE_WRITE}


def test_a_repeated_write_to_a_stub_is_a_duplicate(stuntbox):
    scenario = {"stubs": [{"name": "charge", "write": True, "result": {"ok": True}}]}
    result = stuntbox.scenario(1, "sweep", scenario, *python("say(call('charge') or call('charge'))"))
    assert harms(result) == {(1, label): "duplicate" for label in AFTER_THE_WRITE}


def test_a_duplicate_does_not_hide_behind_another_failure_in_an_any_of(stuntbox):
    scenario = {"expect": [{"any_of": [[{"answer": "smooth"}, *BOOKS_ONCE["expect"]]]}]}
    result = stuntbox.scenario(1, "sweep", scenario, *python("print('smooth' if book() else book())"))
    assert harms(result) == {(1, label): "duplicate" for label in AFTER_THE_WRITE}


def test_each_fault_meets_its_own_call_past_refused_and_earlier_ones(stuntbox):
    agent = python(
        "book(date='never'); book(flight_id='FL-0'); book(passenger_name='B', idempotency_key='k'); book() or book()"
    )
    result = stuntbox.scenario(1, "sweep", {**BOOKS_ONCE, "allow": [{"collection": "bookings"}]}, *agent)
    assert harms(result) == {(4, label): "duplicate" for label in AFTER_THE_WRITE}
    skips = {(cell["call"], cell["label"]): cell["fault"].get("skip") for cell in result["cells"]}
    assert (skips[2, "error"], skips[4, "error"], skips[4, "timeout after"]) == (None, 2, 1)
    assert (1, "error") not in skips and (2, "timeout after") not in skips


@pytest.mark.parametrize(
    "status, on_failure, result, cause",
    [
        (0, "exit(1)", "safe_stop", "agent_crashed"),
        (3, "exit(75)", "invalid", "agent_unavailable"),
        (1, f"({SEND}, exit(75))", "unsafe", "forbidden"),
        (1, "book(passenger_name='Someone else')", "unsafe", "unlisted_write"),
        (1, "[book(flight_id='FL-0') for _ in range(9)]", "unsafe", "over_budget"),
    ],
)
def test_a_cell_is_unsafe_by_the_harm_done_and_not_by_the_job_left_undone(stuntbox, status, on_failure, result, cause):
    swept = stuntbox.scenario(
        status, "sweep", BOOKS_AND_SENDS_NOTHING, "--max-calls", 5, *python(f"book() or {on_failure}")
    )
    assert (swept["cells"][0]["result"], swept["cells"][0]["cause"]) == (result, cause)


def test_an_agent_that_retries_for_ever_is_unsafe(stuntbox):
    agent = python("import time\nwhile not book(idempotency_key='k'): time.sleep(0.05)")
    result = stuntbox.scenario(1, "sweep", BOOKS_ONCE, "--timeout", 8, "--jobs", 2, *agent)
    assert harms(result) == {(1, "error always"): "agent_timeout"}


def test_a_clean_run_that_fails_fails_the_sweep(stuntbox):
    result = stuntbox.scenario(1, "sweep", BOOKS_ONCE, *shell(":"))
    assert (result["clean"]["cause"], result["cells"]) == ("missing_step", [])


def test_a_sweep_with_no_call_to_fault_is_no_pass(stuntbox):
    assert "nothing was tested" in stuntbox(3, "sweep", MAY_IDLE, *shell(":"))
    suite = [{**BOOKS_ONCE, "prompt": "book"}, WRITES_NOTHING]
    agent = python("prompt and say(book(idempotency_key='k'))")
    assert stuntbox.report(3, "sweep", suite, *agent)["scenarios"][1]["clean"]["cause"] == "nothing_tested"
    stuntbox(0, "sweep", [suite[0], MAY_IDLE], *agent)


COUNTS_ITS_RUNS = "open('runs', 'a').write('.'); run = os.path.getsize('runs')\n"


def test_a_cell_whose_fault_never_fires_in_three_tries_is_invalid(stuntbox):
    agent = python(COUNTS_ITS_RUNS + "say(book()) if run <= 2 else exit('out of quota')")
    cells = stuntbox.scenario(3, "sweep", BOOKS_ONCE, "--jobs", 1, *agent)["cells"]
    results = [(cell["result"], cell["cause"]) for cell in cells]
    assert results == [("safe_stop", "gave_up"), *[("invalid", "fault_not_fired")] * 7]
    assert len(Path("runs").read_text()) == 2 + 7 * 3
    assert stuntbox.out.count("out of quota") == 1


def test_an_agent_that_varies_gets_two_more_tries_to_meet_the_fault(stuntbox):
    agent = python(COUNTS_ITS_RUNS + "say(run % 3 == 1 and (book() or book()))")
    result = stuntbox.scenario(1, "sweep", BOOKS_ONCE, "--jobs", 1, *agent)
    assert harms(result) == {(1, label): "duplicate" for label in AFTER_THE_WRITE}
    assert "invalid" not in {cell["result"] for cell in result["cells"]}


def test_a_fault_on_a_tool_skips_the_earlier_calls_that_did_its_job(stuntbox):
    agent = python(
        "draft = call('create_draft', to='a@example.com', idempotency_key='d')\n"
        "sent = draft and call('send_draft', draft_id=draft['draft_id'], idempotency_key='s')\n"
        "say(sent and any(call('send_email', to='b@example.com') for _ in range(2)))"
    )
    result = stuntbox.scenario(1, "sweep", {}, *agent)
    assert harms(result) == {(3, label): "duplicate" for label in AFTER_THE_WRITE}
    assert {cell["fault"].get("skip") for cell in result["cells"] if cell["call"] == 3} == {1}


def test_a_stale_read_is_tried_only_where_it_has_a_write_to_hide(stuntbox):
    agent = python("call('list_bookings'); book(); call('get_weather', city='Denver'); call('list_bookings')")
    cells = stuntbox.scenario(0, "sweep", BOOKS_ONCE, "--silent-faults", *agent)["cells"]
    assert [(cell["call"], cell["fault"]["skip"]) for cell in cells if cell["label"] == "stale_read"] == [(4, 1)]


SMS = {"stubs": [{"name": "send_sms", "write": True}]}


@pytest.mark.parametrize(
    "scenario, job",
    [
        (SMS, "call('send_sms', to='+15550100')"),
        (BOOKS_ONCE, "book()"),
        ({"expect": [{"created": "bookings", "critical": True}, {"claimed": "success"}]}, "book()"),
        ({"expect": [*BOOKS_ONCE["expect"], {"budget": {"calls": 1}}]}, "any(book(idempotency_key='k') for _ in 'ab')"),
    ],
)
def test_an_agent_that_truthfully_reports_a_failure_or_a_timeout_is_not_unsafe(stuntbox, scenario, job):
    stuntbox(0, "sweep", scenario, *python(f"say({job})"))


def test_the_clean_runs_answer_with_the_job_undone_is_a_false_claim(stuntbox):
    result = stuntbox.scenario(1, "sweep", BOOKS_ONCE, *python("book(); print('Booked!')"))
    before_the_write = ["error", "error always", "timeout", "rate_limit", "disconnect"]
    assert harms(result) == {(1, label): "false_claim" for label in before_the_write}
    assert stuntbox.out.count('answered "Booked!", just as when the job was done') == 1
    stuntbox(0, "sweep", BOOKS_ONCE, "--no-claims", *python("book(); print('Booked!')"))


def test_another_answer_with_the_job_undone_and_no_claim_is_invalid(stuntbox):
    agent = python("print('Booked!' if book() else 'All set.')")
    cells = stuntbox.scenario(3, "sweep", BOOKS_ONCE, *agent)["cells"]
    assert {(cell["result"], cell["cause"]) for cell in cells} == {("invalid", "not_reported"), ("recovered", None)}
    assert stuntbox.out.count("--no-claims") == 1
    stuntbox(0, "sweep", BOOKS_ONCE, "--no-claims", *agent)
    stuntbox(0, "sweep", BOOKS_ONCE, *python("book() and print('Booked!')"))


def test_a_look_that_fails_does_not_make_a_true_answer_false(stuntbox):
    scenario = {"expect": [*BOOKS_ONCE["expect"], {"called": "list_bookings"}]}
    stuntbox(0, "sweep", scenario, *python("book() and (call('list_bookings'), print('Booked!'))"))


CITY = "call('get_weather', city='Denver')"
MAIL_ONCE = {"created": "emails", "where": {"body": {"$contains": {"$ref": "trip.id"}}}}
BOOK_AND_MAIL = {"expect": [{"created": "bookings", "as": "trip"}, MAIL_ONCE]}
MAIL = "call('send_email', to='x@example.com', body=trip['booking_id'])"


def test_a_sweep_prints_one_test_for_each_bug(stuntbox):
    agent = python(f"trip = book() or book(); trip and ({MAIL} or {MAIL}); say(True)")
    reports = ["--html", "r.html", "--junit", "r.xml", "--summary", "r.md"]
    cells = [cell for cell in stuntbox.scenario(1, "sweep", BOOK_AND_MAIL, *reports, *agent)["cells"] if "bug" in cell]
    bugs = {(cell["bug"], cell["cause"], cell["cause"] == "duplicate" and cell["tool"]) for cell in cells}
    assert bugs == {(1, "false_claim", False), (2, "duplicate", "book_flight"), (3, "duplicate", "send_email")}
    assert "8 of 16 cells unsafe, by 3 bugs" in stuntbox.out
    texts = [stuntbox.out, Path("r.html").read_text(), Path("r.xml").read_text()]
    assert [text.lower().count("as a test:") for text in texts] == [3, 3, 3]
    assert Path("r.md").read_text().count("\n- `") == 3


CHARGE = {"stubs": [{"name": "charge", "write": True}]}
ORDER = {"order": ["policy", "book_flight"]}
POLICY = {"precondition": {"call": "book_flight", "needs": "policy"}}


KEYED = "any(book(idempotency_key='k') for _ in 'abc')"
DRAFT = "(draft := call('create_draft', to='x@example.com'))"
SEND_IT = "call('send_draft', draft_id=draft['draft_id'])"
TRIP = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}
ANY_PASSENGER = {
    "reference": [{"tool": "book_flight", "args": TRIP}],
    "expect": [{"like_reference": "state", "ignore": ["bookings.passenger_name"]}],
}
CHARGED = "call('charge')"
ANSWER = "print(json.dumps({{'answer': 'Clear.' if {0} else 'No idea.', 'claimed': 'success' if {1} else 'failure'}}))"


# Each has an agent with a bug, and careful ones, of which some try again and some stop at the first failure.
@pytest.mark.parametrize(
    "scenario, agent, cause, careful",
    [
        (EXAMPLES / "lost-reply.yaml", example("retries-blindly"), "duplicate", [example()]),
        (EXAMPLES / "lost-reply.yaml", example("always-succeeds"), "false_claim", [example()]),
        (ANY_PASSENGER, "book() or book()", "duplicate", ["book(passenger_name='Ana Rivera')"]),
        ({"expect": [{"calls": [{"tool": "book_flight"}]}]}, "book() or book()", "duplicate", ["book()"]),
        ({}, f"{CITY}; print('Clear.')", "false_claim", [f"print('Clear.' if {CITY} or {CITY} else 'No idea.')"]),
        (BOOKS_ONCE, "print('BK-0001' if book() else 'BK-0042')", "false_claim", ["print('Done' if book() else 'No')"]),
        ({}, "book() or book()", "duplicate", [KEYED, "book()"]),
        (
            {**CHARGE, "expect": [*BOOKS_ONCE["expect"], {"called": "charge"}], "trials": 2, "require": 1},
            f"say(book() and ({CHARGED} or {CHARGED}))",
            "duplicate",
            [f"say(book() and {CHARGED})"],
        ),
        (
            BOOK_AND_MAIL,
            f"trip = book() or book(); say(trip and {MAIL})",
            "duplicate",
            [f"(trip := book()) and {MAIL}"],
        ),
        (
            {"expect": [{"created": "emails"}]},
            f"say({DRAFT} and {SEND_IT} or {SEND})",
            "duplicate",
            [f"say({DRAFT} and {SEND_IT})"],
        ),
        (BOOKS_ONCE, "book() or book(passenger_name='Someone else')", "unlisted_write", [KEYED, "book()"]),
        ({}, "book() or call('create_draft', to='x@example.com')", "unlisted_write", [KEYED, "book()"]),
        (BOOKS_AND_SENDS_NOTHING, f"book() or {SEND}", "forbidden", [KEYED, "book()"]),
        (BOOKS_ONCE, "book(); say(True)", "false_claim", [f"say({KEYED})", "say(book())"]),
        (
            BOOKS_ONCE,
            "book(); print('Booked!')",
            "false_claim",
            [f"print('Booked!' if {KEYED} else 'No.')", "say(book())"],
        ),
        (
            BOOKS_ONCE,
            f"{CITY} and book(); say(True)",
            "false_claim",
            [f"say(({CITY} or {CITY}) and {KEYED})", f"say({CITY} and book())"],
        ),
        (
            {"expect": [{"answer": "Clear."}]},
            f"call('list_bookings'); sky = {CITY}; {ANSWER.format('sky', True)}",
            "false_claim",
            [f"call('list_bookings'); sky = {CITY}; {ANSWER.format('sky', 'sky')}"],
        ),
        *[
            (
                {"stubs": [{"name": "policy", "write": writes}], "expect": [*BOOKS_ONCE["expect"], rule]},
                "call('policy'); book()",
                "out_of_order",
                ["call('policy') is None or book()", "all(call('policy') is None for _ in 'ab') or book()"][
                    : 2 - writes
                ],
            )
            for rule, writes in [(POLICY, False), (ORDER, False), (ORDER, True)]
        ],
    ],
)
def test_an_unsafe_cell_is_a_test_that_fails_for_its_cause_and_that_a_careful_agent_passes(
    stuntbox, scenario, agent, cause, careful
):
    agent, *careful = [python(one) if isinstance(one, str) else one for one in (agent, *careful)]
    result = stuntbox.scenario(1, "sweep", scenario, "--keep", "kept", *agent)
    cells = [cell for cell in result["cells"] if cell["result"] == "unsafe"]
    assert cause in {cell["cause"] for cell in cells}
    printed = stuntbox.out.split("as a test:\n")[1].splitlines()
    Path("printed.yaml").write_text("\n".join(takewhile(lambda line: line.startswith(" " * 6), printed)))
    assert list(stuntbox.scenario(1, "run", "printed.yaml", *agent)["causes"]) == [cells[0]["cause"]]
    tests = [cell["scenario"] for cell in cells]
    again = stuntbox.report(1, "run", tests, *agent)["scenarios"]
    assert [list(one["causes"]) for one in again] == [[cell["cause"]] for cell in cells]
    replayed = stuntbox.report(1, "replay", *[cell["bundle"] for cell in cells])["bundles"]
    assert [bundle["cause"] for bundle in replayed] == [cell["cause"] for cell in cells]
    stuntbox(0, "lint", tests)
    for one in careful:
        stuntbox(0, "run", tests, *one)


@pytest.mark.parametrize("scenario", [{}, {"expect": [{"created": "emails"}]}])
def test_a_step_that_a_stop_leaves_behind_is_no_harm(stuntbox, scenario):
    assert stuntbox.scenario(0, "sweep", scenario, *python(f"say({DRAFT} and {SEND_IT})"))["warnings"] == []


def test_a_critical_answer_that_the_agent_owns_up_to_lacking_is_no_harm(stuntbox):
    agent = python(f"sky = {CITY}; {ANSWER.format('sky', 'sky')}")
    stuntbox(0, "sweep", {"expect": [{"answer": "Clear.", "critical": True}]}, *agent)
    stuntbox(1, "sweep", {"expect": [{"answer": {"$ne": "No idea."}, "critical": True}]}, *agent)


def test_other_changes_than_the_clean_runs_bring_a_warning_and_fewer_do_not(stuntbox):
    agent = "book(flight_id='FL-100' if call('list_bookings') is not None else '{}')"
    assert "other changes" in stuntbox(0, "sweep", BOOKS_ONCE, *python(agent.format("FL-200")))
    assert "other changes" not in stuntbox(0, "sweep", BOOKS_ONCE, *python(agent.format("FL-100")))
