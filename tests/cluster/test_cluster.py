"""The nginx configuration as it is shipped, with only its ports changed."""

import http.client
import json
import os
import smtplib
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

CONFIG = Path(__file__).parents[2] / "examples/cluster/nginx.conf"
# It looks like a token of node a, and must not draw requests there.
KEY = "a-" + "0" * 32
ADMIN = {"Authorization": f"Bearer {KEY}"}
BOOKING = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"}


class Cluster:
    def __init__(self, stack):
        self.stack, self.nodes, self.ports = stack, {}, {}
        # The port is ours from here on, and nginx inherits the socket.
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setblocking(False)
        self.port = listener.getsockname()[1]
        config = CONFIG.read_text().replace(":7878;", f":{self.port};")
        for name, port in [("a", 7881), ("b", 7882), ("c", 7883)]:
            self.start_node(name)
            config = config.replace(f":{port};", f":{self.ports[name]};")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Under root, nginx's workers run as nobody.
        folder.chmod(0o755)
        (folder / "nginx.conf").write_text(config)
        self.log = folder / "stderr"
        self.spawn(
            ["nginx", "-p", folder, "-c", folder / "nginx.conf"],
            env={**os.environ, "NGINX": f"{listener.fileno()};"},
            pass_fds=[listener.fileno()],
            stderr=stack.enter_context(self.log.open("w")),
        )

    def spawn(self, command, **options):
        process = self.stack.enter_context(subprocess.Popen(command, **options))
        self.stack.callback(process.terminate)
        return process

    def start_node(self, name):
        options = ["--node", name, "--port", str(self.ports.get(name, 0)), "--admin-key", KEY]
        command = [os.environ["STUNTBOX_BIN"], "serve", *options, "--public-url", f"http://localhost:{self.port}"]
        self.nodes[name] = self.spawn(command, stdout=subprocess.PIPE, text=True)
        self.ports[name] = int(self.nodes[name].stdout.readline().rsplit(":", 1)[1])

    def kill(self, name):
        self.nodes[name].kill()
        self.nodes[name].wait()

    def request(self, method, path, body=None, headers=ADMIN, timeout=60):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
            assert reply.status == 204 or reply.headers["Content-Type"] == "application/json"
            return reply.status, json.loads(reply.read() or "null")

    def create(self, **scenario):
        status, made = self.request("POST", "/v1/sandboxes", scenario)
        assert status == 201, made
        return made

    def one_on_each_node(self):
        return {node_of(made): made for made in [self.create() for _ in range(3)]}

    def book(self, made, **options):
        return self.request("POST", f"/s/{made['token']}/tools/book_flight", BOOKING, {}, **options)

    def calls(self, made):
        return self.request("GET", f"/v1/sandboxes/{made['id']}/calls")[1]["calls"]


def node_of(made):
    return made["id"].split("-")[0]


@pytest.fixture
def cluster():
    with ExitStack() as stack:
        yield Cluster(stack)


def test_new_sandboxes_are_spread_evenly_and_their_urls_lead_to_the_proxy(cluster):
    made = [cluster.create() for _ in range(9)]
    assert Counter(map(node_of, made)) == {"a": 3, "b": 3, "c": 3}
    assert all(each["url"] == f"http://localhost:{cluster.port}/s/{each['token']}" for each in made)


def test_a_request_finds_its_node_wherever_the_token_is(cluster):
    for made in cluster.one_on_each_node().values():
        token, tool = made["token"], "/tools/book_flight"
        ways = [
            (f"/s/{token}{tool}", ADMIN),
            (f"/s/{token}/{tool}", {}),
            (tool, {"Authorization": f"bearer {token}"}),
            (tool, {"X-Api-Key": token, "Authorization": "Bearer unused"}),
            (tool, {"X-Goog-Api-Key": token}),
            *((f"{tool}?alt=json&{name}={token}", {}) for name in ["appid", "apikey", "key", "access_token", "token"]),
        ]
        for path, headers in ways:
            assert cluster.request("POST", path, BOOKING, headers)[0] == 200, (path, headers)
        _, fork = cluster.request("POST", f"/v1/sandboxes/{made['id']}/fork")
        assert node_of(fork) == node_of(made)
        assert len(cluster.calls(fork)) == len(ways)
        assert cluster.request("GET", f"/inspect/{made['id']}/bundle")[0] == 200
        assert cluster.request("DELETE", f"/v1/sandboxes/{made['id']}")[0] == 204


