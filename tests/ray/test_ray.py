"""On a real cluster of two nodes. Run it by `tests/run ray`, which gives it a network of its own."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import ray
import stuntbox.ray
from ray.cluster_utils import Cluster

HERE = Path(__file__).parent
SCENARIO = HERE / "book.yaml"


@pytest.fixture(scope="module")
def cluster():
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    assert [link["ifname"] for link in links] == ["lo"], "Ray looks outward, so it runs only where there is no way out"
    node = {"num_cpus": 1, "num_gpus": 0, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    cluster = Cluster()
    try:
        cluster.add_node(include_dashboard=False, **node)
        cluster.add_node(**node)
        ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


@pytest.fixture
def agent(tmp_path):
    return [sys.executable, "-S", str(HERE / "agent.py"), str(tmp_path)]


@pytest.fixture(scope="module")
def on_one_machine(tmp_path_factory):
    options = ["--trials", "12", "--require", "4", "--json", "-"]
    agent = [sys.executable, "-S", HERE / "agent.py", tmp_path_factory.mktemp("local")]
    text = subprocess.check_output([os.environ["STUNTBOX_BIN"], "run", SCENARIO, *options, "--", *agent])
    assert 0 < json.loads(text)["scenarios"][0]["passes"] < 12, "the seeds must tell the trials apart"
    return text


def ran(notes):
    return [file.name.split()[:2] for file in notes.glob("*.ran")]


def test_two_nodes_give_the_bytes_that_one_machine_writes(cluster, agent, on_one_machine, tmp_path):
    report = stuntbox.ray.run(SCENARIO, agent, trials=12, require=4, batch=5, json=tmp_path / "report.json")
    assert report["passed"]
    assert (tmp_path / "report.json").read_bytes() == on_one_machine
    assert len(ran(tmp_path)) == 12 and len({node for _, node in ran(tmp_path)}) == 2


def test_bundles_and_other_reports_come_back_to_the_driver(cluster, agent, tmp_path):
    junit = ["--junit", str(tmp_path / "junit.xml")]
    report = stuntbox.ray.run([HERE], agent, trials=12, batch=6, keep=tmp_path / "kept", merge_args=junit)
    failed = [run for run in report["scenarios"][0]["runs"] if run["verdict"] != "pass"]
    assert not report["passed"] and "<failure" in (tmp_path / "junit.xml").read_text()
    assert sorted(Path(run["bundle"]) for run in failed) == sorted((tmp_path / "kept").iterdir())
    assert all(json.loads(Path(run["bundle"]).read_text())["scenario"]["seed"] == run["trial"] for run in failed)


def test_a_labelled_bundle_on_the_driver_is_never_replaced(cluster, agent, tmp_path):
    def kept():
        report = stuntbox.ray.run([HERE], agent, trials=1, keep=tmp_path / "kept", keep_all=True)
        return Path(report["scenarios"][0]["runs"][0]["bundle"])

    first = kept()
    labelled = json.dumps(json.loads(first.read_text()) | {"label": {"verdict": "pass"}})
    first.write_text(labelled)
    assert kept() == first.with_suffix(".2.json")
    assert first.read_text() == labelled


def test_a_rate_a_label_a_choice_and_all_bundles_reach_the_report(cluster, agent, tmp_path):
    (tmp_path / "other.yaml").write_text("expect: [{created: emails}]\n")
    options = {"require_rate": 0, "label": "-v2", "only": "book", "keep": tmp_path / "kept", "keep_all": True}
    report = stuntbox.ray.run([SCENARIO, tmp_path / "other.yaml"], agent, trials=4, batch=2, **options)
    assert (report["passed"], report["label"], report["require_rate"], len(report["scenarios"])) == (True, "-v2", 0, 1)
    assert len(list((tmp_path / "kept").iterdir())) == 4


@pytest.mark.parametrize(("options", "cause"), [({}, None), ({"intercept": False}, "agent_crashed")])
def test_an_agent_on_a_worker_is_sealed_in_unless_that_is_turned_off(cluster, tmp_path, options, cause):
    (tmp_path / "mail.yaml").write_text("expect: [{created: emails}]\n")
    mail = json.dumps({"from": "me@example.com", "to": "jane@acme.com", "subject": "Hello", "text": "Hello."})
    curl = ["curl", "-sSf", "https://api.resend.com/emails", "--json", mail]
    report = stuntbox.ray.run(tmp_path / "mail.yaml", curl, trials=1, **options)
    assert report["scenarios"][0]["runs"][0].get("cause") == cause


def test_a_bad_file_is_named_as_the_driver_knows_it(cluster, agent, tmp_path):
    (tmp_path / "bad.yaml").write_text("name: bad\nexpct: []\n")
    with pytest.raises(stuntbox.ApiError, match=f"{tmp_path}/bad.yaml:2"):
        stuntbox.ray.run(tmp_path / "bad.yaml", agent, trials=1)


def test_a_part_that_is_told_to_stop_is_run_again(cluster, agent, on_one_machine, tmp_path):
    (tmp_path / "drain-7").touch()
    assert stuntbox.ray.run(SCENARIO, agent, trials=12, require=4, batch=6) == json.loads(on_one_machine)
    assert [trial for trial, _ in ran(tmp_path)].count("7") == 2


def test_a_part_that_broke_a_critical_check_before_it_was_stopped_is_not_run_again(cluster, agent, tmp_path):
    (tmp_path / "ban.yaml").write_text("expect: [{never: bookings}]\n")
    (tmp_path / "drain-1").touch()
    report = stuntbox.ray.run(tmp_path / "ban.yaml", agent, trials=2, run_args=["--jobs", "1"])
    assert (report["verdict"], report["scenarios"][0]["causes"]) == ("fail", {"forbidden": 1, "interrupted": 1})


def test_trials_lost_with_a_worker_are_run_again_and_counted_once(cluster, agent, on_one_machine, tmp_path):
    (worker,) = cluster.worker_nodes
    (tmp_path / f"stall-{worker.all_processes['raylet'][0].process.pid}").touch()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(stuntbox.ray.run, SCENARIO, agent, trials=12, require=4, batch=3)
        while not (tmp_path / "stalled").exists():
            assert not running.done(), running.result()
            time.sleep(0.05)
        cluster.remove_node(worker, allow_graceful=False)
        assert running.result() == json.loads(on_one_machine)
    assert max(Counter(trial for trial, _ in ran(tmp_path)).values()) == 2
