"""The world outside, which is a mock, and a user's pytest or vitest on one file of cases."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import xml.etree.ElementTree as xml
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme

HERE = Path(__file__).parent
NODE_CLIENT = HERE.parents[1] / "clients/typescript"
HOSTS = ["api.resend.com", "api.stripe.com", "api.openai.com", "gateway.test", "unknown.test"]

assert [name for _, name in socket.if_nameindex()] == ["lo"], "these tests keep real hosts: use tests/run plugins"


class Outside(BaseHTTPRequestHandler):
    """It answers as a vendor and as a model, and keeps its connections open."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.answer("real")

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path == "/v1/chat/completions":
            self.server.asked.append(sent)
            return self.answer(f"reply {len(self.server.asked)}", 503 if b"Down" in sent else 200)
        self.server.reached.append(json.loads(sent).get("subject") if sent[:1] == b"{" else self.path)
        self.answer("real")

    def answer(self, name, status=200):
        reply = json.dumps({"id": name, "choices": [{"message": {"role": "assistant", "content": "Hello."}}]})
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def outside(tmp_path_factory):
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert(*HOSTS).configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.2", 443), Outside) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.handle_error, server.asked = lambda *_: None, []
        server.ca = tmp_path_factory.mktemp("outside") / "ca.pem"
        ca.cert_pem.write_to_path(server.ca)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@dataclass
class Ran:
    status: int
    output: str
    # By test: "passed", "skipped", or all that its failures and errors say.
    results: dict
    # The subject of each mail that got to the real vendor.
    reached: list

    @property
    def not_passed(self):
        assert self.results, self.output
        return {name: result for name, result in self.results.items() if result != "passed"}


def results_in(junit):
    results = {}
    for case in xml.parse(junit).iter("testcase"):
        said = [f"{it.tag}: {it.get('message')} {it.text}" for it in case if it.tag in ("failure", "error")]
        result = "\n".join(said) or ("passed" if case.find("skipped") is None else "skipped")
        name = case.get("name").removeprefix("test_").replace("_", " ").rpartition(" > ")[2]
        results[name] = result if results.get(name, "passed") == "passed" else results[name]
    return results


@pytest.fixture
def run(outside, tmp_path):
    """run("pytest" or "vitest", the name of a file of cases, *options, **variables)"""

    def run(runner, cases, *options, **variables):
        junit, outside.reached = tmp_path / "junit.xml", []
        if runner == "pytest":
            shutil.copytree(HERE / "cases", tmp_path, dirs_exist_ok=True)
            command = [sys.executable, "-m", "pytest", f"{cases}.py", "-p", "stuntbox._pytest", f"--junitxml={junit}"]
        else:
            command = [NODE_CLIENT / "node_modules/.bin/vitest", "run", "--root", NODE_CLIENT / "tests/fixture"]
            command += [f"{cases}.case.ts", "--reporter=default", "--reporter=junit", f"--outputFile={junit}"]
        trust = dict.fromkeys(["SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"], str(outside.ca))
        env = {**os.environ, **trust, "NO_COLOR": "1", **variables}
        ran = subprocess.run([*command, *options], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert junit.exists(), ran.stdout + ran.stderr
        return Ran(ran.returncode, ran.stdout + ran.stderr, results_in(junit), outside.reached)

    return run


@pytest.fixture(params=["pytest", "vitest"])
def runner(request):
    return request.param
