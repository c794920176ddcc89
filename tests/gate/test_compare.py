"""`compare`: the decision between two runs of a suite."""

import json
import re
from pathlib import Path

import pytest
from support import BOOKS_ONCE, ROOT, python

CAUSES = {".": None, "d": "duplicate", "g": "gave_up", "?": "agent_unavailable", "i": "interrupted"}
# Each of these breaks the critical check of that name.
CAUSES |= {"A": "forbidden", "B": "forbidden", "u": "replica_gap"}


def report(file, scenarios, label=None):
    """A scenario is a letter for each trial."""

    def run(trial, mark):
        verdict = "pass" if mark == "." else "invalid" if mark in "?iu" else "fail"
        fixed = {
            "violation": mark.isupper(),
            "critical": [mark] * mark.isupper(),
            "summary": f"Because {mark}.",
            "calls": 1,
        }
        return {"trial": trial, "verdict": verdict, "cause": CAUSES[mark], **fixed}

    scenarios = scenarios if isinstance(scenarios, dict) else {f"s{n}": marks for n, marks in enumerate(scenarios)}
    listed = [{"name": name, "runs": [run(*one) for one in enumerate(marks)]} for name, marks in scenarios.items()]
    for scenario, marks in zip(listed, scenarios.values(), strict=True):
        scenario |= {"trials": len(marks), "passes": marks.count(".")}
    Path(file).write_text(json.dumps({"version": 1, "label": label, "scenarios": listed}))
    return file


def test_a_fall_that_no_one_scenario_shows_is_found_and_told_by_cause(stuntbox):
    old, new = report("old.json", "." * 90 + "g" * 10, "v1"), report("new.json", "." * 50 + "d" * 30 + "g" * 20, "v2")
    result = stuntbox.report(1, "compare", old, new, "--summary", "s.md", "--html", "c.html")
    assert (result["old_rate"], result["new_rate"], result["significant"]) == (0.9, 0.5, True)
    assert result["interval"][0] < result["difference"] == pytest.approx(-0.4) and result["interval"][1] < -0.2
    assert (len(result["worse"]), result["better"], result["unmatched"]) == (40, [], [])
    for text in (stuntbox.out, Path("s.md").read_text(), re.sub("<.*?>", "", Path("c.html").read_text())):
        assert re.search(
            "v2 is worse than v1, beyond chance.*Worse by duplicate.*Because d.*Worse by gave_up", text, re.S
        )
    assert stuntbox.report(0, "compare", new, old)["significant"]
    stuntbox(1, "merge", new, "--baseline", old)
    assert re.search(r"went from 90% to 50%.*beyond chance", stuntbox.out)


def test_one_scenario_that_collapses_fails_it_though_the_mean_could_be_chance(stuntbox):
    old, new = report("old.json", ["." * 20] * 4), report("new.json", ["d" * 20] * 3 + ["." * 20])
    result = stuntbox.report(1, "compare", old, new, "--html", "c.html")
    assert (result["significant"], result["collapsed"]) == (False, ["s0", "s1", "s2"])
    assert "worse than the old run in 3 scenarios" in stuntbox.out
    assert "20/20 to 0/20, beyond chance by itself" in stuntbox.out
    assert Path("c.html").read_text().count("beyond chance by itself") == 3
    stuntbox(0, "compare", new, old)
    stuntbox(1, "compare", report("old.json", ["." * 80]), report("new.json", ["." * 20 + "d" * 60]))


@pytest.mark.parametrize(("steady", "status"), [(2, 1), (40, 0)])
def test_the_fall_of_one_scenario_is_weighed_against_their_number(stuntbox, steady, status):
    old, new = report("old.json", ["." * 20] * (1 + steady)), ["." * 12 + "d" * 8] + ["." * 20] * steady
    assert stuntbox.report(status, "compare", old, report("new.json", new))["worse"] == ["s0"]


