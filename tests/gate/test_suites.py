"""Many scenarios as one suite: `vary`, tags, a rate for the whole, scores, labels, and keeping every run."""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BOOKS_AND_SENDS_NOTHING, BOOKS_ONCE, MAY_IDLE, SEND, WRITES_NOTHING, python, shell

# An agent that answers "yes" passes four of the five.
FOUR_OF_FIVE = {"vary": {"word": ["y", "e", "s", "ye", "no"]}, "expect": [{"answer": {"$contains": "${word}"}}]}


def names(report):
    return [scenario["name"] for scenario in report["scenarios"]]


def test_vary_fills_in_every_combination_and_keeps_types(stuntbox):
    scenario = {
        "name": "trip",
        "vary": {"trip": [{"to": "JFK"}, {"to": "DEN"}], "n": [0, 7]},
        "prompt": "${n}",
        "expect": [{"budget": {"calls": "${n}"}}, {"answer": {"$regex": "^${n}$"}, "name": "to ${trip.to} \\${n}"}],
    }
    report = stuntbox.report(0, "run", scenario, "--keep", "kept", "--keep-all", *shell("echo $STUNTBOX_PROMPT"))
    assert names(report) == [f"trip [trip.to={to}, n={n}]" for to in ("JFK", "DEN") for n in (0, 7)]
    last = json.loads(Path(report["scenarios"][3]["runs"][0]["bundle"]).read_text())["scenario"]
    assert (last["expect"][0]["budget"], last["expect"][1]["name"]) == ({"calls": 7}, "to DEN ${n}")
    stuntbox(0, "run", {"prompt": "${n}", "expect": [{"answer": "${n}"}]}, *shell("echo $STUNTBOX_PROMPT"))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"vary": {name: list(range(1000)) for name in "abcdefgh"}}, "more than the limit of 10000"),
        ({"vary": {"a": list(range(9000))}, "prompt": "x" * 10_000}, "more than the limit of 64 MiB"),
        ({"vary": {"city": []}}, "vary.city"),
        ({"vary": {"city": ["Denver"]}, "prompt": "${cty}"}, 'did you mean "city"'),
    ],
)
def test_a_wrong_or_huge_vary_is_refused(stuntbox, keys, said):
    assert said in stuntbox.refuses("run", {**MAY_IDLE, **keys}, *shell(":"))


def test_tags_and_patterns_choose_and_to_choose_none_is_an_error(stuntbox):
    tags = {"book one": ["smoke"], "book two": ["slow"], "mail": ["smoke", "mail"]}
    suite = [{**MAY_IDLE, "name": name, "tags": tags} for name, tags in tags.items()]
    for choice, chosen in [
        (["--tag", "smoke"], ["book one", "mail"]),
        (["--tag", "slow", "--tag", "mail"], ["book two", "mail"]),
        (["--only", "BOOK", "--tag", "smoke"], ["book one"]),
        (["--only", "*o"], ["book two"]),
    ]:
        assert names(stuntbox.report(0, "run", suite, *choice, *shell(":"))) == chosen
    assert 'did you mean "smoke"' in stuntbox.refuses("run", suite, "--tag", "smoek", *shell(":"))
    stuntbox(0, "run", suite, "--json", "all.json", *shell(":"))
    assert names(stuntbox.report(0, "merge", "all.json", "--tag", "slow")) == ["book two"]
    assert "no name matches" in stuntbox.refuses("merge", "all.json", "--only", "rebook")


def test_a_rate_gates_on_all_trials_in_place_of_each_requirement(stuntbox):
    yes = shell("echo yes")
    report = stuntbox.report(0, "run", FOUR_OF_FIVE, "--require-rate", 0.8, "--junit", "r.xml", *yes)
    assert (report["pass_rate"], [one["passed"] for one in report["scenarios"]]) == (0.8, [True] * 4 + [False])
    assert "PASS: 4/5 trials of 5 scenarios passed, 4 required (80%)" in stuntbox.out
    assert ElementTree.parse("r.xml").getroot().get("failures") == "0"
    stuntbox(0, "merge", "report.json")
    stuntbox(1, "merge", "report.json", "--require", "all")
    stuntbox(1, "merge", "report.json", "--require-rate", 0.81, "--junit", "r.xml")
    assert ElementTree.parse("r.xml").getroot().get("failures") == "1"
    for wrong in (80, -0.1, "nan"):
        assert "from 0 to 1" in stuntbox.refuses("run", FOUR_OF_FIVE, "--require-rate", wrong, *yes)


