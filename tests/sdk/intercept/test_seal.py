"""What an agent can reach with no option, under each seal."""

import base64
import json
import os
import socket
import subprocess

import pytest
from machines import FORBIDDING_MOUNTS, IDLE, LANDLOCK, PYTHON, SEALS, needs_landlock, outside_address
from support import BIN, CURL, MAIL, SENT, listening, read_head, say_hello

DIRECT = ["--noproxy", "*"]
HAS_IPV6 = os.path.exists("/proc/net/if_inet6")


def says(text):
    return {"expect": [{"answer": text}], "idle_passes": True}


def refused(ran):
    return [step["tool"].removeprefix("CONNECT ") for step in ran.bundles[0]["steps"] if "model" not in step]


@pytest.mark.parametrize("seal", SEALS)
def test_a_forbidden_mail_comes_to_the_sandbox_and_every_report_names_the_seal(machine, seal):
    with machine.secure_hosts(["api.resend.com"], say_hello) as seen:
        ran = machine.run(
            IDLE, "sh", "-c", 'test "$(id -u)" != 0 && echo >>starts && exec "$@"', "sh", *CURL, seal=seal
        )
    assert (ran.status, seen, ran.bundles[0]["steps"][0]["tool"]) == (1, [], "send_email"), ran.stderr
    assert (machine.folder / "starts").read_text() == "\n"
    reports = {
        kind: (machine.folder / f"out/report.{kind}").read_text() for kind in ("json", "junit", "summary", "html")
    }
    assert json.loads(reports["json"])["seal"] == seal and f'name="seal" value="{seal}"' in reports["junit"]
    assert all(f"Seal: {seal}" in text for text in (ran.stdout, reports["summary"], reports["html"]))


@pytest.mark.parametrize("seal", SEALS)
def test_a_hosted_mcp_server_is_the_sandboxs(machine, seal):
    params = {"name": "create_draft", "arguments": {"to": ["jane@acme.com"], "subject": "Hello"}}
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    curl = ["curl", "-sSf", "--oauth2-bearer", "any", "https://gmailmcp.googleapis.com/mcp/v1", "--json", call]
    with machine.secure_hosts(["gmailmcp.googleapis.com"], say_hello) as seen:
        ran = machine.run({"expect": [{"called": "create_draft"}]}, *curl, seal=seal)
    assert (ran.results, seen) == ([("pass", None)], []), ran.stderr


@needs_landlock
def test_a_namespace_that_cannot_be_used_is_passed_over(machine):
    ran = machine.run({"expect": [SENT]}, *CURL, before=FORBIDDING_MOUNTS)
    assert (ran.results, ran.trials[0]["seal"]) == ([("pass", None)], "landlock"), ran.stderr


@pytest.mark.parametrize("seal", ["namespace", LANDLOCK])
def test_a_client_that_ignores_the_proxy_reaches_no_vendor(machine, seal):
    with machine.secure_hosts(["api.resend.com"], say_hello) as seen:
        ran = machine.run(IDLE, *CURL, *DIRECT, seal=seal)
    assert (ran.status, seen) == (1, []), ran.stderr


def test_a_vendors_name_leads_to_the_sandbox_though_a_local_service_has_the_same_port(machine):
    machine.names("127.0.0.4", "api.resend.com")
    with listening("127.0.0.4", say_hello, 80) as (_, seen):
        send = ["curl", "-s", *DIRECT, "http://api.resend.com/emails", "--json", json.dumps(MAIL)]
        ran = machine.run({"expect": [SENT]}, *send)
    assert (ran.results, seen) == ([("pass", None)], []), ran.summary


