"""JUnit, Markdown, baselines, merged reports, and the stored samples of each format."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BOOKS_ONCE, MAY_IDLE, ROOT, WRITES_NOTHING, example, python, shell

FORMATS = ROOT / "tests/formats"
# The trials that it fails follow from their seeds, and it crashes in one.
FLAKY = {**BOOKS_ONCE, "name": "books", "trials": 6, "require": 2, "faults": [{"kind": "error", "probability": 0.4}]}
MAILS_JANE = {
    "reference": [{"tool": "send_email", "args": {"to": "jane@acme.com", "subject": "Hello", "body": "See you soon."}}],
    "expect": [{"created": "emails", "where": {"to": "jane@acme.com"}}],
}
FLAKY_AGENT = python("say(book(), tokens=10 + trial); exit(trial == 4)")


def test_a_junit_case_fails_just_when_its_scenario_does(stuntbox):
    scenarios = [
        {"name": "tolerated", "expect": [{"answer": "0"}], "require": 1},
        {"name": "failed", "expect": [{"answer": "0"}]},
        {"name": "invalid", "expect": [{"claimed": "success"}]},
    ]
    stuntbox(1, "run", scenarios, "--trials", 2, "--junit", "new/r.xml", *shell("echo $STUNTBOX_TRIAL"))
    root = ElementTree.parse("new/r.xml").getroot()
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    failure = root.find(".//testcase[@name='failed']/failure")
    assert (failure.get("type"), failure.get("message")) == ("wrong_answer", "1/2 passed, 2 required")
    assert root.find(".//testcase[@name='tolerated']/failure") is None


def test_what_an_agent_wrote_stays_text_in_every_report(stuntbox):
    text = "\x1b[2J\x07\x9b\u202e\uffff <img src=x> ]]> ![a](http://a.test) `b` | c\n::error::d ##[error]e"
    scenario = {"name": f"name {text}", "expect": [{"answer": "fine"}]}
    agent = python(f"print({text!r}); print({text!r}, file=sys.stderr); exit(1)")
    stuntbox(1, "run", scenario, "--junit", "r.xml", "--summary", "r.md", *agent)
    markdown, junit = Path("r.md").read_text(), ElementTree.parse("r.xml").find(".//failure").text
    for report in (stuntbox.out, stuntbox.err, markdown, junit):
        assert "img src=x" in report
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\uffff]|^\s*::|##\[", report, re.MULTILINE)
    assert not re.search(r"<|!\[|http://|`b`", markdown)
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in markdown.splitlines() if row.startswith("|")}) == 1


def test_json_can_take_the_place_of_the_text(stuntbox):
    assert json.loads(stuntbox(0, "run", MAY_IDLE, "--json", "-", *shell(":")))["passed"]


def test_a_github_step_summary_is_added_to(stuntbox):
    Path("step.md").write_text("Earlier\n")
    stuntbox(0, "run", MAY_IDLE, "--summary", "step.md", *shell(":"), GITHUB_STEP_SUMMARY="step.md")
    assert Path("step.md").read_text().startswith("Earlier\n## PASS")


def test_a_baseline_shows_how_each_rate_moved_and_may_be_the_file_that_is_written(stuntbox):
    def scenarios(**passing):
        return [{"name": name, "expect": [{"answer": {"$regex": f"^[{trials}]$"}}]} for name, trials in passing.items()]

    rest = ["--trials", 10, "--require", 1, *shell("echo $STUNTBOX_TRIAL")]
    stuntbox.report(0, "run", scenarios(slips="0-9", falls="0-9", gone="0"), *rest)
    now = scenarios(slips="0-8", falls="0-1", fresh="0")
    report = stuntbox.report(0, "run", now, "--baseline", "report.json", "--summary", "s.md", *rest)
    assert report["scenarios"][1]["baseline"] == {"trials": 10, "passes": 10, "change": -0.8, "significant": True}
    for text in (stuntbox.out, Path("s.md").read_text()):
        assert "down 10 points from 10/10 (could be chance)" in text and "Only in the baseline: gone" in text
        assert re.search(r"down 80 points from 10/10( \|)?\n", text) and re.search(r" new( \|)?\n", text)


def test_merged_parts_are_the_report_of_the_whole(stuntbox):
    stuntbox(0, "run", FLAKY, "--json", "whole.json", *FLAKY_AGENT)
    for first, trials in [(0, 1), (1, 2), (3, 3)]:
        part = ["--first-trial", first, "--trials", trials, "--json", f"parts/{9 - first}.json"]
        stuntbox.start("run", FLAKY, *part, *FLAKY_AGENT).communicate()
    stuntbox(0, "merge", "parts", "--trials", 6, "--json", "merged.json")
    assert Path("merged.json").read_text() == Path("whole.json").read_text()
    stuntbox(1, "merge", "parts", "--require", 6)
    assert 'trial 0 of "books" is also in' in stuntbox.refuses("merge", "parts/9.json", "parts/9.json")
    assert "have 4 trials" in stuntbox.refuses("merge", "parts/9.json", "parts/6.json", "--trials", 6)


@pytest.mark.parametrize("gate", [[], ["--require", 2], ["--require-rate", 0.5]])
def test_a_merge_with_a_hole_in_the_trials_does_not_pass(stuntbox, gate):
    for first in (0, 2, 4):
        stuntbox(
            0, "run", BOOKS_ONCE, "--first-trial", first, "--trials", 2, "--json", f"{first}.json", *python("book()")
        )
    stuntbox(0, "merge", "0.json", "2.json", "4.json", *gate, "--json", "whole.json")
    for parts, lost in [(["0.json", "4.json"], 2), (["2.json", "4.json"], 0)]:
        result = stuntbox.scenario(3, "merge", *parts, *gate)
        assert (result["trials"], result["missing"]) == (4, 2)
        assert f'Add the report that has trial {lost} of "case"' in stuntbox.err
    assert "lacks 2 trials" in stuntbox(3, "compare", "whole.json", "report.json")
    assert stuntbox.scenario(3, "merge", "0.json", "--require", 3)["missing"] == 1


def test_a_failure_is_not_hidden_by_a_hole(stuntbox):
    stuntbox(1, "run", BOOKS_ONCE, "--first-trial", 4_000_000_000, "--json", "part.json", *shell(":"))
    stuntbox(1, "merge", "part.json")


def test_a_hundred_thousand_trials_do_not_overflow_the_estimates(stuntbox):
    runs = [
        {"trial": trial, "verdict": "pass", "cause": None, "violation": False, "summary": "", "calls": 0}
        | ({} if trial % 4 else {"verdict": "fail", "cause": "gave_up"})
        for trial in range(100_000)
    ]
    result = stuntbox.scenario(1, "merge", {"version": 1, "scenarios": [{"name": "a", "runs": runs}]})
    assert result["pass_hat_k"]["3"] == pytest.approx(0.42187, abs=1e-5)
    assert (result["pass_at_k"]["100000"], result["pass_hat_k"]["100000"]) == (1, 0)


def outline(value):
    """Each path to a leaf, with its value unless that is a sentence."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {(key, *path) for key, item in items for path in outline(item)}
    return {("text" if isinstance(value, str) and value.endswith(".") else value,)}


