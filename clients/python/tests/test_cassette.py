"""No model is asked round a cassette that the test's variables call for."""

import os
import socket
import subprocess

import pytest
import stuntbox


@pytest.fixture
def keyless(tmp_path):
    """A server that records, and that takes no model from a test because it has no admin key."""
    command = [os.environ["STUNTBOX_BIN"], "serve", "--cassette", tmp_path]
    env = {"STUNTBOX_PORT": "0", "STUNTBOX_SMTP_PORT": "0"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        yield stuntbox.Client(server.stdout.readline().split()[-1])
        server.terminate()


def test_a_server_that_lacks_what_the_variables_ask_for_is_refused(client, keyless, monkeypatch):
    monkeypatch.setenv("STUNTBOX_CASSETTE", "cassette")
    with pytest.raises(stuntbox.ApiError, match=r"STUNTBOX_CASSETTE is set, but .* has no cassette"):
        client.sandbox().env()
    monkeypatch.setenv("STUNTBOX_OFFLINE", "1")
    with pytest.raises(stuntbox.ApiError, match=r"STUNTBOX_OFFLINE is set, but .* is not offline"):
        keyless.sandbox().env()


def test_a_model_that_the_sandbox_cannot_take_is_reached_only_with_no_cassette(keyless, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as model:
        address = model.getsockname()
        with keyless.sandbox().intercept(), monkeypatch.context() as patch:
            patch.setenv("LLM_BASE_URL", f"http://127.0.0.1:{address[1]}")
            with socket.create_connection(address) as near:
                assert near.getpeername() == address
        monkeypatch.setenv("STUNTBOX_CASSETTE", "cassette")
        with pytest.raises(stuntbox.ApiError, match="needs the admin key"), keyless.sandbox().intercept():
            monkeypatch.setenv("LLM_BASE_URL", f"http://127.0.0.1:{address[1]}")
            with pytest.raises(stuntbox.ApiError, match="cannot take the model"):
                socket.create_connection(address)