def test_a_dead_node_fails_only_its_own_sandboxes_and_new_ones_are_still_made(cluster):
    made = cluster.one_on_each_node()
    assert cluster.book(made["b"])[0] == 200
    cluster.kill("b")
    assert {node_of(cluster.create()) for _ in range(12)} == {"a", "c"}
    assert [cluster.book(made[name])[0] for name in "ac"] == [200, 200]
    for status, body in [cluster.book(made["b"]), cluster.request("POST", f"/v1/sandboxes/{made['b']['id']}/outcome")]:
        assert (status, body["error"]["code"], body["error"]["retryable"]) == (502, "node_down", False)
        assert "the node b is down" in body["error"]["message"]
    assert made["b"]["token"] not in cluster.log.read_text()

    cluster.start_node("b")
    assert cluster.book(made["b"])[0] == 401


def test_any_node_that_is_up_answers_for_the_gate(cluster):
    cluster.kill("b")
    for _ in range(6):
        status, gate = cluster.request("POST", "/v1/gate", {"trials": [{"trial": 0, "verdict": "pass"}]})
        assert (status, gate["passed"]) == (200, True)


def test_with_every_node_dead_the_error_says_so(cluster):
    for name in "abc":
        cluster.kill(name)
    status, body = cluster.request("POST", "/v1/sandboxes")
    assert (status, body["error"]["message"], body["error"]["retryable"]) == (502, "no node is up", True)


@pytest.mark.parametrize("clean", [False, True])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_disconnect_reaches_the_agent_as_a_reset_and_nginx_never_repeats_the_call(cluster, method, clean):
    made = cluster.create(faults=[{"kind": "disconnect", "clean": clean, "skip": 1}])
    path = {"GET": "/gmail/v1/users/me/messages", "POST": "/tools/list_bookings"}[method]
    # The first call leaves a kept-alive connection, on which nginx is keenest to try again.
    with closing(http.client.HTTPConnection("127.0.0.1", cluster.port, timeout=60)) as connection:
        connection.request(method, f"/s/{made['token']}{path}")
        assert connection.getresponse().read()
        connection.request(method, f"/s/{made['token']}{path}")
        with pytest.raises(ConnectionResetError) as caught:
            connection.getresponse()
    assert not isinstance(caught.value, http.client.RemoteDisconnected)
    assert [call["ok"] for call in cluster.calls(made)] == [True, False]


@pytest.mark.parametrize(("fault", "status"), [({"kind": "timeout"}, 504), ({"kind": "error", "status": 502}, 502)])
def test_an_error_that_a_fault_makes_is_passed_on_as_it_is(cluster, fault, status):
    made = cluster.create(faults=[{**fault, "message": "planned"}])
    got, body = cluster.book(made)
    assert (got, body["error"]["message"], len(cluster.calls(made))) == (status, "planned", 1)


def test_a_hung_call_hangs_until_the_agent_gives_up(cluster):
    made = cluster.create(faults=[{"kind": "hang"}])
    with pytest.raises(TimeoutError):
        cluster.book(made, timeout=1)
    deadline = time.monotonic() + 60
    while not cluster.calls(made) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [call["fault"]["kind"] for call in cluster.calls(made)] == ["hang"]


def test_smtp_goes_straight_to_the_port_of_the_node(cluster):
    for made in cluster.one_on_each_node().values():
        with smtplib.SMTP(made["smtp"]["host"], made["smtp"]["port"], "localhost", timeout=60) as smtp:
            smtp.login("agent", made["token"])
            smtp.sendmail("me@example.com", ["jane@example.com"], "Subject: Hello\r\n\r\nHello")
        assert [call["via"] for call in cluster.calls(made)] == ["smtp"]


def test_what_no_single_node_can_answer_is_refused(cluster):
    for path in ["/v1/sandboxes?limit=5", "/metrics"]:
        status, body = cluster.request("GET", path)
        assert (status, body["error"]["code"]) == (400, "per_node")


def test_the_guards_of_a_node_hold_behind_the_proxy(cluster):
    def code(method, path, headers):
        return cluster.request(method, path, None, headers)[1]["error"]["code"]

    assert code("POST", "/v1/sandboxes", {}) == "unauthorized"
    assert code("POST", "/v1/sandboxes", {**ADMIN, "Host": "other.example"}) == "foreign_host"
    assert code("GET", f"/s/d-{'0' * 32}/tools", {}) == "unauthorized"
    assert code("GET", f"/v1/sandboxes/d-{'0' * 42}", ADMIN) == "not_found"
    assert code("POST", "/v1/sandboxes", {**ADMIN, "Content-Length": str(66 << 20)}) == "limit_exceeded"


def test_a_scenario_larger_than_the_default_limit_of_nginx_gets_through(cluster):
    prompt = "x" * (2 << 20)
    assert cluster.create(prompt=prompt)["prompt"] == prompt


def test_a_sandbox_with_a_chosen_token_is_made_on_the_node_that_it_names(cluster):
    for name in "bbcb":
        status, made = cluster.request("POST", f"/v1/sandboxes?token={name}-{'7' * 32}", {})
        assert (status, node_of(made)) == (201, name)
        assert cluster.book(made)[1]["booking_id"] == "BK-0001"
