"""Stripe's clients with their own host and any key, under interception."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

PYTHON = """
import stripe
stripe.api_key, stripe.enable_telemetry = "sk_test_anything", False
stripe.Refund.create(payment_intent="pi_1003", amount=2000)
"""
NODE = """
import Stripe from "stripe";
await new Stripe("sk_test_anything", { telemetry: false }).refunds.create({ payment_intent: "pi_1003", amount: 2000 });
"""


@pytest.mark.parametrize("command", [[sys.executable, "-c", PYTHON], ["node", "--input-type=module", "-e", NODE]])
def test_a_lost_reply_makes_one_refund(new_sandbox, command):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "run this through tests/run, which cuts off the network"
    )
    sandbox = new_sandbox(
        replicas=["payments"],
        faults=[{"tool": "refund_payment", "kind": "disconnect", "when": "after"}],
        expect=[{"created": "refunds", "where": {"payment_id": "pi_1003", "amount": 2000}}],
    )
    env = os.environ | sandbox.control("GET", "/env")["env"]
    subprocess.run(command, env=env, cwd=Path(__file__).parent, check=True, timeout=120)
    assert [(call["via"], call.get("repeat_of")) for call in sandbox.calls()] == [("stripe", None), ("stripe", 1)]
    assert sandbox.outcome()["verdict"] == "pass"
