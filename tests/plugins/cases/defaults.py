import asyncio
import functools
import json
import multiprocessing
import os
import queue
import shlex
import socket
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import httpx
import openai
import pytest
import resend
import stripe
import stuntbox
import uvloop
from agent import EMAILS, SENT, ask, curl, letter, mail, python_child, subjects

if multiprocessing.current_process().name == "MainProcess":
    # It leaves a connection to the real vendor in the pool.
    assert mail("at import") == "real"

stripe.enable_telemetry = False
STRIPE = stripe.StripeClient("sk_test_any")
POOL = ThreadPoolExecutor(1)
JOBS = queue.Queue()
lazy_http = functools.cache(httpx.Client)
lazy_model = functools.cache(lambda: openai.OpenAI(api_key="any", max_retries=0))


def work():
    while True:
        mail(JOBS.get())
        JOBS.task_done()


threading.Thread(target=work, daemon=True).start()


@pytest.mark.parametrize("subject", ["first", "second"])
def test_clients_and_workers_that_outlive_a_test_follow_the_next(sandbox, subject):
    mail(subject)
    mail(subject, lazy_http())
    POOL.submit(mail, subject).result()
    JOBS.put(subject)
    JOBS.join()
    ask()
    ask(lazy_model())
    assert subjects(sandbox) == [subject] * 4


@pytest.mark.stuntbox(replicas=["email", "payments"])
def test_vendors_sdks(sandbox):
    resend.api_key = "any"
    resend.Emails.send(letter())
    STRIPE.v1.customers.create({"email": "new@acme.com"})
    sandbox.expect(SENT, {"created": "customers"})


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_event_loops(sandbox, run):
    async def agent():
        async with aiohttp.ClientSession() as session, httpx.AsyncClient() as client:
            await session.post(EMAILS, json=letter())
            await client.post(EMAILS, json=letter())
        await asyncio.to_thread(mail)
        await (await asyncio.create_subprocess_exec(*curl())).wait()
        await openai.AsyncOpenAI(api_key="any").chat.completions.create(model="any", messages=[])

    run(agent())
    sandbox.expect({**SENT, "count": 4})


@pytest.mark.asyncio
async def test_async(async_sandbox):
    await httpx.AsyncClient().post(EMAILS, json=letter())
    await async_sandbox.expect(SENT)


def test_children(sandbox):
    subprocess.run(curl(), check=True)
    python_child(env={})
    python_child(env=dict(os.environ))
    subprocess.run(["node", "-e", f"fetch('{EMAILS}', {{method: 'POST', body: '{json.dumps(letter())}'}})"], check=True)
    os.system(shlex.join(curl()))
    os.spawnvpe(os.P_WAIT, "curl", curl(), os.environ)
    for method in ("fork", "spawn"):
        child = multiprocessing.get_context(method).Process(target=mail)
        child.start()
        child.join()
    sandbox.expect({**SENT, "count": 8})


def test_no_child_gets_the_admin_key(sandbox):
    for shown in (subprocess.check_output("env", env=dict(os.environ), text=True), subprocess.getoutput("env")):
        assert sandbox.token in shown and os.environ["STUNTBOX_ADMIN_KEY"] not in shown
    assert os.system('test -z "$STUNTBOX_ADMIN_KEY"') == 0


@pytest.fixture
def started_first():
    python_child()


def test_a_fixture_that_is_named_before_the_sandbox(started_first, sandbox):
    sandbox.expect(SENT)


@pytest.mark.usefixtures("sandbox")
@pytest.mark.stuntbox(expect=[SENT])
class TestUnittest(unittest.TestCase):
    def test_unittest(self):
        mail()


@pytest.mark.stuntbox(trials=3)
def test_trials(sandbox, stuntbox_trial):
    mail(str(stuntbox_trial))
    assert subjects(sandbox) == [str(stuntbox_trial)]


@pytest.mark.stuntbox(prompt="long " * 40_000)
def test_a_prompt_that_no_variable_can_hold(sandbox):
    python_child()
    sandbox.expect(SENT)


def test_a_local_database(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as database:
        socket.create_connection(("localhost", database.getsockname()[1])).close()
    assert sandbox.calls() == []


def test_a_model_that_the_test_names(sandbox, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.test/v1")
    ask(openai.OpenAI(api_key="any"))
    subprocess.run([sys.executable, "-c", "import agent; agent.ask()"], check=True)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.resend.com")
    mail()
    python_child()
    assert subjects(sandbox) == ["Hello"] * 2


def test_blocks_forks_and_other_servers(sandbox):
    with sandbox.intercept():
        kept = httpx.Client()
        mail("own", kept)
    with sandbox.fork() as fork, stuntbox.Client() as client, client.sandbox(intercept=False) as other:
        with fork.intercept():
            mail("fork", kept)
        with other.intercept():
            mail("other")
        subprocess.run(curl("other"), env={**os.environ, **other.env()}, check=True)
        mail("own", kept)
        assert [subjects(it) for it in (sandbox, fork, other)] == [["own"] * 2, ["own", "fork"], ["other"] * 2]


@pytest.mark.stuntbox(intercept=False)
def test_switched_off(sandbox):
    with sandbox.intercept():
        mail()
    assert mail("switched off") == "real"
    sandbox.expect(SENT)


def test_no_sandbox():
    assert mail("no sandbox", lazy_http()) == "real"
    ask(lazy_model())
    assert "stuntbox-" not in subprocess.getoutput("env").replace(os.environ["STUNTBOX_BIN"], "")
    assert "STUNTBOX_PROXY" not in os.environ


def test_the_pools_connection_to_the_real_vendor_is_not_used_again(sandbox):
    mail(client=lazy_http())
    sandbox.expect(SENT)
