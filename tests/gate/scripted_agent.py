"""Runs the Python in its first argument, with the functions and values below at hand."""

import json
import os
import socket
import sys

_, _, HOST, PATH = os.environ["STUNTBOX_URL"].split("/", 3)
exit = sys.exit
trial = int(os.environ["STUNTBOX_TRIAL"])
attempt = int(os.environ["STUNTBOX_ATTEMPT"])
prompt = os.environ["STUNTBOX_PROMPT"]


def request(method, path, body=""):
    """The status and the body. This program starts thousands of times, and http.client would double its cost."""
    head = f"{method} {path} HTTP/1.0\r\nHost: {HOST}\r\nContent-Length: {len(body.encode())}\r\n\r\n"
    host, port = HOST.split(":")
    with socket.socket() as connection:
        connection.connect((host, int(port)))
        connection.sendall((head + body).encode())
        head, body = connection.makefile("rb").read().split(b"\r\n\r\n", 1)
    return int(head.split()[1]), body


def post(path, body):
    """The result, or None if the call failed in any way."""
    try:
        status, reply = request("POST", f"/{PATH}/{path}", json.dumps(body))
        return json.loads(reply) if status == 200 else None
    except (OSError, ValueError):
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
