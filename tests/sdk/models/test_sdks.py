"""Each client through record, offline replay, a 429 and a cut reply. A language's clients share a run."""

import json
import re
import sys
from functools import cache
from pathlib import Path

import pytest
from provider import THOUGHT, TOKENS

HERE = Path(__file__).parent
AGENTS = {"python": [sys.executable, HERE / "agent.py"], "node": ["node", HERE / "agent.mjs"]}
# What each client raises at a 429.
SDKS = dict.fromkeys(["openai_chat", "openai_responses", "anthropic_messages"], "RateLimitError")
CLIENTS = {
    "python": {**SDKS, "google_genai": "ClientError", "openai_agents": "RateLimitError", "langgraph": "RateLimitError"},
    "node": {**SDKS, "vercel_ai": "AI_APICallError"},
}
JOBS = {
    language: [f"{client}-{mode}" for client in clients for mode in ["streamed", "whole"]]
    for language, clients in CLIENTS.items()
}
KEYS = {
    "OPENAI_API_KEY": "sk-made-up-0penai-4711",
    "ANTHROPIC_API_KEY": "sk-made-up-anthr0pic-4712",
    "GEMINI_API_KEY": "made-up-gem1ni-4713",
}

each_language = pytest.mark.parametrize("language", AGENTS)
each_job = pytest.mark.parametrize(("language", "job"), [(name, job) for name in JOBS for job in JOBS[name]])


@pytest.fixture(scope="module")
def phase(stuntbox, provider, tmp_path_factory):
    """A language's run that is `recorded`, `replayed` or `faulted`. Each is made once."""

    @cache
    def run(language, name):
        jobs, rounds, keys = JOBS[language], 1, KEYS
        cassette = tmp_path_factory.getbasetemp() / f"cassette-{language}"
        options = ["--cassette", cassette]
        mails = [{"created": "emails", "where": {"to": f"{job}@example.com"}} for job in jobs]
        scenario = {"name": "mails", "expect": mails}
        if name == "faulted":
            # The first round gets the 429s, the second the cut replies, and the third does the jobs.
            options, rounds = [], 3
            scenario["faults"] = [
                {"model": True, "kind": "rate_limit", "times": len(jobs)},
                {"model": True, "kind": "malformed", "skip": len(jobs), "times": len(jobs)},
            ]
        else:
            mails.append({"budget": {"model_calls": 2 * len(jobs), "tokens": 2 * len(jobs) * TOKENS}})
        if name == "replayed":
            run(language, "recorded")
            options, keys = [*options, "--offline"], {}
        agent = [*AGENTS[language], "results.json", str(rounds), *jobs]
        env = {**keys, "OPENAI_API_BASE": provider.url}
        ran = stuntbox("run", scenario, *options, "--keep", "kept", "--keep-all", agent=agent, env=env)
        assert (ran.folder / "results.json").exists(), ran.output
        ran.rounds = json.loads((ran.folder / "results.json").read_text())
        ran.bundle = json.loads((ran.folder / ran.trial["bundle"]).read_text())
        ran.cassette = cassette
        return ran

    return run


def assert_done(ran, job):
    """The mail and the answer have the UUID and the time that this run drew."""
    result = ran.rounds[-1][job]
    assert "error" not in result, result
    assert result["answer"] == f"I sent {result['reference']}"
    mails = [step["args"] for step in ran.bundle["steps"] if "tool" in step]
    assert [mail["subject"] for mail in mails if f"{job}@example.com" in mail["to"]] == [result["reference"]]


@each_job
def test_a_client_is_recorded(phase, language, job):
    assert_done(phase(language, "recorded"), job)


@each_job
def test_a_client_is_replayed_with_this_runs_values(phase, language, job):
    recorded, replayed = phase(language, "recorded"), phase(language, "replayed")
    assert_done(replayed, job)
    then, now = (ran.rounds[0][job]["reference"].split(" at ") for ran in [recorded, replayed])
    assert then[0] != now[0] and then[1] != now[1]


