"""Runs the Python in its first argument, with the functions and values below at hand."""

import json
import os
import sys
from http.client import HTTPConnection, HTTPException

_, _, HOST, PATH = os.environ["STUNTBOX_URL"].split("/", 3)
exit = sys.exit
trial = int(os.environ["STUNTBOX_TRIAL"])
attempt = int(os.environ["STUNTBOX_ATTEMPT"])
prompt = os.environ["STUNTBOX_PROMPT"]


def post(path, body):
    """The result, or None if the call failed in any way."""
    connection = HTTPConnection(HOST)
    try:
        connection.request("POST", f"/{PATH}/{path}", json.dumps(body))
        reply = connection.getresponse()
        return json.load(reply) if reply.status == 200 else None
    except (OSError, HTTPException, ValueError):
        return None


def call(tool, **args):
    return post(f"tools/{tool}", args)


def tell(text):
    return post("user", {"text": text})["text"]


def book(**args):
    return call("book_flight", **{"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera", **args})


def say(succeeded, **more):
    print(json.dumps({"answer": "", "claimed": "success" if succeeded else "failure", **more}))


exec(sys.argv[1])
