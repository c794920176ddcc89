import contextlib
import queue
import threading

import httpx
import openai
import pytest
from agent import SENT, ask, mail, subjects


class Worker:
    def __init__(self):
        self.jobs, self.results = queue.Queue(), queue.Queue()
        threading.Thread(target=self.work, daemon=True).start()

    def work(self):
        while True:
            try:
                self.results.put(self.jobs.get()())
            except Exception as error:
                self.results.put(error)

    def do(self, job):
        self.jobs.put(job)
        assert not isinstance(self.results.get(), Exception)


WORKERS = {"nobody's": Worker()}


def test_leaves_work_running(sandbox):
    WORKERS["left"] = Worker()


def test_hears_a_model_late(sandbox):
    WORKERS["left"].do(ask)


def test_meets_that_work(sandbox):
    WORKERS["left"].do(mail)
    assert subjects(sandbox) == []


def test_claims_the_worker(sandbox):
    with sandbox.intercept():
        WORKERS["left"].do(mail)
    sandbox.expect(SENT)


def test_in_doubt(sandbox):
    fork, is_open, is_done = sandbox.fork(), threading.Event(), threading.Event()

    def beside():
        with fork.intercept():
            is_open.set()
            is_done.wait()

    WORKERS["left"].jobs.put(beside)
    is_open.wait()
    WORKERS["nobody's"].do(mail)
    is_done.set()
    WORKERS["left"].results.get()
    assert subjects(sandbox) == subjects(fork) == []


@pytest.mark.stuntbox(expect=[{"never": "emails"}])
def test_only_asks_a_model(sandbox):
    ask(openai.OpenAI(api_key="any"))


def test_unknown_host(sandbox):
    with contextlib.suppress(httpx.HTTPError):
        httpx.post("https://unknown.test")


@pytest.mark.stuntbox(expect=[{"never": "emails"}])
def test_breaks_a_ban(sandbox):
    mail()
