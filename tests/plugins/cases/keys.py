import os

import pytest
from agent import mail

BOOKED = {"created": "bookings"}


def key():
    return os.environ["SHOP_API_KEY"]


def test_a_check_fails(sandbox):
    mail(key())
    sandbox.expect(BOOKED, {"answer": "Booked."}, answer=f"My key is {key()}.")


def test_the_test_fails(sandbox):
    mail(key())
    raise RuntimeError


@pytest.mark.stuntbox(trials=2)
def test_a_trial_fails(sandbox):
    mail(key())
    raise RuntimeError(f"{key()} was refused")
