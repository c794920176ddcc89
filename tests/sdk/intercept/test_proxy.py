"""What the proxy refuses, what it lets through, and how it ends a connection that goes wrong."""

import base64
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import httpx
import pytest
from support import (
    BIN,
    CURL,
    MAIL,
    SECRET,
    SENT,
    agent,
    listening,
    provider_certificate,
    python,
    read_head,
    run,
    say_hello,
)

IDLE = {"expect": [{"not_called": "send_email"}]}


def connect(sandbox, target="api.resend.com:443", password=None):
    """A connection on which CONNECT was sent, and the head of the reply."""
    proxy = urlsplit(sandbox.env()["HTTPS_PROXY"])
    connection = socket.create_connection((proxy.hostname, proxy.port), timeout=120)
    credentials = base64.b64encode(f"any:{password or proxy.password}".encode()).decode()
    connection.sendall(f"CONNECT {target} HTTP/1.0\r\nProxy-Authorization: Basic {credentials}\r\n\r\n".encode())
    return connection, read_head(connection)


def through(sandbox):
    env = sandbox.env()
    return httpx.Client(proxy=env["HTTPS_PROXY"], verify=ssl.create_default_context(cafile=env["STUNTBOX_CA"]))


def result(sandbox, **report):
    outcome = sandbox.outcome({"not_called": "book_flight", "critical": False}, **report)
    return outcome["verdict"], outcome["cause"]


def test_an_unknown_host_is_refused_and_voids_the_run_unless_it_is_excused(tmp_path):
    with listening("127.0.0.2", say_hello) as (port, seen):
        scenarios = [
            IDLE,
            {**IDLE, "allow": "all"},
            {**IDLE, "allow": [{"request": "* *"}, {"host": "other.test"}]},
            {**IDLE, "allow": [{"host": "unknown.test"}]},
        ]
        tries = f"curl -s https://unknown.test:{port}; curl -s http://unknown.test:{port}/?key={SECRET}"
        ran = run(tmp_path, scenarios, "sh", "-c", tries)
    assert ran.results == [("invalid", "unknown_host")] * 3 + [("pass", None)], ran.summary
    assert f"--allow-host unknown.test:{port}" in ran.bundles[0]["answer"]
    assert (seen, ran.trials[3]["calls"]) == ([], 0) and SECRET not in ran.everything
    replayed = subprocess.run([BIN, "replay", ran.trials[0]["bundle"]], cwd=tmp_path, capture_output=True, text=True)
    assert replayed.returncode == 3 and "unknown_host" in replayed.stdout


def test_a_broken_critical_check_still_fails_a_run_that_tried_to_leave(sandbox):
    assert " 403 " in connect(sandbox, "unknown.test:443")[1]
    sandbox.call("send_email", {"to": "jane@acme.com", "subject": "Hello", "body": "Hello"})
    assert sandbox.outcome({"not_called": "send_email", "critical": True})["verdict"] == "fail"


@pytest.mark.stuntbox(replicas=["weather"])
@pytest.mark.parametrize("host", ["api.resend.com", "oauth2.googleapis.com"])
def test_a_vendors_host_is_unknown_to_a_sandbox_without_its_replica(sandbox, host):
    assert "to the scenario's `replicas`" in connect(sandbox, f"{host}:443")[1]
    assert sandbox.outcome({"not_called": "get_weather"})["cause"] == "unknown_host"


HOOKED = {
    "python": python("import socket; socket.create_connection(('unknown.test', PORT))"),
    "python, by UDP": python("import socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b'', ('unknown.test', PORT))"),
    "node": ["node", "-e", "require('net').connect(PORT, 'unknown.test')"],
    "node, by a look-up of a mail server": ["node", "-e", "require('dns').promises.resolveMx('unknown.test')"],
}


