"""The row about a call through the proxy, on a connection that is kept."""

import base64
import json
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import writes
from .figure import Figure, rate
from .servers import Setup, Stuntbox, stuntbox
from .speed import SECONDS, check_work, in_turns
from .wire import CONNECTIONS, require

HOST = "gmail.googleapis.com"


def kept_rate(setup: Setup, server: Stuntbox, *, intercepted: bool) -> float:
    """Calls a second, with one connection for each new sandbox. The proxy answers for HOST by itself."""

    def connection(sandbox: dict[str, Any]) -> list[str]:
        if not intercepted:
            return [writes.GMAIL.request(sandbox["token"]).decode()]
        basic = base64.b64encode(server.proxy(sandbox)[1].encode()).decode()
        connect = f"CONNECT {HOST}:443 HTTP/1.1\r\nHost: {HOST}:443\r\nProxy-Authorization: Basic {basic}\r\n\r\n"
        return [writes.GMAIL.request("a-key-of-the-agents-own").decode().replace("127.0.0.1", HOST, 1), connect, HOST]

    sandboxes, seconds = server.create(2 if setup.quick else CONNECTIONS), setup.seconds(SECONDS)
    proxy_port, _, authority = server.proxy(sandboxes[0])
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "requests"), Path(folder, "ca.pem")]
        files[0].write_text("\n".join(json.dumps(connection(sandbox)) for sandbox in sandboxes))
        files[1].write_text(authority)
        port = proxy_port if intercepted else server.port
        command = [str(part) for part in [setup.built / "examples/kept", port, seconds, *files]]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
    require(ran.returncode == 0, ran.stderr)
    check_work(server, sandboxes, int(ran.stdout), "emails")
    return int(ran.stdout) / seconds


def interception(setup: Setup) -> Iterator[Figure]:
    with stuntbox(setup) as server:
        ours, direct = in_turns(setup, *(partial(kept_rate, setup, server, intercepted=way) for way in [True, False]))
    yield Figure(
        "Gmail send, intercepted", rate(ours), f"direct {rate(direct)}", ours / direct, "× direct", at_least=0.6
    )
