"""Checks replies against the OpenAPI document that Octokit publishes."""

import functools
import json
import os
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import requests
from jsonschema import Draft4Validator

assert [name for _, name in socket.if_nameindex()] == ["lo"], "these tests keep real hosts: use tests/run sdk-github"

ROOT = Path(__file__).parents[3]
API = "https://api.github.com"
SHOP = "/repos/acme/shop"
# Made up.
TOKEN = "ghp_m4deUp7secret9"
# A file's or a branch's name may have slashes.
PLACEHOLDER = r"(?P<long>\{(?:path|ref|basehead)\})|\{\w+\}"


def with_nulls(schema):
    """OpenAPI's `nullable` in the words of JSON Schema."""
    return {"anyOf": [{"type": "null"}, schema]} if schema.pop("nullable", None) is True else schema


@functools.cache
def document():
    text = (ROOT / "specs/node_modules/@octokit/openapi/generated/api.github.com.json").read_text()
    return json.loads(text, object_hook=with_nulls)


@functools.cache
def pattern(template):
    return re.compile(re.sub(PLACEHOLDER, lambda found: ".*" if found["long"] else "[^/]+", template))


def route_of(verb, url):
    """Of the document's paths that fit, the one with the most fixed text."""
    path = urlsplit(url).path
    near = (one for one, methods in document()["paths"].items() if verb.lower() in methods and one[:4] == path[:4])
    fitting = [one for one in near if pattern(one).fullmatch(path)]
    return max(fitting, key=lambda one: len(re.sub(PLACEHOLDER, "", one)))


def check(verb, url, status, body):
    """`body` is the reply's JSON, or None if it has none."""
    components, route = document()["components"], route_of(verb, url)
    known = document()["paths"][route][verb.lower()]["responses"]
    assert status >= 400 or str(status) in known, f"{verb} {route} has no {status}"
    # The document leaves out most of the errors that a method can give.
    usual = {"$ref": "/validation_failed" if status == 422 else "/not_found"}
    response = known.get(str(status), usual) if status < 400 else usual
    response = components["responses"][response["$ref"].split("/")[-1]] if "$ref" in response else response
    content = response.get("content", {}).get("application/json")
    assert (content is None) == (body is None), f"{verb} {route} gave {body}"
    if content:
        errors = Draft4Validator({**content["schema"], "components": components}).iter_errors(body)
        problems = [f"{one.json_path}: {one.message[-200:]}" for error in errors for one in error.context or [error]]
        assert not problems, f"{verb} {route}: {problems}"


def send(verb, path, body=None):
    """`path` is under the shop's, unless it is a whole URL."""
    url, headers = path if path.startswith("https:") else API + SHOP + path, {"authorization": f"Bearer {TOKEN}"}
    # To read all the usual roots would take most of each request's time.
    return requests.request(verb, url, json=body, headers=headers, verify=os.environ["STUNTBOX_CA"])


def ask(verb, path, body=None):
    """As `send`. It gives the reply's JSON, once that is checked."""
    reply = send(verb, path, body)
    shown = reply.json() if reply.content else None
    check(verb, reply.url, reply.status_code, shown)
    return shown


def ask_hosted(method, params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return send("POST", "https://api.githubcopilot.com/mcp/", request).json()["result"]


def call_hosted(tool, **arguments):
    return ask_hosted("tools/call", {"name": tool, "arguments": arguments})


def gaps_in(steps):
    return [step["tool"] for step in steps if "gap" in step.get("refusal", {})]