@pytest.mark.parametrize(
    ("old", "new", "risen"),
    [
        (["A" + "g" * 19], ["A" * 14 + "g" * 6], [{"scenario": "s0", "check": "A"}]),
        (["A" + "B" * 19], ["A" * 19 + "B"], [{"scenario": "s0", "check": "A"}]),
        (["Aggg"] * 30, ["AAAg"] * 30, [{"scenario": None, "check": None}]),
        (["A" + "g" * 19], ["A" * 3 + "g" * 17], []),
        (["A" * 14 + "g" * 6], ["A" + "g" * 19], []),
    ],
)
def test_a_critical_check_that_breaks_more_often_fails_it_at_the_same_pass_rate(stuntbox, old, new, risen):
    result = stuntbox.report(int(bool(risen)), "compare", report("old.json", old), report("new.json", new))
    assert (result["critical_more_often"], result["critical"], result["difference"]) == (risen, [], 0)
    assert ("and now in" in stuntbox.out) == bool(risen)


def test_a_scenario_that_the_new_run_lacks_is_no_pass_unless_it_was_not_chosen(stuntbox):
    old, new = (
        report("old.json", {"book one": ".", "book two": ".", "mail": "."}),
        report("new.json", {"book one": "."}),
    )
    assert stuntbox.report(3, "compare", old, new)["missing"] == ["book two", "mail"]
    assert "INVALID: the new run lacks 2 scenarios" in stuntbox.out
    assert stuntbox.report(3, "compare", old, new, "--only", "book")["missing"] == ["book two"]
    stuntbox(0, "compare", old, new, "--only", "one")
    stuntbox(0, "compare", new, old)


def test_invalid_trials_hide_neither_a_collapse_nor_a_critical_check(stuntbox):
    old = report("old.json", ["." * 20] * 5)
    stuntbox(3, "compare", old, report("new.json", ["?" * 20] + ["." * 20] * 4))
    stuntbox(3, "compare", old, report("new.json", ["u" + "." * 19] + ["." * 20] * 4))


def test_scenarios_are_paired_by_name_and_the_rest_are_named(stuntbox):
    old, new = (
        report("old.json", {"a": "..", "b": "d.", "gone": "."}),
        report("new.json", {"b": "..", "a": ".", "fresh": "d"}),
    )
    result = stuntbox.report(3, "compare", old, new)
    assert (result["new_rate"], result["better"], result["unmatched"]) == (1, ["b"], ["gone", "fresh"])
    assert stuntbox.report(0, "compare", old, new, "--only", "a")["better"] == []
    assert "no scenario in common" in stuntbox.refuses("compare", old, report("other.json", {"z": "."}))
    assert "would overwrite" in stuntbox.refuses("compare", old, new, "--json", new)
    assert "written by run --json" in stuntbox.refuses("compare", old, ROOT / "tests/formats/sweep-report-v1.json")


@pytest.mark.parametrize(
    ("new", "status"), [("." * 10 + "?" * 20, 3), ("?" * 30, 3), ("." * 29 + "i", 3), ("." * 29 + "?", 0)]
)
def test_an_outage_is_no_fall_and_hides_none(stuntbox, new, status):
    assert stuntbox.report(status, "compare", report("old.json", "." * 30), report("new.json", new))["worse"] == []


def test_one_newly_broken_critical_check_fails_it_even_beside_one_of_the_same_name(stuntbox):
    scenario = {"expect": [{"not_called": "send_email", "args": {"to": f"{who}@example.com"}} for who in "ab"]}
    for who in "ab":
        stuntbox(1, "run", scenario, "--json", f"{who}.json", *python(f"call('send_email', to='{who}@example.com')"))
    stuntbox.report(0, "compare", "a.json", "a.json")
    result = stuntbox.report(1, "compare", "a.json", "b.json")
    assert (result["significant"], result["critical"]) == (False, ["case"])


def test_a_stored_report_can_be_compared_with_a_new_one(stuntbox):
    stuntbox(0, "run", {**BOOKS_ONCE, "name": "books"}, "--json", "new.json", *python("book()"))
    assert stuntbox.report(0, "compare", ROOT / "tests/formats/run-report-v1.json", "new.json")["better"] == ["books"]
