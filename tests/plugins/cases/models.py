"""It is run to record, and then offline. OPENAI_BASE_URL and SECOND are models on loopback."""

import os
import subprocess
import sys
import threading

import httpx
import pytest
import stuntbox

LOCAL, SECOND, HOSTED = os.environ["OPENAI_BASE_URL"], os.environ["SECOND"], "https://api.openai.com/v1"
IS_OFFLINE = "STUNTBOX_OFFLINE" in os.environ
CHILD = "import sys, urllib.request as it; print(it.urlopen(sys.argv[1] + '/chat/completions', b'{}').read().decode())"
HTTP = httpx.Client()
# It leaves a connection to each in the pool.
for base in (LOCAL, SECOND):
    HTTP.get(base)


def ask(base=HOSTED, question="Hi"):
    reply = HTTP.post(f"{base}/chat/completions", json={"messages": [{"role": "user", "content": question}]})
    return reply.raise_for_status().json()["id"]


def hear(reply):
    with open(os.environ["HEARD"], "a") as file:
        print(reply.strip(), file=file)


def model_calls(sandbox):
    return sum("model" in step for step in sandbox.bundle()["steps"])


@pytest.mark.parametrize("twin", [1, 2])
def test_a_model_on_loopback(sandbox, twin):
    hear(ask(LOCAL))
    hear(ask())
    assert model_calls(sandbox) == 2


def test_a_model_that_the_test_names(sandbox, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", SECOND)
    hear(ask(SECOND))
    hear(subprocess.check_output([sys.executable, "-c", CHILD, SECOND], text=True))
    monkeypatch.setenv("LLM_BASE_URL", "https://gateway.test/v1")
    hear(ask("https://gateway.test/v1"))
    assert model_calls(sandbox) == 3


@pytest.mark.stuntbox(trials=2)
def test_trials(sandbox):
    hear(ask())


@pytest.mark.parametrize("twin", [1, 2])
def test_sandboxes_of_its_own(twin, client):
    HTTP.get(HOSTED)  # It leaves a connection in the pool.
    for _ in range(2):
        with client.sandbox() as sandbox, sandbox.intercept():
            hear(ask())


@pytest.fixture(scope="module")
def client():
    with stuntbox.Client() as client:
        yield client


def test_keys(sandbox):
    assert os.environ.get("OPENAI_API_KEY") == ("offline" if IS_OFFLINE else None)
    shown = subprocess.check_output("env", env={"OPENAI_API_KEY": "", "GEMINI_API_KEY": "mine"}, text=True)
    assert ("OPENAI_API_KEY=offline" in shown, "GEMINI_API_KEY=mine" in shown) == (IS_OFFLINE, True)


@pytest.mark.stuntbox(faults=[{"model": True, "kind": "rate_limit"}])
def test_a_fault(sandbox):
    with pytest.raises(httpx.HTTPStatusError, match="429"):
        ask(LOCAL)
    hear(ask(LOCAL))


@pytest.mark.stuntbox(expect=[{"budget": {"model_calls": 1}}])
def test_over_budget(sandbox):
    hear(ask())
    hear(ask())
    sandbox.call("list_bookings")


def test_a_changed_prompt(sandbox):
    ask(question="New" if IS_OFFLINE else "Old")


@pytest.mark.stuntbox(trials=2, require=2)
def test_a_trial_with_no_reply(sandbox, stuntbox_trial):
    ask(question="Down" if stuntbox_trial else "Hi")


GO = threading.Event()
LATE = threading.Thread(target=lambda: GO.wait() and ask(), daemon=True)


def test_leaves_work_running(sandbox):
    LATE.start()


def test_meets_that_work(sandbox):
    GO.set()
    LATE.join()
