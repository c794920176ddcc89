"""The command, and servers that have a replica loaded."""

import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest

BINARY = os.environ["STUNTBOX_BIN"]


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def stuntbox():
    return lambda *args: subprocess.run([BINARY, *map(str, args)], capture_output=True, text=True, check=False)


class Sandbox:
    def __init__(self, server, scenario):
        self.http = httpx.Client(trust_env=False, timeout=60)
        made = self.http.post(f"{server}/v1/sandboxes", json=scenario).raise_for_status().json()
        self.server, self.url, self.token = server, made["url"], made["token"]
        self.control_url = f"{server}/v1/sandboxes/{made['id']}"

    def send(self, route, body=None):
        method, path = route.split()
        return self.http.request(method, self.url + path, content=None if body is None else json.dumps(body))

    def get(self, path):
        return self.http.get(self.control_url + path).raise_for_status().json()

    def outcome(self):
        return self.http.post(f"{self.control_url}/outcome", json={}).raise_for_status().json()


@pytest.fixture(scope="session")
def serve():
    """Starts a server for a folder, and gives a function that makes sandboxes from a scenario's keys."""
    processes = []

    def start(folder):
        command = [BINARY, "serve", "--port", "0", "--replica", str(folder)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        server = processes[-1].stdout.readline().split()[-1]
        return lambda **scenario: Sandbox(server, {"replicas": [folder.name], **scenario})

    yield start
    for process in processes:
        process.terminate()
        process.communicate()
