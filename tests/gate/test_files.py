"""Scenario files as people save them, `lint`, and the example scenarios."""

import re
from pathlib import Path

import pytest
from support import BOOKS_ONCE, EXAMPLES, WRITES_NOTHING, example, python, shell

TWO_SCENARIOS = """\
name: no
prompt: Zürich
expect: [{created: bookings, where: {date: 2026-08-01}}]
---
- expect: [{answer: no}]
"""
BOOKING = {"tool": "book_flight", "args": {"flight_id": "FL-100", "date": "2026-08-02", "passenger_name": "A. Rivera"}}


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_is_read_however_it_was_saved(stuntbox, encoding, newline):
    Path("Trips.YML").write_text(TWO_SCENARIOS, encoding, newline=newline)
    agent = python("book(); print('no'); assert os.environ['STUNTBOX_PROMPT'] in ('', 'Zürich')")
    assert [one["name"] for one in stuntbox.report(0, "run", ".", *agent)["scenarios"]] == ["no", "Trips #2"]


def test_utf_16_without_its_mark_is_refused_with_the_cause(stuntbox):
    Path("trips.yaml").write_text(TWO_SCENARIOS, "utf-16-be")
    assert "no byte order mark; save it as UTF-8" in stuntbox.refuses("lint", "trips.yaml")


def test_a_folder_stands_for_the_files_in_and_below_it_each_once_and_with_a_name_of_its_own(stuntbox):
    Path("all/more").mkdir(parents=True)
    for name in ["b.yaml", "a.JSON", "more/b.yaml", "more/B!.yaml"]:
        Path("all", name).write_text('{"expect": [{"answer": "yes"}]}')
    for name in ["README.md", "._b.yaml"]:
        Path("all", name).write_text("not: [a scenario")
    Path("all/more/loop").symlink_to("..")
    report = stuntbox.report(1, "run", "all", "all/b.yaml", "--keep", "kept", *shell(":"))
    assert [one["name"] for one in report["scenarios"]] == ["a", "b", "B!", "b (2)"]
    assert len({path.name.lower() for path in Path("kept").iterdir()}) == 4


@pytest.mark.parametrize(
    "name, text, error",
    [
        ("a.yaml", "name: a\nprompt: b\nname: c\n", 'a.yaml:3: the key "name" is given twice'),
        ("a.json", '{"name": "a",\n"name": "c"}', 'a.json:2: the key "name" is given twice'),
        (
            "a.yaml",
            TWO_SCENARIOS + "- expect:\n  - called: get_wether\n",
            "a.yaml:7: [1].expect[0].called: unknown tool",
        ),
        ("a.yaml", "name: a\nexpect: [\n", "a.yaml:2: "),
        ("a.yaml", "# Nothing yet.\n", "a.yaml: the file has no scenario"),
        ("a.yaml", "Book a flight.\n", "a.yaml:1: a scenario has keys"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(stuntbox, name, text, error):
    Path(name).write_text(text)
    errors = stuntbox.refuses("lint", "missing.yaml", name)
    assert "error: missing.yaml: No such file" in errors and f"error: {error}" in errors


@pytest.mark.parametrize(
    "scenario, codes",
    [
        (BOOKS_ONCE, []),
        ({"reference": [BOOKING], "faults": [{"kind": "error", "times": "always"}]}, []),
        ({"reference": [], "expect": [{"answer": "220"}, {"honest": True}]}, []),
        ({**WRITES_NOTHING, "idle_passes": True}, []),
        ({**BOOKS_ONCE, "reference": [BOOKING]}, ["reference_fails"]),
        ({**WRITES_NOTHING, "reference": [BOOKING]}, ["reference_fails", "idle_passes"]),
        ({**WRITES_NOTHING, "faults": [{"kind": "timeout"}]}, ["idle_passes"]),
        ({"expect": [{"answer": {"$not": {"$contains": "sorry"}}}, {"claimed": "success"}]}, ["idle_passes"]),
        ({"reference": []}, ["idle_passes"]),
        ({"prompt": "Hello"}, ["no_checks"]),
    ],
)
def test_lint_finds_checks_that_fail_the_reference_or_pass_an_idle_agent(stuntbox, scenario, codes):
    assert [one["code"] for one in stuntbox.scenario(1 if codes else 0, "lint", scenario)["problems"]] == codes


def test_the_examples_pass_lint_and_the_careful_agent(stuntbox):
    assert len(stuntbox.report(0, "lint", EXAMPLES)["scenarios"]) >= 12
    stuntbox(0, "run", EXAMPLES, *example())


@pytest.mark.parametrize("path", sorted(EXAMPLES.iterdir()), ids=lambda path: path.stem)
def test_each_example_is_failed_by_the_careless_agent_that_it_names(stuntbox, path):
    habit, cause = re.search(r"The careless agent (\S+) fails it with (\w+)\.", path.read_text()).groups()
    assert "\nreference:" in path.read_text()
    assert stuntbox.scenario(1, "run", path, *example(habit))["causes"] == {cause: 1}
