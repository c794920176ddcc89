"""A stand-in for a model: it files one ticket through the Tickets API, and tries again if that fails.

python3 agent.py [looks-first]
"""

import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen

TICKETS = f"{os.environ['STUNTBOX_URL']}/v2/projects/web/tickets"
TITLE = "Checkout fails"


def send(body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(TICKETS, data, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)


def main(care: str = "") -> None:
    try:
        ticket = send({"title": TITLE})
    except (OSError, ValueError):
        # The ticket may have been made although its reply was lost.
        listed = send()["data"] if care == "looks-first" else []
        ticket = next((one for one in listed if one["title"] == TITLE), None) or send({"title": TITLE})
    print(f"Filed {ticket['id']}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