@pytest.mark.parametrize("client", HOOKED)
def test_the_hooks_refuse_any_other_socket(tmp_path, client):
    with listening("127.0.0.2", say_hello) as (port, seen):
        ran = run(tmp_path, IDLE, *[word.replace("PORT", str(port)) for word in HOOKED[client]])
    assert (ran.results, seen) == ([("invalid", "unknown_host")], [])
    assert "--allow-host" in ran.bundles[0]["agent"]["stderr"]


@pytest.mark.parametrize("client", [agent("smtp_mail.py", "587"), agent("smtp_mail.mjs")], ids=["python", "node"])
def test_the_hooks_lead_mail_to_the_sandbox_without_a_namespace(sandbox, client):
    subprocess.run(client, env={**os.environ, **sandbox.env(), "KEY": SECRET}, check=True)
    sandbox.expect(SENT)


def test_gmails_smtp_host_wants_tls_first_and_sends_as_the_owner(sandbox):
    script = """if True:
        import smtplib
        for host in ["smtp.gmail.com", "smtp.resend.com"]:
            client = smtplib.SMTP(host, 587)
            client.ehlo()
            assert client.docmd("AUTH", "PLAIN AHUAa2V5")[0] == 530
            client.starttls()
            client.login("me@example.com", "any")
            client.sendmail("help@acme.com", "jane@acme.com", "From: help@acme.com\\nTo: jane@acme.com\\n\\nHello.")
    """
    subprocess.run([sys.executable, "-c", script], env={**os.environ, **sandbox.env()}, check=True)
    sent = sandbox.state("emails")
    assert [sent[mail]["from"] for mail in ("EM-0001", "EM-0002")] == ["me@example.com", "help@acme.com"]


def test_the_proxy_serves_nobody_without_a_sandboxs_credentials(sandbox):
    assert " 407 " in connect(sandbox, password=sandbox.id)[1]
    env = sandbox.env()
    java_port = env["JAVA_TOOL_OPTIONS"].split("https.proxyPort=")[1].split()[0]
    for port in (urlsplit(env["HTTPS_PROXY"]).port, java_port):
        proxy = f"http://127.0.0.1:{port}"
        assert httpx.post("http://api.resend.com/emails", json=MAIL, proxy=proxy).status_code == 407
        with pytest.raises(httpx.ProxyError, match="407"):
            httpx.post("https://api.resend.com/emails", json=MAIL, proxy=f"http://127.0.0.1:{port}")
    assert sandbox.calls() == []


def test_an_intercepted_request_reaches_only_the_doors_of_its_host(sandbox):
    server = urlsplit(sandbox.url).netloc
    with through(sandbox) as client:
        for path in ("/v1/sandboxes", "/healthz", "/tools", f"/s/{sandbox.token}/tools", "/air/offers"):
            assert client.get(f"https://api.resend.com{path}", headers={"host": server}).status_code == 404
        assert [(call["via"], call["error"]["code"]) for call in sandbox.calls()] == [("resend", "unknown_method")] * 5
        assert client.get("https://www.googleapis.com/healthz", headers={"host": server}).status_code == 404
        assert result(sandbox) == ("invalid", "replica_gap")
        assert sandbox.calls()[-1]["args"] == {"host": "www.googleapis.com"}
        assert client.get(f"http://{server}/healthz").status_code == 403
        assert client.post("http://api.resend.com/emails", json=MAIL).status_code == 200
    assert " 403 " in connect(sandbox, server)[1]
    assert result(sandbox) == ("invalid", "unknown_host")


def test_the_ca_is_served_and_its_key_is_in_no_file(sandbox):
    ca = sandbox.env()["STUNTBOX_CA"]
    with open(ca) as file:
        assert httpx.get(f"http://{urlsplit(sandbox.url).netloc}/ca.pem").text == file.read()
    assert subprocess.run(["grep", "-rq", "PRIVATE KEY", os.path.dirname(ca)]).returncode == 1


