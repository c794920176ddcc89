import asyncio
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from agent import EMAILS, curl, letter, mail, subjects
from stuntbox import AsyncSandbox


def test_threads(sandbox):
    forks = [sandbox.fork() for _ in range(3)]
    together = threading.Barrier(4)

    def agent(subject):
        together.wait()
        mail(subject)
        subprocess.run(curl(subject), check=True)
        own = threading.Thread(target=mail, args=[subject])
        own.start()
        own.join()
        together.wait()

    def in_fork(number):
        with forks[number].intercept():
            agent(str(number))

    with ThreadPoolExecutor(3) as pool:
        running = pool.map(in_fork, range(3))
        agent("own")
        list(running)
    assert [subjects(it) for it in (*forks, sandbox)] == [[name] * 3 for name in ("0", "1", "2", "own")]


def test_a_thread_follows_its_test_into_a_block(sandbox):
    fork, go = sandbox.fork(), threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and mail())
    thread.start()
    with fork.intercept():
        go.set()
        thread.join()
    assert (subjects(sandbox), subjects(fork)) == ([], ["Hello"])


@pytest.mark.asyncio
async def test_tasks(sandbox):
    forks, client = [sandbox.fork() for _ in range(4)], httpx.AsyncClient(limits=httpx.Limits(max_connections=2))

    async def agent(number):
        async with AsyncSandbox(forks[number]).intercept():
            await asyncio.gather(*(client.post(EMAILS, json=letter(str(number))) for _ in range(3)))

    await asyncio.gather(*map(agent, range(4)))
    assert [subjects(fork) for fork in forks] == [[str(number)] * 3 for number in range(4)]


@pytest.mark.asyncio
@pytest.mark.stuntbox(intercept=False)
async def test_a_block_takes_all_of_a_test_that_does_not_intercept(sandbox):
    earlier = asyncio.create_task(httpx.AsyncClient().post(EMAILS, json=letter()))
    with sandbox.intercept():
        await earlier
    assert subjects(sandbox) == ["Hello"]


class InThreads:
    """Runs each test in a thread, and all at once, as some plugins do."""

    def pytest_runtestloop(self, session):
        def run(item):
            # Pytest's own fixtures hold one value at a time, so each test has a session of its own.
            return pytest.main([item.nodeid, *QUIETLY])

        with ThreadPoolExecutor(3) as pool:
            self.statuses = list(pool.map(run, session.items))
        return True


QUIETLY = ["-q", "-s", "--tb=short", "-p", "no:faulthandler", "-p", "no:logging", "-p", "stuntbox._pytest"]


def test_whole_tests_in_threads(monkeypatch):
    # Pytest's own use of PYTEST_CURRENT_TEST is not safe for threads.
    monkeypatch.setattr("_pytest.runner._update_current_test_var", lambda *_: None)
    plugin = InThreads()
    pytest.main(["in_threads.py", *QUIETLY], plugins=[plugin])
    assert plugin.statuses == [0] * 3
