import os
import shutil
import subprocess
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from bench import report, speed, work
from bench.figure import Figure
from bench.servers import Setup, stuntbox
from bench.wire import Unsound, pipeline, request, wrk

ROOT = Path(__file__).parents[2]
SETUP = Setup(Path(os.environ["STUNTBOX_BIN"]).parent, quick=True)


@pytest.fixture(scope="module")
def server():
    with stuntbox(SETUP) as running:
        yield running


def test_a_quick_run_measures_every_row_and_fills_in_the_pages(tmp_path):
    pages = [
        Path(shutil.copy(ROOT / "docs" / "reference" / name, tmp_path)) for name in ["performance.md", "scaling.md"]
    ]
    for page in pages:
        report.fill(page, "STALE")
    report.fill(pages[0], "STALE", "the model's rows")
    subprocess.run([ROOT / "benches/run", "--quick", "--earlier", SETUP.built, "--write", tmp_path], check=True)
    performance, scaling = (page.read_text() for page in pages)
    assert "STALE" not in performance + scaling
    assert performance.count("| met |") + performance.count("| **missed** |") == 51 + 24 + 5
    assert performance.count("| The same from its cassette | 0 live calls |") == 1
    assert "## Method" in performance and "| 1,000,000 |" in scaling
    assert len(ElementTree.parse(tmp_path / "performance.svg").findall("{*}rect")) == 1 + 51


@pytest.mark.parametrize("options", [["--quick"], ["--only", "start"], ["--only", "model-door"]])
def test_only_a_full_run_may_write_the_docs(options):
    refused = subprocess.run([ROOT / "benches/run", *options, "--write"], capture_output=True, text=True)
    assert refused.returncode == 2 and "needs a full run" in refused.stderr


def test_errors_do_not_count_as_speed(server):
    refused = [work.call("wrong", "send_email", work.MAIL)]
    with pytest.raises(Unsound, match="replies were errors"):
        wrk(server.port, refused, 1)
    with pytest.raises(Unsound, match="401"):
        list(pipeline(server.port, refused))


def test_writes_that_are_not_stored_do_not_count_as_speed(server):
    lossy = {"faults": [{"kind": "drop_write", "times": "always"}]}
    with pytest.raises(Unsound, match="the calls and the records differ"):
        speed.call_rate(SETUP, server, lossy, partial(work.call, tool="send_email", args=work.MAIL), "emails")


def test_a_whole_test_that_fails_does_not_count_as_speed(server):
    idle_agent = [request("POST", "/v1/sandboxes", work.SCENARIO), work.rollout({"id": "{id}", "token": ""})[-1]]
    with pytest.raises(Unsound, match="outcomes did not pass"):
        wrk(server.port, idle_agent, 1, as_test=True)


@pytest.mark.parametrize(
    ("value", "target", "verdict"),
    [
        (0.5, {"at_least": 0.5}, "met"),
        (0.4999, {"at_least": 0.5}, "**missed**"),
        (12, {"at_most": 12}, "met"),
        (12.001, {"at_most": 12}, "**missed**"),
    ],
)
def test_a_near_miss_is_a_miss(value, target, verdict):
    assert Figure("measure", "ours", value=value, **target).cells()[-1] == verdict


def test_a_short_soak_passes():
    soak = [ROOT / "benches/soak", "--seconds=3", "--built", SETUP.built]
    assert "Every good run got its idle result" in subprocess.check_output(soak, text=True)