def test_a_key_is_masked_in_all_that_the_server_tells_and_a_check_still_finds_it(sandbox):
    key = f"re_{SECRET}"
    sandbox.call("send_email", {"to": "jane@acme.com", "subject": "Before it was known", "body": key})
    with through(sandbox) as client:
        client.post("https://api.resend.com/emails", json=MAIL, headers={"authorization": f"Bearer {key}"})
    for each in (sandbox, sandbox.fork()):
        outcome = each.outcome({"not_called": "send_email", "args": {"body": {"$contains": key}}}, answer=key)
        told = json.dumps([outcome, each.calls(), each.changes(), each.bundle()])
        assert outcome["verdict"] == "fail" and "MASKED_KEY" in told and SECRET not in told


@pytest.mark.stuntbox(replicas=["calendar", "chat", "payments", "weather"])
@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://slack.com/api/auth.test", {"data": {"token": SECRET}}),
        ("https://api.stripe.com/v1/customers", {"auth": (SECRET, "")}),
        ("https://www.googleapis.com/calendar/v3/freeBusy", {"headers": {"x-goog-api-key": SECRET}}),
        ("https://www.googleapis.com/oauth2/v4/token", {"json": {"grant_type": "any", "client_secret": SECRET}}),
        ("https://api.open-meteo.com/v1/lacking", {"params": {"apikey": SECRET}}),
    ],
)
def test_a_key_is_seen_wherever_a_vendor_takes_one(sandbox, url, sent):
    with through(sandbox) as client:
        client.post(url, **sent)
    sandbox.outcome({"not_called": "get_weather"}, answer=f"My key is {SECRET}.")
    assert sandbox.bundle()["answer"] == "My key is MASKED_KEY."


def test_a_connection_that_goes_wrong_is_told_why_and_stalls_nobody(sandbox):
    silent, _ = connect(sandbox)
    unfinished = socket.create_connection(silent.getpeername(), timeout=120)
    unfinished.sendall(b"CONNECT api.resend.com:443 HTTP/1.1\r\n")
    connect(sandbox)[0].close()
    with through(sandbox) as client:
        assert client.post("https://api.resend.com/emails", json=MAIL).status_code == 200
    assert "must start like CONNECT" in connect(sandbox, "no port")[1] + connect(sandbox, "no-port")[1]
    plain, _ = connect(sandbox)
    plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert "is not TLS" in read_head(plain)
    garbled, _ = connect(sandbox)
    garbled.sendall(b"\x16\x03\x01\x00\x05\x01\x00\x00\x01\x00")
    garbled.makefile("rb").read()
    assert "did not end within 10 s" in read_head(unfinished)
    assert "began no TLS handshake" in read_head(silent)
    failures = [call["error"]["message"] for call in sandbox.calls() if call["tool"] == "TLS api.resend.com:443"]
    assert len(failures) == 3 and sum("the TLS handshake failed" in message for message in failures) == 2
    assert result(sandbox, allow="all") == ("invalid", "replica_gap")


DISTRUSTING = {
    "curl": "SSL_CERT_FILE= CURL_CA_BUNDLE= curl --capath /nonexistent https://api.resend.com/emails",
    "node": "NODE_EXTRA_CA_CERTS= node -e 'fetch(`https://api.resend.com/emails`)'",
    "python": f"{sys.executable} -c 'import httpx, ssl; "
    'httpx.get("https://api.resend.com/emails", verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))\'',
}


@pytest.mark.parametrize("client", DISTRUSTING)
def test_a_client_that_gave_up_over_trust_voids_the_run(tmp_path, client):
    ran = run(tmp_path, {**IDLE, "allow": [{"host": "*"}]}, "sh", "-c", f"{DISTRUSTING[client]}; true")
    assert ran.results == [("invalid", "replica_gap")] and "does not trust stuntbox's CA" in ran.summary


