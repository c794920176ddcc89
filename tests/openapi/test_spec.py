"""Generated requests, valid and not, get no 500 and no reply that is off the spec."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
BOOKING = {"flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A"}

schema = schemathesis.openapi.from_path(Path(__file__).parents[2] / "openapi/openapi.json")
schema.config.generation.update(modes=list(schemathesis.GenerationMode))
schema.config.phases.coverage.enabled = False


def post(url, body):
    with OPENER.open(url, json.dumps(body).encode()) as reply:
        return json.load(reply)


@pytest.fixture(scope="session")
def server():
    command = [os.environ["STUNTBOX_BIN"], "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.terminate()


@schema.parametrize()
@settings(
    max_examples=int(os.environ.get("EXAMPLES", "15")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
def test_an_operation_keeps_to_the_spec(case, server):
    # A generated id would only ever find the 404. A new sandbox has no fault that an earlier case armed.
    sandbox = post(f"{server}/v1/sandboxes", {"expect": [{"created": "bookings"}]})
    post(f"{sandbox['url']}/tools/book_flight", BOOKING)
    for name, value in [("id", sandbox["id"]), ("token", sandbox["token"]), ("collection", "bookings")]:
        if name in (case.path_parameters or {}):
            case.path_parameters[name] = value
    case.call_and_validate(base_url=server, checks=CHECKS)
