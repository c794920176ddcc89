"""A real server for the SDK tests, reached with nothing but the standard library."""

import json
import os
import subprocess
import urllib.request

import pytest

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(method, url, body=None):
    data = None if body is None else json.dumps(body).encode()
    with OPENER.open(urllib.request.Request(url, data, method=method), timeout=60) as reply:
        return json.loads(reply.read() or "null")


class Sandbox:
    def __init__(self, server, scenario):
        made = request("POST", f"{server}/v1/sandboxes", scenario)
        self.server, self.url, self.token, self.smtp = server, made["url"], made["token"], made["smtp"]
        self.control_url = f"{server}/v1/sandboxes/{made['id']}"

    def control(self, method, path, body=None):
        return request(method, self.control_url + path, body)

    def call(self, tool, **args):
        return request("POST", f"{self.url}/tools/{tool}", args)

    def state(self, collection):
        return self.control("GET", f"/state/{collection}")

    def calls(self):
        return self.control("GET", "/calls")["calls"]

    def outcome(self, **report):
        return self.control("POST", "/outcome", report)

    def replay(self):
        return request("POST", f"{self.server}/v1/replay", self.control("GET", "/bundle"))


@pytest.fixture(scope="session")
def server():
    command = [os.environ["STUNTBOX_BIN"], "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.terminate()


@pytest.fixture
def new_sandbox(server):
    """Makes a sandbox from a scenario's keys: new_sandbox(faults=[...])."""
    return lambda **scenario: Sandbox(server, scenario)
