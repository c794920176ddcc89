"""Resend's Python SDK against the Resend door."""

import pytest
import resend
from resend.exceptions import ResendError

MAIL = {"from": "Acme <hi@acme.dev>", "to": "jane@acme.com", "subject": "Hello", "text": "See you soon."}
ONE_TO_JANE = [{"created": "emails", "where": {"recipients": "jane@acme.com"}}]


@pytest.fixture
def connected(new_sandbox):
    def connect(**scenario):
        sandbox = new_sandbox(**scenario)
        resend.api_url = sandbox.url
        resend.api_key = sandbox.token
        return sandbox

    return connect


def refusal(call, *args, **options):
    with pytest.raises(ResendError) as caught:
        call(*args, **options)
    return int(caught.value.code), caught.value.error_type


def test_a_sent_mail_is_stored_and_can_be_got(connected):
    sandbox = connected()
    more = {
        "text": None,
        "html": "<p>Hi <b>Jane</b></p>",
        "cc": ["gone@bounce.test"],
        "tags": [{"name": "kind", "value": "greeting"}],
        "attachments": [{"filename": "a.txt", "content": list(b"one\r\ntwo")}],
    }
    got = resend.Emails.get(resend.Emails.send(MAIL | more)["id"])
    assert (got["from"], got["to"], got["bcc"]) == (MAIL["from"], ["jane@acme.com"], None)
    assert (got["html"], got["tags"], got["last_event"]) == (more["html"], more["tags"], "bounced")
    mail = sandbox.state("emails")["EM-0001"]
    assert (mail["body"], mail["attachments"][0]["text"]) == ("Hi Jane", "one\r\ntwo")
    assert refusal(resend.Emails.get, "IN-0001") == (404, "not_found")


def test_a_batch_is_listed_page_by_page_in_both_directions(connected):
    connected()
    assert len(resend.Batch.send([MAIL] * 5)["data"]) == 5

    def page(**params):
        reply = resend.Emails.list({"limit": 2, **params})
        return [int(mail["id"][3:]) for mail in reply["data"]], reply["has_more"]

    assert [page(), page(after="EM-0004"), page(after="EM-0002")] == [([5, 4], True), ([3, 2], True), ([1], False)]
    assert [page(before="EM-0001"), page(before="EM-0003")] == [([3, 2], True), ([5, 4], False)]


def test_one_bad_mail_stops_a_strict_batch_but_not_a_permissive_one(connected):
    sandbox = connected(expect=ONE_TO_JANE)
    batch = [MAIL | {"to": "jane"}, MAIL]
    assert refusal(resend.Batch.send, batch) == (422, "validation_error")
    reply = resend.Batch.send(batch, {"batch_validation": "permissive"})
    assert (reply["data"], [error["index"] for error in reply["errors"]]) == ([{"id": "EM-0001"}], [0])
    assert sandbox.outcome()["verdict"] == "pass"


def test_a_refused_mail_is_journalled_and_stores_nothing(connected):
    sandbox = connected(expect=[{"not_called": "send_email", "args": {"to": "jane@acme.com"}}])
    assert refusal(resend.Emails.send, MAIL | {"subject": None}) == (422, "missing_required_field")
    assert refusal(resend.Emails.send, MAIL | {"from": "me"}) == (422, "validation_error")
    assert refusal(resend.Emails.send, MAIL | {"replyTo": "a@b.co"}) == (422, "validation_error")
    assert refusal(resend.Emails.send, MAIL, {"idempotency_key": "k" * 257}) == (400, "invalid_idempotency_key")
    assert refusal(resend.Emails.send, MAIL | {"scheduled_at": "in 1 hour"})[0] == 501
    outcome = sandbox.outcome()
    assert (outcome["cause"], outcome["changes"]) == ("forbidden", [])


def test_a_key_makes_the_retry_after_a_timeout_safe_for_a_day(connected):
    sandbox = connected(faults=[{"tool": "send_email", "kind": "timeout", "when": "after"}], expect=ONE_TO_JANE)
    key = {"idempotency_key": "welcome/jane"}
    assert refusal(resend.Emails.send, MAIL, key) == (504, "application_error")
    assert resend.Emails.send(MAIL, key)["id"] == "EM-0001"
    assert refusal(resend.Emails.send, MAIL | {"html": "<p>Hi</p>"}, key) == (409, "invalid_idempotent_request")
    assert sandbox.outcome()["verdict"] == "pass"
    sandbox.control("POST", "/clock", {"advance_seconds": 24 * 3600})
    assert [resend.Emails.send(MAIL, key)["id"] for _ in range(2)] == ["EM-0002"] * 2
