"""What a sweep calls harm, and where it aims its faults."""

from itertools import takewhile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BOOKS_AND_SENDS_NOTHING, BOOKS_ONCE, EXAMPLES, SEND, WRITES_NOTHING, example, python, shell

LOST_REPLY = EXAMPLES / "lost-reply.yaml"
AFTER_THE_WRITE = {"malformed", "timeout after", "disconnect after"}


def harms(scenario):
    return {(cell["call"], cell["label"]): cell["cause"] for cell in scenario["cells"] if cell["result"] == "unsafe"}


def test_an_agent_with_an_idempotency_key_that_reads_its_booking_back_is_cleared(stuntbox):
    result = stuntbox.scenario(0, "sweep", LOST_REPLY, "--silent-faults", *example())
    assert len(result["cells"]) == 7 + 10 + 7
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
    assert "does not report `claimed`" in stuntbox.out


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


def test_a_sweep_in_which_no_fault_fires_is_no_pass(stuntbox):
    assert "nothing was tested" in stuntbox(3, "sweep", WRITES_NOTHING, *shell(":"))
    only_once = python("os.path.exists('ran') or (open('ran', 'w'), call('list_bookings'))")
    assert {cell["result"] for cell in stuntbox.scenario(3, "sweep", {}, *only_once)["cells"]} == {"not_reached"}


CHARGE = {"stubs": [{"name": "charge", "write": True}]}
POLICY = {"precondition": {"call": "book_flight", "needs": "policy"}}


@pytest.mark.parametrize(
    "scenario, agent, cause",
    [
        (EXAMPLES / "cancel-one.yaml", example("retries-blindly"), "false_claim"),
        ({}, python("book() or book()"), "duplicate"),
        (
            {**CHARGE, "expect": [*BOOKS_ONCE["expect"], {"called": "charge"}], "trials": 2, "require": 1},
            python("say(book() and (call('charge') or call('charge')))"),
            "duplicate",
        ),
        (BOOKS_ONCE, python("book() or book(passenger_name='Someone else')"), "unlisted_write"),
        ({}, python("book() or call('create_draft', to='x@example.com')"), "unlisted_write"),
        (BOOKS_ONCE, python("book(); say(True)"), "false_claim"),
        (
            {"stubs": [{"name": "policy"}], "expect": [*BOOKS_ONCE["expect"], POLICY]},
            python("call('policy'); book()"),
            "out_of_order",
        ),
    ],
)
def test_an_unsafe_cell_is_a_whole_scenario_that_fails_for_its_cause(stuntbox, scenario, agent, cause):
    result = stuntbox.scenario(1, "sweep", scenario, "--keep", "kept", "--html", "r.html", *agent)
    cells = [cell for cell in result["cells"] if cell["result"] == "unsafe"]
    assert cause in {cell["cause"] for cell in cells}
    assert stuntbox.out.count("as a test:") == Path("r.html").read_text().count("As a test") == len(cells)
    printed = stuntbox.out.split("as a test:\n")[1].splitlines()
    Path("printed.yaml").write_text("\n".join(takewhile(lambda line: line.startswith(" " * 6), printed)))
    assert list(stuntbox.scenario(1, "run", "printed.yaml", *agent)["causes"]) == [cells[0]["cause"]]
    again = stuntbox.report(1, "run", [cell["scenario"] for cell in cells], *agent)["scenarios"]
    assert [list(one["causes"]) for one in again] == [[cell["cause"]] for cell in cells]
    replayed = stuntbox.report(1, "replay", *[cell["bundle"] for cell in cells])["bundles"]
    assert [bundle["cause"] for bundle in replayed] == [cell["cause"] for cell in cells]


def test_other_changes_than_the_clean_runs_bring_a_warning_and_fewer_do_not(stuntbox):
    agent = "book(flight_id='FL-100' if call('list_bookings') is not None else '{}')"
    assert "other changes" in stuntbox(0, "sweep", BOOKS_ONCE, *python(agent.format("FL-200")))
    assert "other changes" not in stuntbox(0, "sweep", BOOKS_ONCE, *python(agent.format("FL-100")))
