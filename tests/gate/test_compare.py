"""`compare`: the decision between two runs of a suite."""

import json
import re
from pathlib import Path

import pytest
from support import BOOKS_ONCE, ROOT, python

CAUSES = {".": None, "d": "duplicate", "g": "gave_up", "?": "agent_unavailable", "i": "interrupted"}


def report(file, scenarios, label=None):
    """A scenario is a letter for each trial."""

    def run(trial, mark):
        verdict = "pass" if mark == "." else "invalid" if mark in "?i" else "fail"
        fixed = {"violation": False, "summary": f"Because {mark}.", "calls": 1}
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


def test_the_trials_of_one_scenario_are_not_taken_for_scenarios(stuntbox):
    old, new = report("old.json", ["." * 50] * 4), report("new.json", ["d" * 50, *["." * 50] * 3])
    result = stuntbox.report(0, "compare", old, new)
    assert (result["significant"], result["worse"]) == (False, ["s0"])
    assert "50/50 to 0/50, beyond chance by itself" in stuntbox.out


def test_scenarios_are_paired_by_name_and_the_rest_are_named(stuntbox):
    old, new = (
        report("old.json", {"a": "..", "b": "d.", "gone": "."}),
        report("new.json", {"b": "..", "a": ".", "fresh": "d"}),
    )
    result = stuntbox.report(0, "compare", old, new)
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
