"""TLS on both sides of the model's door."""

import pytest
from support import listening, provider_certificate, python, run, say_hello

HELLO = {"expect": [{"answer": "hello"}]}


@pytest.fixture
def provider(tmp_path):
    pem, context = provider_certificate(tmp_path)
    context.set_alpn_protocols(["h2", "http/1.1"])

    def serve(connection):
        try:
            with context.wrap_socket(connection, server_side=True) as secured:
                return say_hello(secured)
        except OSError:
            return None

    with listening("127.0.0.2", serve) as (port, seen):
        yield port, seen, {"SSL_CERT_FILE": str(pem)}


@pytest.mark.parametrize(
    ("host", "is_trusted", "result"),
    [
        ("provider.test", True, ("pass", None)),
        ("provider.test", False, ("invalid", "agent_unavailable")),
        ("unknown.test", True, ("invalid", "agent_unavailable")),
    ],
)
def test_a_key_goes_only_to_a_host_that_the_agent_would_have_trusted(tmp_path, provider, host, is_trusted, result):
    port, seen, trust = provider
    options, env = ["--model-host", f"{host}:{port}", "--keep-all"], trust if is_trusted else {}
    ran = run(tmp_path, HELLO, "curl", "-sSf", f"https://{host}:{port}/v1/models", options=options, env=env)
    assert ran.results == [result], ran.summary
    assert any(seen) == (result[0] == "pass") and ran.bundles[0]["steps"][0]["model"]["source"] == "live"


@pytest.mark.parametrize(
    ("protocol", "more"), [("h2", ""), ("http/1.1", "Upgrade: websocket\\r\\n")], ids=["HTTP/2", "WebSocket"]
)
def test_what_cannot_be_read_reaches_the_model_all_the_same(tmp_path, provider, protocol, more):
    port, _, trust = provider
    code = f"""
import socket, ssl
context = ssl.create_default_context()
context.set_alpn_protocols(["{protocol}"])
with context.wrap_socket(socket.create_connection(("provider.test", {port})), server_hostname="provider.test") as it:
    assert it.selected_alpn_protocol() == "{protocol}"
    it.sendall(b"GET / HTTP/1.1\\r\\n{more}\\r\\n")
    print(it.recv(100).split()[-1].decode())"""
    options = ["--model-host", f"provider.test:{port}", "--keep-all"]
    ran = run(tmp_path, HELLO, *python(code), options=options, env=trust)
    assert (ran.results, ran.bundles[0]["steps"]) == ([("pass", None)], []), ran.summary
