"""Running an agent under the command line, and servers that stand for hosts outside."""

import contextlib
import json
import os
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
BIN = os.environ["STUNTBOX_BIN"]
# Made up. Every key in these tests has it.
SECRET = "m4deUp7secret9"
MAIL = {"from": "me@example.com", "to": "jane@acme.com", "subject": "Hello", "text": "Hello, Jane."}
SENT = {"created": "emails", "where": {"to": "jane@acme.com"}}
CURL = ["curl", "-sS", "--fail-with-body", "https://api.resend.com/emails", "--json", json.dumps(MAIL)]

assert [name for _, name in socket.if_nameindex()] == ["lo"], "these tests keep real hosts: use tests/run intercept"


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str
    trials: list
    bundles: list
    # All that the command printed, logged and wrote.
    everything: str

    @property
    def results(self):
        return [(trial["verdict"], trial["cause"]) for trial in self.trials]

    @property
    def summary(self):
        return " ".join(trial["summary"] for trial in self.trials)


def run(folder, scenarios, *agent, options=(), env=None, program=(BIN,)):
    scenarios = scenarios if isinstance(scenarios, list) else [scenarios]
    named = [{"name": f"case {place}", **scenario} for place, scenario in enumerate(scenarios)]
    (folder / "cases.json").write_text(json.dumps(named))
    reports = [word for kind in ("json", "junit", "summary", "html") for word in (f"--{kind}", f"out/report.{kind}")]
    command = [*program, "run", "cases.json", "-j1", "--log", "debug", "--keep", "out", *reports, *options]
    environment = {**os.environ, **(env or {})}
    ran = subprocess.run([*command, "--", *agent], cwd=folder, env=environment, capture_output=True, text=True)
    files = {path.name: path.read_text() for path in sorted(folder.glob("out/**/*")) if path.is_file()}
    report = json.loads(files.get("report.json", '{"scenarios": []}'))
    trials = [trial for scenario in report["scenarios"] for trial in scenario["runs"]]
    bundles = [json.loads((folder / trial["bundle"]).read_text()) for trial in trials if trial.get("bundle")]
    everything = "".join([ran.stdout, ran.stderr, *files.values()])
    return Ran(ran.returncode, ran.stdout, ran.stderr, trials, bundles, everything)


def python(code):
    return [sys.executable, "-c", code]


def agent(name, *arguments):
    program = {".py": sys.executable, ".mjs": "node", ".java": "java"}[Path(name).suffix]
    return [program, str(HERE / "agents" / name), *arguments]


@contextlib.contextmanager
def listening(address, serve, port=0):
    """Gives the port, and a list with what `serve` returned for each connection."""
    seen = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            seen.append(None)
            seen[-1] = serve(self.request)

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET

    with Server((address, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1], seen
        finally:
            server.shutdown()


def read_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        head += byte
    return head.decode()


def say_hello(connection):
    head = read_head(connection)
    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello")
    return head


def provider_certificate(folder):
    """The file and a server's context. It is self-signed, and marked as an authority, as OpenSSL does by default."""
    pem, key = folder / "provider.pem", folder / "provider.key"
    names = ["-subj", "/CN=provider.test", "-addext", "subjectAltName=DNS:provider.test"]
    make = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", *names]
    subprocess.run([*make, "-out", pem, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, key)
    return pem, context