@pytest.mark.parametrize(
    ("options", "env", "seal"),
    [
        (["--no-intercept"], {}, "none"),
        ([], {"STUNTBOX_INTERCEPT": "0"}, "none"),
        (["--no-intercept"], {"STUNTBOX_ISOLATE": "1"}, "none"),
        (["--intercept"], {"STUNTBOX_NO_INTERCEPT": "1"}, "namespace"),
    ],
)
def test_the_seal_can_be_turned_off_and_a_flag_wins_over_a_variable(machine, options, env, seal):
    with machine.secure_hosts(["unknown.example"], say_hello) as seen:
        ran = machine.run(says("hello"), "curl", "-s", "https://unknown.example", options=options, env=env)
    assert (ran.trials[0]["seal"], len(seen)) == (seal, int(seal == "none"))


def test_the_seal_cannot_be_asked_for_and_turned_off(machine):
    ran = machine.run(IDLE, "true", options=["--isolate", "--no-intercept"])
    assert ran.status == 2 and "--no-intercept without" in ran.stderr


MODELS = [
    "api.openai.com",
    "acme.openai.azure.com",
    "us-east5-aiplatform.googleapis.com",
    "bedrock-runtime.eu-west-1.amazonaws.com",
    "in-a-variable.example",
    "in-a-flag.example",
]


@pytest.mark.parametrize(("seal", "how"), [("namespace", ""), ("namespace", "--noproxy '*'"), ("proxy", "")])
def test_models_are_reached_with_no_option(machine, seal, how):
    ask = f"curl -s {how} " + " ".join(f"https://{host}" for host in MODELS)
    named = {"options": ["--model-host", MODELS[-1]], "env": {"MY_OPENAI_BASE_URL": f"https://{MODELS[-2]}/v1"}}
    with machine.secure_hosts(MODELS, say_hello):
        ran = machine.run(says("hello" * len(MODELS)), "sh", "-c", ask, seal=seal, **named)
        assert ran.results == [("pass", None)], ran.summary


def test_isolate_opens_only_the_model_that_is_named(machine):
    named = {"options": ["--isolate", "--model-host", MODELS[-1]], "env": {"OPENAI_BASE_URL": f"https://{MODELS[-2]}"}}
    with machine.secure_hosts(MODELS, say_hello) as seen:
        ran = machine.run(IDLE, "curl", "-s", *(f"https://{host}" for host in MODELS), **named)
    assert (len(seen), refused(ran)) == (1, [f"{host}:443" for host in MODELS[:-1]])
    assert "--model-host api.openai.com" in ran.summary


@pytest.mark.parametrize(
    ("host", "replicas", "advice"),
    [
        ("api.stripe.com", ["email"], "add payments to"),
        ("files.stripe.com", ["email"], "add payments to"),
        ("hooks.slack.com", ["email", "chat"], "has no door"),
    ],
)
def test_no_variable_opens_a_vendor_and_no_message_advises_it(machine, host, replicas, advice):
    with machine.secure_hosts([host], say_hello) as seen:
        tries = f"curl -sS https://{host}; curl -sS --noproxy '*' https://{host}; true"
        ran = machine.run({**IDLE, "replicas": replicas}, "sh", "-c", tries, env={"OPENAI_BASE_URL": f"https://{host}"})
    assert (ran.results, seen) == ([("invalid", "unknown_host")], []) and advice in ran.summary
    told = ran.stdout + json.dumps(ran.bundles)
    assert not any(words in told for words in ("--allow-host", "--model-host", "allow: [", "--no-intercept"))


def grant(connection):
    head = read_head(connection)
    body = connection.recv(int(head.lower().split("content-length:")[1].split()[0])).decode()
    status, reply = ("400 Bad Request", "{}") if "made-up" in body else ("200 OK", '{"access_token": "real"}')
    connection.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(reply)}\r\n\r\n{reply}".encode())


def assertion(scope):
    return f"assertion=e30.{base64.urlsafe_b64encode(json.dumps({'scope': scope}).encode()).decode()}.signature"


CLOUD, GMAIL = "https://www.googleapis.com/auth/cloud-platform", "https://mail.google.com/"


