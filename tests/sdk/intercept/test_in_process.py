"""The Python client's env() and intercept(). The suite runs them in pytest-xdist's workers."""

import asyncio
import os
import socket
import ssl
import subprocess

import aiohttp
import httpx
import pytest
import requests
import resend
import urllib3
from support import CURL, MAIL, SENT, python

URL = "https://api.resend.com/emails"
# Those with this marker would pass by the fixture's interception alone.
by_hand = pytest.mark.stuntbox(intercept=False)


def test_an_agent_in_the_tests_process_keeps_its_real_url(sandbox):
    resend.api_key = "any"
    resend.Emails.send(MAIL)
    sandbox.expect(SENT)


def test_a_block_leads_to_another_sandbox(sandbox):
    resend.api_key = "any"
    with sandbox.fork() as fork, fork.intercept():
        resend.Emails.send(MAIL)
        fork.expect(SENT)
    assert sandbox.calls() == []


@by_hand
def test_an_agent_that_the_test_starts_gets_the_variables(sandbox, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "mine")
    assert sandbox.env()["PYTHONPATH"].endswith(":mine")
    subprocess.run(CURL, env={**os.environ, **sandbox.env()}, check=True)
    sandbox.expect(SENT)


@by_hand
def test_a_child_with_few_variables_is_intercepted_too(sandbox):
    with sandbox.intercept():
        subprocess.run(python(f"import urllib3; urllib3.request('POST', {URL!r}, json={MAIL})"), env={}, check=True)
    sandbox.expect(SENT)


@by_hand
def test_an_async_agent_is_intercepted(async_sandbox):
    async def test():
        async with async_sandbox.intercept(), aiohttp.ClientSession() as session:
            await session.post(URL, json=MAIL, ssl=ssl.create_default_context())
        await async_sandbox.expect(SENT)

    asyncio.run(test())


@by_hand
def test_clients_that_outlive_a_block_follow_the_next_one(sandbox):
    made_before = [httpx.Client(), requests.Session()]
    second = sandbox.fork()
    with sandbox.intercept():
        clients = [*made_before, httpx.Client(), urllib3.PoolManager()]
        for client in clients:
            client.request("POST", URL, json=MAIL)
    with second.intercept():
        for client in clients:
            client.request("POST", URL, json=MAIL)
    for each in (sandbox, second):
        each.expect({**SENT, "count": 4})


@by_hand
def test_all_is_undone_even_after_an_error(sandbox, monkeypatch):
    def settings():
        return dict(os.environ), subprocess.getoutput("env | sort"), socket.gethostbyname("provider.test")

    monkeypatch.setenv("HTTPS_PROXY", "http://own-proxy.test")
    before = settings()
    with pytest.raises(RuntimeError, match="still open"), sandbox.intercept():
        assert settings() != before
        with sandbox.intercept():
            pass
    assert settings() == before
