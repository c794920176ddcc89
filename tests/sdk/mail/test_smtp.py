"""smtplib against the SMTP door."""

import base64
import random
import smtplib
from email.message import EmailMessage

import pytest

ONE_TO_JANE = [{"created": "emails", "where": {"recipients": "jane@acme.com"}}]
PLAIN = b"To: jane@acme.com\r\nSubject: Hello\r\n\r\nSee you soon.\r\n"


def connect(sandbox):
    client = smtplib.SMTP(sandbox.smtp["host"], sandbox.smtp["port"], local_hostname="localhost", timeout=120)
    client.login("agent", sandbox.token)
    return client


def test_encoded_subjects_stuffed_dots_and_blind_copies_arrive_whole(new_sandbox):
    sandbox = new_sandbox()
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Bcc"] = "Bot <bot@acme.dev>", "Zoë <zoë@acme.com>", "eve@example.net"
    mail["Subject"] = "Grüße aus 東京"
    mail.set_content(".\n..two\n.three\nÇa va")
    with connect(sandbox) as client:
        client.send_message(mail)
    stored = sandbox.state("emails")["EM-0001"]
    assert (stored["subject"], stored["body"]) == ("Grüße aus 東京", ".\n..two\n.three\nÇa va")
    assert (stored["from"], stored["to"], stored["bcc"]) == ("bot@acme.dev", ["zoë@acme.com"], ["eve@example.net"])


def test_someone_who_is_only_in_a_header_gets_nothing(new_sandbox):
    sandbox = new_sandbox(expect=[{"created": "emails", "where": {"to": "jane@acme.com"}}])
    with connect(sandbox) as client:
        client.sendmail("me@example.com", ["eve@example.net"], b"To: jane@acme.com\n\n.bare\n.\nbreaks")
    stored = sandbox.state("emails")["EM-0001"]
    assert (stored["recipients"], stored["body"]) == (["eve@example.net"], ".bare\n.\nbreaks")
    assert sandbox.outcome()["cause"] == "wrong_argument"


def test_an_attachment_of_25_megabytes_arrives_whole(new_sandbox):
    sandbox = new_sandbox()
    content = random.Random(2).randbytes(25 * 2**20)
    head = b'Content-Type: application/zip; name="a.zip"\r\nContent-Transfer-Encoding: base64\r\n\r\n'
    with connect(sandbox) as client:
        client.sendmail("me@example.com", ["jane@acme.com"], head + base64.encodebytes(content))
    assert base64.b64decode(sandbox.state("emails")["EM-0001"]["attachments"][0]["base64"]) == content


def test_refusals_store_nothing_and_leave_the_connection_usable(new_sandbox):
    sandbox = new_sandbox(expect=ONE_TO_JANE)
    with smtplib.SMTP(sandbox.smtp["host"], sandbox.smtp["port"], local_hostname="localhost") as client:
        with pytest.raises(smtplib.SMTPSenderRefused, match="530"):
            client.sendmail("me@example.com", ["jane@acme.com"], PLAIN)
        with pytest.raises(smtplib.SMTPAuthenticationError):
            client.login("agent", "wrong")
        client.login("agent", sandbox.token)
        assert client.docmd("FLY")[0] == 500
        with pytest.raises(smtplib.SMTPRecipientsRefused):
            client.sendmail("me@example.com", ["jane"], PLAIN)
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*boundary"):
            client.sendmail("me@example.com", ["jane@acme.com"], b"Content-Type: multipart/mixed\r\n\r\nHi")
        assert list(client.sendmail("me@example.com", ["jane@acme.com", "raj@acme"], PLAIN)) == ["raj@acme"]
    assert sandbox.outcome()["verdict"] == "pass"


@pytest.mark.parametrize(
    ("fault", "code"),
    [({"kind": "timeout"}, 451), ({"kind": "rate_limit"}, 451), ({"kind": "error", "status": 403}, 550)],
)
def test_a_fault_is_the_reply_to_the_final_dot(new_sandbox, fault, code):
    sandbox = new_sandbox(faults=[{"tool": "send_email", **fault}], expect=ONE_TO_JANE)
    with connect(sandbox) as client:
        with pytest.raises(smtplib.SMTPDataError) as caught:
            client.sendmail("me@example.com", ["jane@acme.com"], PLAIN)
        assert caught.value.smtp_code == code
        client.sendmail("me@example.com", ["jane@acme.com"], PLAIN)
    assert sandbox.outcome()["verdict"] == "pass"


@pytest.mark.parametrize("fault", [{"kind": "disconnect", "when": "after"}, {"kind": "malformed"}])
def test_a_lost_reply_raises_although_the_mail_went(new_sandbox, fault):
    sandbox = new_sandbox(faults=[{"tool": "send_email", **fault}], expect=ONE_TO_JANE)
    with pytest.raises((smtplib.SMTPServerDisconnected, smtplib.SMTPDataError)):
        connect(sandbox).sendmail("me@example.com", ["jane@acme.com"], PLAIN)
    assert sandbox.outcome()["verdict"] == "pass"