def test_no_rate_excuses_a_critical_check_or_a_run_that_tested_nothing(stuntbox):
    rest = ["--trials", 4, "--require-rate"]
    stuntbox(1, "run", BOOKS_AND_SENDS_NOTHING, *rest, 0, *python(f"book(); trial == 2 and {SEND}"))
    stuntbox(3, "run", BOOKS_ONCE, *rest, 0.8, *python("book(); exit(75 if trial else 0)"))
    stuntbox(3, "run", BOOKS_ONCE, *rest, 0, *shell("exit 75"))


def test_reports_have_each_score_and_the_mean_of_the_valid_ones(stuntbox):
    scenario = {"expect": [*BOOKS_ONCE["expect"], {"answer": "done", "weight": 3}]}
    agent = python("book(); trial == 0 and print('done'); exit(75 if trial == 2 else 0)")
    result = stuntbox.scenario(1, "run", scenario, "--trials", 3, *agent)
    assert ([run["score"] for run in result["runs"]], result["score"]) == ([1, 0.25, None], 0.625)
    assert "mean score 0.62" in stuntbox.out


def test_a_label_is_text_in_every_report_and_survives_a_merge(stuntbox):
    files = {"--junit": "r.xml", "--summary": "r.md", "--html": "r.html"}
    options = ["--label", "v2 <b>\x1b", *(word for pair in files.items() for word in pair)]
    for command in ("sweep", "run"):
        agent = python("say(book(idempotency_key='k') or book(idempotency_key='k'))")
        assert stuntbox.report(0, command, BOOKS_ONCE, *options, *agent)["label"] == "v2 <b>\x1b"
        assert "PASS: v2 <b>" in stuntbox.out and "\x1b" not in stuntbox.out
        assert all("v2 &lt;b" in Path(file).read_text() for file in files.values())
    assert json.loads(stuntbox(0, "merge", "report.json", "--json", "-"))["label"] == "v2 <b>\x1b"
    assert json.loads(stuntbox(0, "merge", "report.json", "--label", "v3", "--json", "-"))["label"] == "v3"


def test_every_run_can_be_kept_and_they_replay_in_the_order_of_their_trials(stuntbox):
    assert "needs a folder" in stuntbox.refuses("run", MAY_IDLE, "--keep-all", *shell(":"))
    stuntbox(0, "run", MAY_IDLE, "--trials", 11, "--keep", "kept", "--keep-all", *shell(":"))
    files = [bundle["file"] for bundle in stuntbox.report(0, "replay", "kept")["bundles"]]
    assert files == [f"kept/case-{trial}.json" for trial in range(11)]


def test_a_labelled_bundle_with_no_checks_is_no_pass_and_stops_no_replay(stuntbox):
    Path("a.json").write_text(json.dumps({"steps": [], "label": {"verdict": "pass"}}))
    Path("b.json").write_text(json.dumps({"steps": [], "label": {"verdict": "pass"}, **WRITES_NOTHING}))
    report = stuntbox.report(3, "replay", "a.json", "b.json")
    assert [bundle["verdict"] for bundle in report["bundles"]] == ["invalid", "pass"]
    assert "agree on 1 of 1 run" in stuntbox.out
    assert "nothing to check" in stuntbox.refuses("replay", "a.json")


def test_init_writes_a_test_that_passes_and_can_fail_and_overwrites_nothing(stuntbox):
    def test():
        return subprocess.run(["sh", "new/test_book_once.sh"], capture_output=True, text=True, env=os.environ)

    stuntbox(0, "init", "new")
    stuntbox(0, "lint", "new/scenarios")
    assert test().returncode == 0
    agent = Path("new/sample_agent.sh")
    agent.write_text(careless := agent.read_text().replace('"idempotency_key": "trip-1",', ""))
    assert (failed := test()).returncode == 1 and "duplicate" in failed.stdout
    assert "already exists" in stuntbox.refuses("init", "new") and agent.read_text() == careless
