"""--isolate, for a user who is not root."""

import base64

import pytest
import support
from machines import IDLE, PYTHON
from support import CURL, HERE, SECRET, SENT, listening, say_hello


@pytest.fixture
def run(machine):
    def isolated(scenarios, *agent, allowed=(), seal="namespace"):
        options = ["--isolate", *(f"--allow-host={host}" for host in allowed)]
        return machine.run(scenarios, *agent, seal=seal, options=options)

    return isolated


@pytest.mark.parametrize("hook", [[], ["-E"]], ids=["hook", "no hook"])
@pytest.mark.parametrize("port", ["587", "465"])
def test_smtplib_reaches_the_sandbox_at_gmails_host(run, port, hook):
    scenarios = [{"expect": [SENT]}, {"expect": [SENT], "faults": [{"kind": "error"}]}]
    ran = run(scenarios, PYTHON, *hook, "-c", (HERE / "agents/smtp_mail.py").read_text(), port)
    assert [verdict for verdict, _ in ran.results] == ["pass", "fail"], ran.stderr
    assert "SMTPDataError: (451" in ran.summary and ran.bundles[0]["steps"][0]["via"] == "smtp"
    encoded = base64.b64encode(f"\0me@example.com\0{SECRET}".encode()).decode()
    assert "AUTH PLAIN MASKED_KEY" in ran.everything and encoded not in ran.everything and SECRET not in ran.everything


def test_nodemailer_reaches_the_sandbox_by_the_name_of_its_service(tmp_path):
    ran = support.run(tmp_path, {"expect": [SENT]}, *support.agent("smtp_mail.mjs"), options=["--isolate"])
    assert ran.results == [("pass", None)], ran.summary


def test_a_client_that_ignores_the_proxy_is_served_and_meets_faults(run):
    scenarios = [{"expect": [SENT]}, {"expect": [SENT], "faults": [{"kind": "disconnect"}]}]
    ran = run(scenarios, "sh", "-c", 'test "$(id -u)" != 0 && exec "$@"', "sh", *CURL, "--noproxy", "*")
    assert [verdict for verdict, _ in ran.results] == ["pass", "fail"], ran.stderr
    assert "Connection reset by peer" in ran.summary


def test_an_agent_that_a_crash_restarts_is_isolated_again(run):
    ran = run({"expect": [SENT], "faults": [{"kind": "crash"}]}, *CURL, "--noproxy", "*")
    assert ran.results == [("fail", "duplicate")], ran.summary


def test_the_sandboxs_own_url_is_served(run):
    call = 'curl -sf "$STUNTBOX_URL/tools/get_weather" -d \'{"city": "Denver"}\''
    assert run({"expect": [{"called": "get_weather"}]}, "sh", "-c", call).results == [("pass", None)]


def test_nothing_leaves_by_name_or_by_address_and_each_try_is_journalled(run):
    with listening("127.0.0.2", say_hello) as (port, seen):
        tries = f"curl -s --noproxy '*' unknown.test:{port} 127.0.0.2:{port}; true"
        ran = run([IDLE, {**IDLE, "allow": [{"host": "unknown.test"}, {"host": "127.0.0.2"}]}], "sh", "-c", tries)
    assert (ran.results, seen) == ([("invalid", "unknown_host"), ("pass", None)], [])
    assert [step["tool"] for step in ran.bundles[0]["steps"]] == ["CONNECT unknown.test", f"CONNECT 127.0.0.2:{port}"]


def test_a_model_on_loopback_is_relayed_only_if_it_is_allowed(run):
    with listening("127.0.0.1", say_hello) as (port, seen):
        scenario, ask = {"expect": [{"answer": "hello"}]}, ["curl", "-s", f"http://localhost:{port}"]
        stopped = run(scenario, *ask)
        assert (stopped.results, seen) == ([("invalid", "unknown_host")], [])
        assert f"--allow-host 127.0.0.1:{port}" in stopped.summary
        for host in ("localhost", "127.0.0.1"):
            assert run(scenario, *ask, allowed=[f"{host}:{port}"]).results == [("pass", None)]


def test_where_there_are_no_namespaces_the_agent_is_never_started(run, machine):
    ran = run(IDLE, "touch", "started", seal="landlock")
    assert ran.status == 2 and "--isolate is not available here" in ran.stderr
    assert not (machine.folder / "started").exists()
