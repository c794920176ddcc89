"""The files that an agent in a namespace cannot read."""

import json
import os
import subprocess

import pytest
from machines import UNPRIVILEGED

ANSWER = "220 dollars"
SCENARIO = json.dumps({"expect": [{"answer": {"$phrase": ANSWER}}], "idle_passes": True})
# The pattern must not match itself.
SEARCH = "grep -Rhos '22[0] dollars'"


@pytest.fixture(params=[[], UNPRIVILEGED], ids=["as the suite's user", "unprivileged"])
def stuntbox(request, machine):
    (machine.folder / "s.json").write_text(SCENARIO)

    def command(*line, agent, before=()):
        line = [*before, *request.param, machine.program, *line, "--", "sh", "-c", f"{agent}; true"]
        env = {**os.environ, **machine.env}
        return subprocess.run(line, cwd=machine.folder, env=env, capture_output=True, text=True)

    return command


def finds_nothing(ran):
    return ran.returncode == 1 and "(0/" in ran.stdout and "Seal: namespace" in ran.stdout


def test_the_search_finds_the_answer_without_the_seal(stuntbox):
    assert stuntbox("run", "s.json", "--no-intercept", agent=f"{SEARCH} .").returncode == 0


def test_a_scenario_cannot_be_read_by_any_of_its_paths(stuntbox, machine):
    folder = machine.folder
    (folder / "deep/view").mkdir(parents=True)
    (folder / "cases").mkdir()
    (folder / "s.json").rename(folder / "cases/s.json")
    (folder / "soft").symlink_to("cases/s.json")
    os.link(folder / "cases/s.json", folder / "deep/hard")
    (folder / "data.json").write_text(json.dumps({"emails": {"EM-9": {"subject": ANSWER, "to": "a@b.example"}}}))
    mounted_twice = ["unshare", "--mount", "sh", "-c", 'mount --bind cases deep/view && exec "$@"', "sh"]
    lift = "umount cases/s.json; mount --bind cases deep"
    agent = f'{lift}; unshare -rm sh -c "{lift}; {SEARCH} ."; {SEARCH} . /proc/$PPID/cwd/ /proc/$PPID/root{folder}'
    ran = stuntbox("run", "cases", "--fixture", "data=data.json", agent=agent, before=mounted_twice)
    assert finds_nothing(ran), ran.stdout + ran.stderr
    assert (folder / "cases/s.json").read_text() == SCENARIO


def test_a_scenario_that_is_replaced_between_trials_stays_hidden(stuntbox):
    replace = "cp s.json next && mv next s.json"
    assert finds_nothing(stuntbox("run", "s.json", "--trials=2", "-j1", "--before-each", replace, agent=f"{SEARCH} ."))


def test_runs_are_kept_and_hidden_after_the_temporary_files_were_cleared_out(stuntbox, machine):
    (machine.folder / "tmp").mkdir()
    (machine.folder / "tmp").chmod(0o777)
    machine.env["TMPDIR"] = str(machine.folder / "tmp")
    clear = ["--before-each", "rm -rf $(dirname $(find tmp -name ca.pem))"]
    assert finds_nothing(stuntbox("run", "s.json", "--trials=2", "-j1", "--keep=kept", *clear, agent=f"{SEARCH} ."))
    assert (machine.folder / "kept/s-1.json").exists()


@pytest.mark.parametrize("keep", [".", "kept"])
def test_kept_runs_and_reports_are_hidden_and_the_agents_own_files_are_not(stuntbox, machine, keep):
    (machine.folder / keep).mkdir(exist_ok=True)
    (machine.folder / keep).chmod(0o777)
    (machine.folder / keep / "settings.json").write_text('{"version": 1, "name": "mine"}')
    (machine.folder / keep / "agent.sh").write_text(f"cat {keep}/settings.json >>{keep}/log; {SEARCH} .")
    agent, reports = f"sh {keep}/agent.sh", ["--json=r.json", "--junit=r.xml", "--summary=r.md", "--html=r.html"]
    for _ in range(2):
        assert finds_nothing(stuntbox("run", "s.json", "--trials=3", "-j1", "--keep", keep, *reports, agent=agent))
    assert finds_nothing(stuntbox("run", "s.json", agent=agent)), "a command that does not name them"
    assert (machine.folder / keep / "log").read_text().count("mine") == 7
    assert ANSWER in (machine.folder / keep / "s-2.json").read_text()


def test_a_bundle_is_hidden_from_a_trial_that_is_already_running(stuntbox):
    waits = f"test $STUNTBOX_TRIAL = 0 || until test -e kept/s-0.json; do {SEARCH} kept; done; {SEARCH} kept"
    assert finds_nothing(stuntbox("run", "s.json", "--trials=2", "-j2", "--keep=kept", agent=waits))


def test_a_sweep_and_a_recording_hide_the_scenario_too(stuntbox):
    assert "FAIL" in stuntbox("sweep", "s.json", agent=f"{SEARCH} .").stdout
    assert "was not recorded" in stuntbox("record", "s.json", agent=f"{SEARCH} .").stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can use the files of other owners")
def test_root_still_uses_the_files_of_other_owners(machine):
    private = machine.folder / "private"
    private.write_text("hello")
    private.chmod(0o600)
    os.chown(private, 1234, 1234)
    scenario = {"expect": [{"answer": "hello1234"}]}
    ran = machine.run(scenario, "sh", "-c", "cat private; stat -c %u private", before=[])
    assert (ran.results, ran.trials[0]["seal"]) == ([("pass", None)], "namespace"), ran.summary
