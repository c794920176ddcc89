import json
import os
import socket
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from provider import Provider

HOSTS = ["api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"]

assert [name for _, name in socket.if_nameindex()] == ["lo"], "these tests keep real hosts: use tests/run models"


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    """At the real hosts with TLS, and at `url` without."""
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert(*HOSTS).configure_cert(context)
    servers = secure, plain = [ThreadingHTTPServer(at, Provider) for at in [("127.0.0.2", 443), ("127.0.0.1", 0)]]
    secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    seen = SimpleNamespace(asked=[], other=[], url=f"http://127.0.0.1:{plain.server_port}/v1")
    seen.ca = tmp_path_factory.mktemp("provider") / "ca.pem"
    ca.cert_pem.write_to_path(seen.ca)
    for server in servers:
        server.asked, server.other = seen.asked, seen.other
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield seen
    for server in servers:
        server.shutdown()
        server.server_close()


@dataclass
class Ran:
    status: int
    output: str
    report: dict
    folder: Path
    # What reached the provider meanwhile.
    asked: list
    other: list

    @property
    def trial(self):
        [trial] = self.report["scenarios"][0]["runs"]
        return trial


@pytest.fixture(scope="session")
def stuntbox(provider, tmp_path_factory):
    """Runs a command in a new folder, with no key but those in `env`. A scenario is a path or its content."""
    providers = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "STUNTBOX_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(providers)}

    def run(command, scenario, *options, agent, env):
        folder = tmp_path_factory.mktemp(command)
        if isinstance(scenario, dict):
            (folder / "scenario.json").write_text(json.dumps(scenario))
            scenario = "scenario.json"
        provider.asked.clear()
        provider.other.clear()
        ran = subprocess.run(
            [os.environ["STUNTBOX_BIN"], command, scenario, "--json", "report.json", *options, "--", *agent],
            cwd=folder,
            env={**inherited, "SSL_CERT_FILE": str(provider.ca), **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert ran.returncode != 2, ran.stdout
        report = json.loads((folder / "report.json").read_text())
        return Ran(ran.returncode, ran.stdout, report, folder, list(provider.asked), list(provider.other))

    return run
