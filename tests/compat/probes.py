"""The facts of what a server offers outside its OpenAPI document. Each is found by asking for it."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
DOORS = [line for line in Path(__file__).with_name("doors.txt").read_text().splitlines() if line[:1].isupper()]
PAGES = ["/", "/docs/", "/inspect/{id}", "/inspect/{id}/bundle", "/inspect/{id}/inbox", "/inspect/{id}/itinerary"]
PAGES += ["/s/{token}/inbox", "/s/{token}/itinerary"]


@contextmanager
def running(program):
    with subprocess.Popen([program, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def ask(method, url, body=None, headers=()):
    try:
        with OPENER.open(urllib.request.Request(url, body, dict(headers), method=method), timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def read(url, body=None):
    status, text = ask("POST" if body else "GET", url, body)
    assert status < 300, text
    return json.loads(text)


def doors(url, routes=DOORS):
    """A vendor's route is there if a request for it is journaled as a call, and is not refused as unknown."""
    for route in routes:
        method, path = route.split()
        for prefix in ["/s/{token}", ""]:
            sandbox = read(f"{url}/v1/sandboxes", b"{}")
            key = {"Authorization": f"Bearer {sandbox['token']}"}
            status, _ = ask(method, url + prefix.format(**sandbox) + path, None, key)
            calls = read(f"{url}/v1/sandboxes/{sandbox['id']}/calls")["calls"]
            # A request that nothing serves is journalled too, under its method and path.
            if calls and status != 405 and status < 500 and not calls[0]["tool"].startswith(f"{method} /"):
                yield f"door {calls[0]['via']} {method} {prefix}{path}"

    sandbox = read(f"{url}/v1/sandboxes", b"{}")
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = f"Bearer {sandbox['token']}"
    for path in ["/s/{token}/mcp", "/s/{token}/mcp/", "/mcp"]:
        if ask("POST", url + path.format(**sandbox), ping, headers)[0] == 200:
            yield f"door mcp POST {path}"


def pages(url):
    sandbox = read(f"{url}/v1/sandboxes", b"{}")
    return (f"page {path}" for path in PAGES if ask("GET", url + path.format(**sandbox))[0] == 200)


def metrics(url):
    return (f"metric {name}" for name in re.findall(r"^# TYPE (.*)", ask("GET", f"{url}/metrics")[1], re.M))