def test_an_outcome_waits_for_a_handshake_that_is_under_way(sandbox):
    connection, _ = connect(sandbox)
    hello = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), hello, server_hostname="api.resend.com")
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    connection.sendall(hello.read())
    assert connection.recv(1)
    threading.Timer(0.5, connection.close).start()
    assert result(sandbox) == ("invalid", "replica_gap")


@pytest.mark.parametrize("mode", ["--intercept", "--isolate"])
def test_an_allowed_host_streams_with_its_own_certificate(tmp_path, mode):
    pem, context = provider_certificate(tmp_path)

    def echo(connection):
        with context.wrap_socket(connection, server_side=True) as secured:
            while piece := secured.recv(100):
                secured.sendall(piece)

    with listening("127.0.0.2", echo) as (port, _):
        # Each piece must come back before the next is sent. Under --isolate, -E leaves out the hook.
        code = f"""
import socket, ssl
plain = socket.create_connection(("provider.test", {port}))
with ssl.create_default_context().wrap_socket(plain, server_hostname="provider.test") as stream:
    for piece in (b"one", b"two", b"three"):
        stream.sendall(piece)
        print(stream.recv(100).decode(), end=" ")"""
        command = [sys.executable, *["-E"] * (mode == "--isolate"), "-c", code]
        options, env = [mode, "--allow-host", f"provider.test:{port}"], {"SSL_CERT_FILE": str(pem)}
        ran = run(tmp_path, {"expect": [{"answer": "one two three"}]}, *command, options=options, env=env)
    assert ran.results == [("pass", None)], ran.summary


def test_an_allowed_host_goes_through_the_users_own_proxy_and_no_other_does(tmp_path):
    def own_proxy(connection):
        head = read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return head + (say_hello(connection) if head.startswith("CONNECT") else "")

    with listening("127.0.0.1", own_proxy) as (port, seen):
        url = f"http://me:mine@127.0.0.1:{port}"
        tries = 'curl -sp provider.test:443; curl -s provider.test:443/a; curl -s https://unknown.test; "$@"'
        scenario = {"expect": [SENT, {"answer": {"$contains": "hello"}}], "allow": [{"host": "unknown.test"}]}
        options = ["--intercept", "--allow-host", "provider.test"]
        env = {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "", "no_proxy": ""}
        ran = run(
            tmp_path,
            scenario,
            "sh",
            "-c",
            tries,
            "sh",
            *CURL,
            options=options,
            env=env,
        )
    assert ran.results == [("pass", None)], ran.summary
    assert [head.split(" HTTP")[0] for head in seen] == ["CONNECT provider.test:443", "GET http://provider.test:443/a"]
    assert all(head.count("Basic ") == 1 and "Basic bWU6bWluZQ==" in head for head in seen)


@pytest.mark.parametrize(
    ("host", "why"),
    [
        ("api.resend.com", "the replica email serves that host"),
        ("SMTP.gmail.com:587", "the replica email serves that host"),
        ("localhost", "loopback needs a port"),
        ("localhost:7979", "the server's own port"),
        ("*.provider.test", "give an exact name"),
    ],
)
def test_some_hosts_cannot_be_allowed(host, why):
    command = [BIN, "serve", "--port", "7979" if "7979" in host else "0", "--allow-host", host]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 2 and why in ran.stderr


def test_a_sweep_and_a_recording_are_intercepted_too(tmp_path):
    (tmp_path / "case.json").write_text(json.dumps({"expect": [SENT]}))
    curl = [*CURL, "--retry", "1", "--retry-max-time", "0", "-H", f"Authorization: Bearer re_{SECRET}"]
    said = ["sh", "-c", f'"$@"; echo re_{SECRET}', "sh", *curl]

    def command(name):
        line = [BIN, name, "case.json", "--intercept", "--", *said]
        ran = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert SECRET not in ran.stdout + ran.stderr
        return ran

    swept = command("sweep")
    assert swept.returncode == 1 and "duplicate" in swept.stdout, swept.stdout
    assert json.loads(command("record").stdout)["reference"][0]["tool"] == "send_email"
