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


def test_whole_tests_in_threads():
    plugin = InThreads()
    pytest.main(["in_threads.py", *QUIETLY], plugins=[plugin])
    assert plugin.statuses == [0] * 3
