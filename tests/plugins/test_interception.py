"""A test's calls go to its own sandbox with no option, and to no other test's and no vendor."""

import contextlib
import os
import select
import socket
import socketserver
import subprocess
import threading

import pytest
import stuntbox


@contextlib.contextmanager
def serving(address, handle):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                handle(self.request)

    with socketserver.ThreadingTCPServer((address, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_address[1]
        server.shutdown()


def pipe(near, address):
    with socket.create_connection(address) as far:
        while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
            (far if ready is near else near).sendall(data)


@pytest.fixture
def remote(tmp_path):
    """The port of a server whose files the tests cannot read, as in a container."""
    private = tmp_path / "private"
    private.mkdir()
    script = 'mount -t tmpfs none "$TMPDIR" && exec "$STUNTBOX_BIN" serve --host 127.0.0.3 --port 7878 "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", "--public-url", "http://sandboxes.test:7878"]
    env = {**os.environ, "TMPDIR": str(private), "STUNTBOX_SMTP_PORT": "0"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        yield 7878
        server.terminate()


@pytest.mark.parametrize(("runner", "options"), [("pytest", []), ("vitest", []), ("vitest", ["--pool=threads"])])
def test_clients_and_children_are_intercepted_and_models_and_local_services_answer(run, runner, options):
    ran = run(runner, "defaults", *options, STUNTBOX_ADMIN_KEY="a-key-for-the-tests")
    assert (ran.not_passed, ran.status) == ({}, 0), ran.output
    assert ran.reached == ["at import", "switched off", "no sandbox"]


def test_tests_and_sandboxes_that_run_at_once_each_get_their_own_calls(run, runner):
    ran = run(runner, "at_once")
    assert (ran.not_passed, ran.status, ran.reached) == ({}, 0, ["switched off"]), ran.output


def test_a_call_that_cannot_be_given_to_its_test_reaches_no_one_and_fails_the_run(run, runner):
    ran = run(runner, "strays")
    assert (ran.status, ran.reached) == (1, []), ran.output
    assert "left running called send_email, which no test's checks saw" in ran.output
    assert "belongs to none of the sandboxes" in ran.results["in doubt"]
    assert "unknown_host" in ran.results["unknown host"] and "forbidden" in ran.results["breaks a ban"]
    assert {ran.results[name] for name in ("leaves work running", "hears a model late", "claims the worker")} == {
        "passed"
    }
    assert runner == "vitest" or "nothing_tested" in ran.results["only asks a model"]
    assert "assert" not in ran.results["meets that work"].lower()


def test_a_variable_turns_it_off(run, runner):
    ran = run(runner, "plain", STUNTBOX_NO_INTERCEPT="1")
    assert "missing_step" in ran.results["mails"] and ran.reached == ["Hello"]


def test_a_client_that_read_the_users_own_proxy_at_import_is_intercepted(run, runner):
    def proxy(near):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := near.recv(1)):
            head += byte
        asked.append(head.split()[1].decode())
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        pipe(near, ("127.0.0.2", 443))

    asked = []
    with serving("127.0.0.1", proxy) as port:
        ran = run(runner, "own_proxy", HTTPS_PROXY=f"http://me:mine@127.0.0.1:{port}")
    assert (ran.not_passed, ran.reached) == ({}, ["at import"]), ran.output
    assert asked == ["api.resend.com:443", "api.openai.com:443"]


def test_a_server_on_another_machine_intercepts_too(run, runner, remote):
    ran = run(runner, "plain", STUNTBOX_SERVER=f"http://sandboxes.test:{remote}")
    assert (ran.not_passed, ran.status, ran.reached) == ({}, 0, []), ran.output


def test_a_server_on_another_machine_cannot_keep_a_test_offline(remote, monkeypatch):
    monkeypatch.setenv("STUNTBOX_OFFLINE", "1")
    with pytest.raises(stuntbox.ApiError, match=r"STUNTBOX_OFFLINE is set, but .* is on another machine"):
        stuntbox.Client(f"http://sandboxes.test:{remote}").sandbox().env()


def test_behind_a_balancer_that_takes_no_connect_only_the_test_that_needs_it_fails(run, runner, remote):
    def balancer(near):
        if near.recv(7, socket.MSG_PEEK) != b"CONNECT":
            return pipe(near, ("127.0.0.3", remote))
        near.recv(65536)
        near.sendall(b"HTTP/1.1 405 Not Allowed\r\n\r\n")

    with serving("127.0.0.3", balancer) as port:
        ran = run(runner, "plain", STUNTBOX_SERVER=f"http://sandboxes.test:{port}")
    assert (sorted(ran.not_passed), ran.reached) == (["has a child", "hides its error", "mails"], []), ran.output
    assert (
        "api.resend.com:443 failed before the sandbox could see it: CONNECT got 405" in ran.results["hides its error"]
    )