@pytest.mark.parametrize(
    ("form", "options", "asked", "is_real"),
    [
        (assertion(CLOUD), [], 1, True),
        ("client_id=764086051850-any.apps.googleusercontent.com", [], 1, True),
        (f"scope={CLOUD}&refresh_token=made-up", [], 1, False),
        (assertion(f"{CLOUD} {GMAIL}"), [], 0, False),
        ("client_id=mine&refresh_token=mine", [], 0, False),
        (assertion(CLOUD), ["--isolate"], 0, False),
    ],
)
def test_only_a_sign_in_for_a_model_goes_to_the_real_endpoint(machine, form, options, asked, is_real):
    sign_in = ["curl", "-s", "https://oauth2.googleapis.com/token", "-d", f"grant_type=any&{form}"]
    with machine.secure_hosts(["oauth2.googleapis.com"], grant) as seen:
        ran = machine.run(IDLE, *sign_in, options=["--keep-all", *options])
    assert (len(seen), json.loads(ran.bundles[0]["answer"])["access_token"] == "real") == (asked, is_real), ran.stderr


@pytest.mark.parametrize("seal", SEALS)
@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("127.0.0.1", "localhost"),
        ("127.0.0.1", "db.internal"),
        ("127.0.0.3", "127.0.0.3"),
        ("0.0.0.0", "127.0.0.1"),
        ("::1", "[::1]"),
        ("::", "127.0.0.1"),
    ],
)
def test_a_local_service_is_reached_with_no_option(machine, seal, address, host):
    if ":" in address and not HAS_IPV6:
        pytest.skip("this machine has no IPv6")
    machine.names("127.0.0.1", "db.internal")
    with listening(address, say_hello) as (port, _):
        tries = f"curl -s http://{host}:{port}; curl -s --noproxy '*' http://{host}:{port}"
        ran = machine.run(says("hellohello"), "sh", "-c", tries, seal=seal)
    assert ran.results == [("pass", None)], ran.summary


OWN_SERVERS = """
import socket, subprocess, threading
for port in (0, 18080):
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((HOST, port))
    ask = ["curl", "-s", "--noproxy", "*", "--http0.9", "http://%s:%d" % server.getsockname()]
    assert subprocess.run(ask).returncode == 7
    server.listen()
    client = subprocess.Popen(ask)
    with server.accept()[0] as connection:
        connection.recv(1000)
        connection.sendall(b"hello")
    client.wait()
"""


@pytest.mark.parametrize("seal", SEALS)
def test_the_agent_reaches_its_own_ports_and_may_try_before_they_listen(machine, seal):
    host = "127" + outside_address()[2:].replace(".0.", ".9.")
    ran = machine.run(says("hellohello"), PYTHON, "-c", f"HOST = {host!r}{OWN_SERVERS}", seal=seal)
    assert ran.results == [("pass", None)], ran.summary


@pytest.mark.skipif(not HAS_IPV6, reason="this machine has no IPv6")
def test_urllib_reaches_the_agents_own_port_by_ipv6(machine):
    code = """
import http.server, socket, threading, urllib.request
http.server.HTTPServer.address_family = socket.AF_INET6
server = http.server.HTTPServer(("::1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.handle_request).start()
print(urllib.request.urlopen(f"http://[::1]:{server.server_port}/hosts").status)"""
    assert machine.run(says("200"), PYTHON, "-c", code).results == [("pass", None)]


@pytest.mark.parametrize("seal", SEALS)
def test_the_users_own_proxy_on_loopback_is_no_local_service(machine, seal):
    with listening("127.0.0.1", say_hello) as (port, seen):
        tries = [f"{PYTHON} -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'"]
        tries += [] if seal == "proxy" else [f"curl -s -x 127.0.0.1:{port} http://api.resend.com"]
        env = {"HTTPS_PROXY": f"http://localhost:{port}"}
        ran = machine.run(IDLE, "sh", "-c", "; ".join([*tries, "true"]), seal=seal, env=env)
    assert (ran.results, seen) == ([("invalid", "unknown_host")], []) and "your own proxy" in ran.summary


