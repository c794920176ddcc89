"""A user's agent, whose clients are made at import."""

import json
import subprocess
import sys

import httpx
import openai

EMAILS = "https://api.resend.com/emails"
SENT = {"created": "emails", "where": {"to": "jane@acme.com"}}

HTTP = httpx.Client()
MODEL = openai.OpenAI(api_key="any", max_retries=0)


def letter(subject="Hello"):
    return {"from": "me@example.com", "to": "jane@acme.com", "subject": subject, "text": "Hello, Jane."}


def mail(subject="Hello", client=HTTP):
    return client.post(EMAILS, json=letter(subject)).raise_for_status().json()["id"]


def ask(model=MODEL):
    assert model.chat.completions.create(model="any", messages=[]).choices[0].message.content == "Hello."


def curl(subject="Hello"):
    return ["curl", "-sSf", EMAILS, "--json", json.dumps(letter(subject))]


def python_child(subject="Hello", **options):
    code = "import http.client as h, sys; c = h.HTTPSConnection('api.resend.com'); "
    code += "c.request('POST', '/emails', sys.argv[1]); assert c.getresponse().status == 200"
    subprocess.run([sys.executable, "-c", code, json.dumps(letter(subject))], check=True, **options)


def subjects(sandbox):
    return [call["args"]["subject"] for call in sandbox.calls()]