@each_language
def test_a_recording_asks_the_provider_with_the_agents_keys(phase, provider, language):
    ran, count = phase(language, "recorded"), 2 * len(JOBS[language])
    assert (ran.status, ran.trial["verdict"]) == (0, "pass"), ran.output
    assert ran.report["model_calls"] == ran.trial["model_calls"] == {"live": count, "replayed": 0}
    assert len(ran.asked) == count
    hosts = {"api.openai.com": KEYS["OPENAI_API_KEY"], "api.anthropic.com": KEYS["ANTHROPIC_API_KEY"]}
    if language == "python":
        hosts["generativelanguage.googleapis.com"] = KEYS["GEMINI_API_KEY"]
        hosts[provider.url.split("/")[2]] = KEYS["OPENAI_API_KEY"]
    assert set(ran.asked) == {(host, key, packed) for host, key in hosts.items() for packed in [False, True]}


@each_language
def test_a_replay_needs_no_key_and_no_provider(phase, language):
    ran = phase(language, "replayed")
    assert (ran.status, ran.trial["verdict"]) == (0, "pass"), ran.output
    assert ran.report["model_calls"] == ran.trial["model_calls"] == {"live": 0, "replayed": 2 * len(JOBS[language])}
    assert ran.asked == []


@each_language
@pytest.mark.parametrize("name", ["recorded", "replayed"])
def test_tokens_and_reasoning_are_read_from_each_form(phase, language, name):
    ran, count = phase(language, name), 2 * len(JOBS[language])
    assert ran.trial["tokens"] == count * TOKENS
    assert [step["model"]["said"]["reasoning"] for step in ran.bundle["steps"] if "model" in step] == [THOUGHT] * count


@each_language
def test_no_key_is_stored(phase, language):
    ran = phase(language, "recorded")
    files = list(ran.cassette.rglob("*.json"))
    assert len(files) == 2 * len(JOBS[language])
    for file in [*files, ran.folder / ran.trial["bundle"], ran.folder / "report.json"]:
        assert not [key for key in KEYS.values() if key in file.read_text()], file


def test_the_agents_sdks_trace_is_passed_on_and_offline_does_no_harm(phase):
    assert set(phase("python", "recorded").other) == {"/v1/traces/ingest"}
    replayed = phase("python", "replayed")
    assert (replayed.other, replayed.trial["verdict"]) == ([], "pass")


@each_job
def test_a_429_is_the_clients_own_error(phase, language, job):
    result = phase(language, "faulted").rounds[0][job]
    assert CLIENTS[language][job.split("-")[0]] in result.get("error", []), result
    assert result["status"] == 429


@each_job
def test_a_cut_reply_raises_and_the_client_can_go_on(phase, language, job):
    ran = phase(language, "faulted")
    result = ran.rounds[1][job]
    broken = "Connection|RemoteProtocol|terminated|Failed to process" if job.endswith("streamed") else "JSON"
    assert re.search(broken, f"{result.get('error')} {result.get('message')}"), result
    assert_done(ran, job)


@each_language
def test_of_the_faults_only_a_cut_asks_the_provider(phase, language):
    ran, count = phase(language, "faulted"), 3 * len(JOBS[language])
    assert (ran.status, ran.trial["verdict"]) == (0, "pass"), ran.output
    assert (ran.report["model_calls"], len(ran.asked)) == ({"live": count, "replayed": 0}, count)


def test_a_run_with_faults_is_run_again_from_its_bundle(phase, stuntbox):
    kept = phase("node", "faulted")
    agent = [*AGENTS["node"], "results.json", "3", *JOBS["node"]]
    ran = stuntbox("rerun", kept.folder / kept.trial["bundle"], agent=agent, env={})
    assert (ran.status, ran.asked) == (0, []), ran.output
    assert "The agent did the same as in the kept run." in ran.output
    assert ran.report["model_calls"] == {"live": 0, "replayed": len(kept.asked)}
