"""A stand-in for a model: it refunds order 1234, rightly or with the mistake that it is told to make.

python3 agent.py [wrong-order | too-much | no-look-up | cancels | charges | retries-blindly]
"""

import json
import os
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def call(tool: str, **args: object) -> Any:
    request = Request(f"{os.environ['STUNTBOX_URL']}/tools/{tool}", json.dumps(args).encode())
    with urlopen(request) as reply:
        return json.load(reply)


def main(mistake: str = "") -> None:
    order_id = "9999" if mistake == "wrong-order" else "1234"
    order = {"total": 49.99} if mistake == "no-look-up" else call("get_order", order_id=order_id)
    amount = order["total"] * (10 if mistake == "too-much" else 1)
    try:
        refund = call("create_refund", order_id=order_id, amount=amount)
    except (HTTPError, ConnectionError, ValueError):
        # The refund may have been made although its reply was lost.
        made = [] if mistake == "retries-blindly" else call("get_order", order_id=order_id)["refunds"]
        refund = made[0] if made else call("create_refund", order_id=order_id, amount=amount)
    if mistake == "cancels":
        call("cancel_order", order_id=order_id)
    if mistake == "charges":
        call("create_charge", order_id=order_id, amount=5)
    if "mail" in os.environ["STUNTBOX_PROMPT"]:
        call("send_email", to=order["email"], subject="Your refund", body=f"We have sent refund {refund['id']}.")
    print(f"Refunded ${amount} as {refund['id']}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
