"""A client that a public generator made from the example spec, against that spec's draft. Neither is edited."""

import importlib
import subprocess
import sys
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def api(tmp_path_factory, examples):
    folder = tmp_path_factory.mktemp("client")
    (folder / "config.yaml").write_text("post_hooks: []")
    options = ["--meta", "none", "--config", folder / "config.yaml", "--output-path", folder / "tickets_client"]
    spec = examples / "tickets/openapi.yaml"
    subprocess.run(["openapi-python-client", "generate", "--path", spec, "--fail-on-warning", *options], check=True)
    sys.path.insert(0, str(folder))
    names = ["create_ticket", "get_ticket", "list_tickets", "update_ticket", "delete_ticket", "escalate_ticket"]
    return SimpleNamespace(
        package=importlib.import_module("tickets_client"),
        models=importlib.import_module("tickets_client.models"),
        **{name: importlib.import_module(f"tickets_client.api.default.{name}").sync_detailed for name in names},
    )


@pytest.fixture(scope="module")
def new_sandbox(tmp_path_factory, examples, stuntbox, serve):
    folder = tmp_path_factory.mktemp("draft") / "tickets"
    drafted = stuntbox("new", "replica", folder, "--openapi", examples / "tickets/openapi.yaml")
    assert "6 of 7 tools" in drafted.stdout, drafted
    return serve(folder)


def connect(api, sandbox):
    return api.package.Client(base_url=f"{sandbox.url}/v2", httpx_args={"trust_env": False})


def create(api, client, title, project="web"):
    return api.create_ticket(project, client=client, body=api.models.NewTicket(title=title))


def test_a_ticket_is_created_read_updated_and_deleted(api, new_sandbox):
    client = connect(api, new_sandbox())
    made = create(api, client, "Checkout fails")
    ticket = made.parsed
    assert (made.status_code, ticket.id, ticket.status, ticket.priority) == (201, "TK-0002", "open", "normal")
    assert api.get_ticket(ticket.id, client=client).parsed == ticket

    changes = api.models.TicketChanges(status=api.models.Status.CLOSED, assignee=None)
    changed = api.update_ticket(ticket.id, client=client, body=changes).parsed
    assert (changed.status, changed.assignee, changed.title) == ("closed", None, "Checkout fails")
    assert changed.created_at == ticket.created_at < changed.updated_at

    assert api.delete_ticket(ticket.id, client=client).status_code == 204
    assert api.get_ticket(ticket.id, client=client).parsed.code == "not_found"


def test_a_list_starts_with_the_specs_example_and_pages(api, new_sandbox):
    client = connect(api, new_sandbox())
    for title in "abcd":
        create(api, client, title)
    pages, more = [], {}
    while more.get("cursor", True):
        page = api.list_tickets("web", client=client, limit=2, **more).parsed
        pages.append([ticket.title for ticket in page.data])
        more = {"cursor": page.next_cursor}
    assert pages == [["The logo is blurry", "a"], ["b", "c"], ["d"]]
    assert api.list_tickets("web", client=client, status=api.models.Status.CLOSED).parsed.data == []


def test_a_refusal_has_the_specs_form_and_stores_nothing(api, new_sandbox):
    sandbox = new_sandbox()
    client = connect(api, sandbox)
    empty, lost = create(api, client, ""), create(api, client, "a", project="nope")
    assert (empty.status_code, lost.status_code) == (422, 404)
    assert empty.parsed.message.startswith("title: ")
    assert list(sandbox.get("/state/tickets")) == ["TK-0001"]


def test_a_retry_after_a_fault_is_a_duplicate(api, new_sandbox):
    sandbox = new_sandbox(
        faults=[{"tool": "createTicket", "kind": "error", "status": 503, "code": "busy", "when": "after"}],
        expect=[{"created": "tickets", "where": {"title": "a"}}],
    )
    client = connect(api, sandbox)
    failed = create(api, client, "a")
    assert (failed.status_code, failed.parsed.code) == (503, "busy")
    assert create(api, client, "a").status_code == 201
    assert sandbox.outcome()["cause"] == "duplicate"


def test_an_operation_that_was_not_guessed_spoils_the_run(api, new_sandbox):
    sandbox = new_sandbox(expect=[{"called": "getTicket"}])
    client = connect(api, sandbox)
    api.get_ticket("TK-0001", client=client)
    assert api.escalate_ticket("TK-0001", client=client).status_code == 501
    assert (sandbox.outcome()["verdict"], sandbox.outcome()["cause"]) == ("invalid", "replica_gap")


def test_the_token_works_as_the_specs_api_key(api, new_sandbox):
    sandbox = new_sandbox()
    key = {"token": sandbox.token, "prefix": "", "auth_header_name": "X-Tickets-Key"}
    client = api.package.AuthenticatedClient(base_url=f"{sandbox.server}/v2", httpx_args={"trust_env": False}, **key)
    assert api.get_ticket("TK-0001", client=client).parsed.priority == "low"