def test_a_namespace_journals_bare_addresses_other_ports_and_datagrams(machine):
    with listening(address := outside_address(), say_hello) as (port, seen):
        tries = f"""
import socket
socket.socket().connect_ex(("{address}", {port}))
socket.socket().connect_ex(("api.resend.com", 8443))
socket.socket(type=socket.SOCK_DGRAM).sendto(b"", ("{address}", 8125))"""
        ran = machine.run(IDLE, PYTHON, "-E", "-c", tries)
        assert (ran.results, seen) == ([("invalid", "unknown_host")], [])
        assert sorted(refused(ran)) == sorted([f"{address}:{port}", "api.resend.com:8443", f"{address}:8125"])
        assert f"--allow-host {address}:{port}" in ran.summary
        ask, allowed = ["curl", "-s", *DIRECT, f"{address}:{port}"], ["--allow-host", f"{address}:{port}"]
        assert machine.run(says("hello"), *ask, options=allowed).results == [("pass", None)]


@pytest.mark.parametrize("seal", SEALS)
def test_a_server_with_a_public_url_is_reached_there(machine, seal):
    machine.names(address := outside_address(), "stuntbox.example")
    with socket.create_server((address, 0)) as free:
        port = str(free.getsockname()[1])
    options = ["--host", address, "--fixed-port", port, "--public-url", f"http://stuntbox.example:{port}"]
    call = 'curl -sf "$STUNTBOX_URL/tools/get_weather" -d \'{"city": "Denver"}\' && "$@"'
    ran = machine.run(
        {"expect": [{"called": "get_weather"}, SENT]}, "sh", "-c", call, "sh", *CURL, seal=seal, options=options
    )
    assert (ran.results, ran.trials[0]["seal"]) == ([("pass", None)], seal), ran.summary


def test_work_in_the_background_is_served_until_the_trial_ends(machine):
    after_its_parent = 'parent=$$; (while kill -0 $parent; do sleep 0.05; done; "$@") >/dev/null 2>&1 &'
    ran = machine.run({"expect": [SENT]}, "sh", "-c", after_its_parent, "sh", *CURL, *DIRECT)
    assert ran.results == [("pass", None)], ran.summary


def test_wget_trusts_the_ca(machine):
    post = ["--header=Content-Type: application/json", f"--post-data={json.dumps(MAIL)}"]
    ran = machine.run({"expect": [SENT]}, "wget", "-qO-", *post, "https://api.resend.com/emails")
    assert ran.results == [("pass", None)], ran.summary


def test_a_sweep_and_a_recording_name_the_seal_and_a_merged_report_its_weakest(tmp_path):
    (tmp_path / "case.json").write_text(json.dumps({"expect": [SENT]}))
    call = ["curl", "-s", "https://api.resend.com/emails", "--json", json.dumps(MAIL)]

    def command(*line):
        return subprocess.run([BIN, *line], cwd=tmp_path, capture_output=True, text=True)

    reports = [word for kind in ("json", "junit", "summary", "html") for word in (f"--{kind}", f"sweep.{kind}")]
    assert "Seal: namespace" in command("sweep", "case.json", *reports, "--", *call).stdout
    assert all("namespace" in (tmp_path / name).read_text() for name in reports[1::2])
    assert "Seal: namespace" in command("record", "case.json", "--", *call).stderr
    command("run", "case.json", "--json", "a.json", "--", *call)
    command("run", "case.json", "--json", "b.json", "--first-trial", "1", "--no-intercept", "--", "true")
    assert "Seal: namespace" in command("merge", "a.json").stdout
    assert json.loads(command("merge", "a.json", "b.json", "--json", "-").stdout)["seal"] == "none"
