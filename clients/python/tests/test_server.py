import gc
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
import stuntbox


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_the_server_ends_with_a_test_process_that_is_killed():
    program = "import stuntbox, sys; client = stuntbox.Client(); print(client.url, flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tests:
        url = tests.stdout.readline().decode().strip()
        assert is_listening(url)
        tests.kill()
    deadline = time.monotonic() + 60
    while is_listening(url):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_closed_clients_server_is_gone_and_that_is_no_tool_error():
    with stuntbox.Client(admin_key="k") as owner:
        sandbox = stuntbox.Client(owner.url, admin_key="k").sandbox()
    with pytest.raises(stuntbox.ApiError, match="unreachable"):
        sandbox.call("list_bookings")


def test_a_server_that_has_died_says_so_and_the_next_sandbox_gets_a_new_one():
    with stuntbox.Client() as client:
        lost = client.sandbox()
        client._server._child.process.kill()
        assert client.sandbox().call("list_bookings") == []
        with pytest.raises(stuntbox.ApiError, match=r"server died \(signal 9\)"):
            lost.call("list_bookings")


def test_a_sandbox_keeps_its_clients_server_alive():
    sandbox = stuntbox.Client().sandbox()
    gc.collect()
    assert sandbox.call("list_bookings") == []


def test_an_agent_cannot_use_the_control_api_of_a_clients_own_server():
    with stuntbox.Client() as owner, pytest.raises(stuntbox.ApiError, match="unauthorized"):
        stuntbox.Client(owner.url).sandbox()


def test_proxy_variables_do_not_apply_to_loopback(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with stuntbox.Client() as client:
            assert client.sandbox().call("list_bookings") == []


def test_a_server_that_cannot_start_says_why(monkeypatch, tmp_path):
    with pytest.raises(stuntbox.ApiError, match="--no-such-option"):
        stuntbox.Client(args=["--no-such-option"])
    monkeypatch.setenv("STUNTBOX_BIN", str(tmp_path / "missing"))
    with pytest.raises(stuntbox.ApiError, match="missing could not be started"):
        stuntbox.Client()


def test_a_url_without_a_scheme_is_refused():
    with pytest.raises(ValueError, match="must be like http://"):
        stuntbox.Client("localhost:7878")