@pytest.mark.parametrize(
    "status, command, args",
    [
        (0, "run", [FLAKY, *FLAKY_AGENT]),
        (1, "sweep", [BOOKS_ONCE, *python("say(book() or book())")]),
        (1, "lint", [WRITES_NOTHING]),
        (1, "replay", ["bundle.json"]),
        (0, "compare", [FORMATS / "run-report-v1.json"] * 2),
    ],
)
def test_a_report_still_has_all_that_its_stored_sample_has(stuntbox, status, command, args):
    Path("bundle.json").write_bytes((FORMATS / "bundle-v1-crashed.json").read_bytes())
    report = stuntbox.report(status, command, *args)
    assert outline(json.loads((FORMATS / f"{command}-report-v1.json").read_text())) <= outline(report)


def test_an_audit_still_has_every_key_that_its_stored_sample_has(stuntbox):
    def keys(report):
        return {tuple(key for key in path[:-1] if isinstance(key, str))[:3] for path in outline(report)}

    stored = json.loads((FORMATS / "audit-report-v1.json").read_text())
    assert keys(stored) <= keys(stuntbox.report(1, "audit", [MAILS_JANE, WRITES_NOTHING]))


def test_a_stored_report_still_merges_and_serves_as_a_baseline(stuntbox):
    stored = FORMATS / "run-report-v1.json"
    merged = stuntbox.scenario(0, "merge", stored, "--baseline", stored)
    assert (merged["trials"], merged["baseline"]["change"]) == (6, 0)
    assert "of version 1, not 2" in stuntbox.refuses("merge", {"version": 2, "scenarios": []})


def test_a_stored_bundle_with_a_conversation_still_replays(stuntbox):
    stuntbox(0, "replay", FORMATS / "bundle-v1-conversation.json")


def test_replay_exits_by_the_verdicts_and_says_when_one_has_changed(stuntbox):
    lost_reply = ROOT / "fixtures/scenarios/lost-reply.yaml"
    stuntbox(1, "run", lost_reply, "--keep", "kept", *example("retries-blindly"))
    [path] = Path("kept").iterdir()
    assert "duplicate" in stuntbox(1, "replay", path)
    bundle = json.loads(path.read_text())
    assert "kept with the verdict fail" in stuntbox(
        0, "replay", {**bundle, "expect": [{"created": "bookings", "count": 2}]}
    )
    stuntbox(3, "replay", {**bundle, "expect": [{"budget": {"tokens": 1}}]})
    assert "case.json:1: steps[0]" in stuntbox.refuses("replay", {**bundle, "steps": [{}]})
