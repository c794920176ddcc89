"""Google's own clients, at Google's own hosts. The `sandbox` fixture leads them to its sandbox."""

import functools
import json
import re
import socket

import pytest
from discovery import CheckedRequest
from google.oauth2.credentials import Credentials
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError

assert [name for _, name in socket.if_nameindex()] == ["lo"], "these tests keep real hosts: use tests/run sdk-workspace"

in_drive = pytest.mark.stuntbox(replicas=["drive"])
CREDENTIALS = Credentials("any")
DOCUMENT, FOLDER, SPREADSHEET = (f"application/vnd.google-apps.{it}" for it in ("document", "folder", "spreadsheet"))
REFUND = ["pi_1003", 50, "Charged twice"]
LOGGED = {"created": "rows", "where": {"file": "Refund log", "cells": {"Payment": "pi_1003", "Amount": 50}}}


@functools.cache
def google(api, version):
    return build(api, version, credentials=CREDENTIALS, requestBuilder=CheckedRequest)


def refusal(request):
    """Its status, and Drive's reason or else Sheets' message."""
    with pytest.raises(HttpError) as raised:
        request.execute()
    error = json.loads(raised.value.content)["error"]
    assert error["code"] == raised.value.status_code
    assert re.fullmatch("[A-Z_]+", error["status"])
    return error["code"], error["errors"][0]["reason"] if "errors" in error else error["message"]
