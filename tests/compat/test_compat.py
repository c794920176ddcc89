import json
import os
import shutil
from pathlib import Path

import client_names
import commands
import probes
import pytest
import spec
from surface import breaks, listing

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ["STUNTBOX_BIN"]
RELEASES = {path.stem: set(path.read_text().splitlines()) for path in (ROOT / "tests/compat/released").iterdir()}
FIRST = RELEASES["1e4e9e6"]


@pytest.mark.parametrize("release", RELEASES)
def test_all_that_a_release_offered_is_still_there(release):
    found = breaks(RELEASES[release], listing(PROGRAM, ROOT, RELEASES[release]))
    assert not found, f"programs written for {release} would break:\n" + "\n".join(found)


# The tests below take something away, and see that the check above would say so.


def released(prefix):
    return {fact for fact in FIRST if fact.rpartition(" is required by ")[2].startswith(prefix)}


def breaks_of_editing_the_spec(edit):
    document = json.loads((ROOT / "openapi/openapi.json").read_text())
    edit(document["paths"], document["components"]["schemas"])
    names = {fact.removeprefix("schema ") for fact in released("schema ")}
    return breaks(released(("route ", "schema ", "request ", "reply ")), set(spec.api(document, names)))


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        (lambda paths, _: paths.pop("/v1/stats"), "gone: route POST /v1/stats"),
        (lambda paths, _: paths["/v1/sandboxes/{id}"].pop("delete"), "gone: route DELETE /v1/sandboxes/{id}"),
        (
            lambda paths, _: paths["/s/{token}/tools"]["get"].pop("parameters"),
            "gone: route GET /s/{token}/tools query format",
        ),
        (
            lambda paths, _: paths["/healthz"]["get"].update(parameters=[{"in": "query", "name": "a", "required": 1}]),
            "new: query a is required by route GET /healthz",
        ),
        (lambda _, schemas: schemas["Fault"]["properties"].pop("skip"), "gone: request Fault.skip"),
        (lambda _, schemas: schemas["Fault"]["properties"].update(skip={}), "gone: request Fault.skip: integer"),
        (
            lambda _, schemas: schemas["Fault"]["required"].append("skip"),
            "new: skip is required by request Fault: object",
        ),
        (lambda _, schemas: schemas["FaultKind"]["enum"].remove("hang"), "gone: request FaultKind = hang"),
        (lambda _, schemas: schemas["Outcome"]["properties"].pop("summary"), "gone: reply Outcome.summary"),
        (
            lambda _, schemas: schemas["Outcome"]["required"].remove("summary"),
            "gone: reply Outcome.summary is always there",
        ),
    ],
)
def test_a_loss_in_the_spec_is_found(edit, found):
    assert found in breaks_of_editing_the_spec(edit)


def test_additions_to_the_spec_are_no_break():
    def add(paths, schemas):
        schemas["New"] = {"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}}
        schemas["Fault"]["properties"]["new"] = {"$ref": "#/components/schemas/New"}
        schemas["Skip"] = schemas["Fault"]["properties"]["skip"]
        schemas["Fault"]["properties"]["skip"] = {"$ref": "#/components/schemas/Skip"}
        schemas["FaultKind"]["enum"].append("new")
        paths["/v1/new"] = paths["/v1/stats"]

    assert breaks_of_editing_the_spec(add) == []


def test_a_lost_key_of_scenarios_is_found():
    document = json.loads((ROOT / "openapi/scenario.schema.json").read_text())
    del document["$defs"]["Scenario"]["properties"]["seed"]
    assert "gone: scenario Scenario.seed" in breaks(released("scenario "), set(spec.scenario(document)))


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        ("s/--junit/--xml/", "gone: command stuntbox run --junit VALUE"),
        ("s/STUNTBOX_PORT/PORT/", "gone: command stuntbox serve --port is also $STUNTBOX_PORT"),
        ("/^  sweep /d", "gone: command stuntbox sweep"),
        ("s/^Usage: stuntbox serve/& --port <PORT>/", "new: --port is required by command stuntbox serve"),
    ],
)
def test_a_loss_in_the_command_line_is_found(tmp_path, edit, found):
    program = tmp_path / "stuntbox"
    program.write_text(f"#!/bin/sh\n'{PROGRAM}' \"$@\" | sed '{edit}'\n")
    program.chmod(0o755)
    assert found in breaks(released("command "), set(commands.flags(program)))


def test_a_route_that_no_door_has_is_no_fact():
    absent = ["GET /air/airlines", "PUT /emails/x", "GET /gmail/v1/users/me/settings/pop", "GET /v1/archive", "GET /x"]
    with probes.running(PROGRAM) as url:
        assert [fact for fact in probes.doors(url, absent) if not fact.startswith("door mcp ")] == []


def replace(folder, pattern, old, new):
    for path in folder.rglob(pattern):
        path.write_text(path.read_text().replace(old, new))


def test_a_loss_in_the_python_client_is_found(tmp_path):
    source = shutil.copytree(ROOT / "clients/python/src", tmp_path / "src")
    replace(source, "*.py", "def disarm(", "def clear(")
    replace(source, "*.py", "seconds: int", "count: int")
    assert {
        "gone: python stuntbox.Sandbox.disarm",
        "gone: python stuntbox.AsyncSandbox.advance(seconds=)",
        "new: count is required by python stuntbox.Sandbox.advance",
    } <= set(breaks(released("python "), set(client_names.python(source))))


def test_a_loss_in_the_node_client_is_found(tmp_path):
    package = ROOT / "clients/typescript"
    shutil.copytree(package / "dist", tmp_path / "dist")
    shutil.copy(package / "package.json", tmp_path)
    (tmp_path / "node_modules").symlink_to(package / "node_modules")
    replace(tmp_path / "dist", "*.d.ts", "disarm(", "clear(")
    replace(tmp_path / "dist", "*.d.ts", "adminKey?", "key?")
    replace(tmp_path / "dist", "*.d.ts", "state(collection?", "state(collection")
    assert {
        "gone: node stuntbox Sandbox type.disarm",
        "gone: node stuntbox Client.open(1).adminKey",
        "new: argument 1 is required by node stuntbox Sandbox type.state",
    } <= set(breaks(released("node "), set(client_names.node(tmp_path))))
