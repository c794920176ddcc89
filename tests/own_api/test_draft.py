"""What `new replica --openapi` and `--tools` guess, and what they refuse."""

import json

import pytest
from ruamel.yaml import YAML

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def having(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def operation(name, reply=None, status=200, body=None, query=(), **more):
    def content(schema):
        return {"content": {"application/json": {"schema": schema}}} if schema else {}

    parameters = [{"name": name, "in": "query", "schema": schema} for name, schema in dict(query).items()]
    request = {"requestBody": content(body)} if body else {}
    return {"operationId": name, "parameters": parameters, "responses": {status: content(reply)}, **request, **more}


ORDER, ONE = ref("Order"), having("data", data=ref("Order"))
NEW_ORDER = having("data", data=having("item", item=TEXT, coupon=TEXT))
PAGE = having("items", "meta", items={"type": "array", "items": ORDER}, meta=having(total=NUMBER, next_page=NUMBER))
SHOP = {
    "openapi": "3.1.0",
    "paths": {
        "/orders": {
            "get": operation("orders.list", PAGE, query={"page[number]": NUMBER, "page[size]": NUMBER, "q": TEXT}),
            "post": operation("orders.create", ONE, 201, NEW_ORDER, tags=["writes"]),
        },
        "/orders/search": {"post": operation("searchOrders", PAGE, body=having(item=TEXT))},
        "/orders/{orderId}": {
            "get": operation("orders/get", ONE),
            "put": operation("replaceOrder", ONE, body=NEW_ORDER),
            "delete": operation("cancelOrder", ONE),
        },
        "/orders/{orderId}/cancel": {"post": operation("postCancellation", ORDER, 201, having(item=TEXT))},
        "/orders/{orderId}/copies": {"post": operation("postCopy", ORDER, 201, having(item=TEXT))},
        "/orders/{id}/notes": {
            "get": operation("listNotes", {"type": "array", "items": ref("Note")}),
            "post": operation("addNote", ref("Note"), 201, ref("Note")),
        },
        "/customers/{id}/orders": {"get": operation("ordersOfCustomer", {"type": "array", "items": ORDER})},
        "/shops/{shop}/orders": {"post": operation("orderAtShop", ONE, 201, NEW_ORDER)},
        "/exports": {"post": operation("postExport", ref("Note"), 202, having(text=TEXT))},
    },
    "components": {
        "schemas": {
            "Order": having("id", "item", "parent", id=NUMBER, item=TEXT, parent={"anyOf": [ORDER, {"type": "null"}]}),
            "Note": having("id", "text", id={"type": "string", "format": "uuid", "readOnly": True}, text=TEXT),
        }
    },
}


@pytest.fixture
def draft(tmp_path, stuntbox):
    def run(text, *options, flag="--openapi", name="spec.yaml"):
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text, indent=1))
        return stuntbox("new", "replica", tmp_path / "shop", flag, tmp_path / name, *options)

    return run


@pytest.fixture
def guesses(tmp_path, stuntbox):
    def read():
        linted = stuntbox("lint", tmp_path / "shop/scenario.yaml", "--replica", tmp_path / "shop")
        assert linted.returncode == 0, linted
        tools = YAML(typ="safe").load(tmp_path / "shop/replica.yaml")["tools"]
        return {name: tool["does"] for name, tool in tools.items() if tool["does"] != "nothing_yet"}

    return read


def test_only_plain_operations_get_a_does_and_the_rest_are_listed(draft, guesses):
    said = draft(SHOP, name="spec.json").stdout
    assert guesses() == {
        "orders.list": {"list": "orders"},
        "orders.create": {"create": "orders"},
        "orders_get": {"get": "orders"},
        "replaceOrder": {"replace": "orders"},
        "listNotes": {"list": "notes"},
        "addNote": {"create": "notes"},
    }
    for name in ["searchOrders", "cancelOrder", "postCancellation", "postCopy", "orderAtShop", "postExport"]:
        assert f"  {name} (" in said


def test_replies_have_the_specs_envelopes_ids_and_required_fields(draft, serve, tmp_path):
    draft(SHOP)
    shop = serve(tmp_path / "shop")()
    made = [shop.send("POST /orders", {"data": {"item": item, "coupon": "x"}}).json() for item in "abc"]
    assert made[0] == {"data": {"id": 1, "item": "a", "parent": None}}
    assert shop.get("/state/orders")["1"]["coupon"] == "x"
    first, last = (shop.send(f"GET /orders?page[size]=2&page[number]={page}").json() for page in [1, 2])
    assert (first["meta"], last) == ({"total": 3, "next_page": 2}, {"items": [made[2]["data"]], "meta": {"total": 3}})
    assert shop.send("GET /orders?q=a").status_code == 501

    note = shop.send("POST /orders/2/notes", {"id": "mine", "text": "t"}).json()
    assert note == {"id": "00000000-0000-4000-8000-000000000001", "text": "t"}
    assert [shop.send(f"GET /orders/{order}/notes").json() for order in [1, 2]] == [[], [note]]
    assert shop.send("POST /orders/9/notes", {"text": "t"}).status_code == 404


def test_only_chooses_by_id_path_route_or_tag(draft, guesses):
    assert "--only" in draft(SHOP, "--only", "invoices").stderr
    draft(SHOP, "--only", "writes", "--only", "GET /orders/*/notes", "--only", "replace")
    assert list(guesses()) == ["orders.create", "replaceOrder", "listNotes"]


START = "openapi: 3.0.0\npaths:\n  /a:\n    get:\n"
REPLY = START + "      responses:\n        200:\n          $ref: "


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("info: {}\nswagger: '2.0'", "spec.yaml:2: swagger: this is Swagger 2.0"),
        ("openapi: 4.0.0", "spec.yaml:1: openapi: stuntbox reads OpenAPI 3.0 and 3.1"),
        ("name: a", "is no OpenAPI document"),
        ("openapi: 3.0.0\npaths: {}", "spec.yaml:2: paths: has no operations"),
        (START + "      - a", "spec.yaml:4: paths./a.get: must be an object"),
        (START + "      parameters: [{in: query}]", "spec.yaml:5: paths./a.get.parameters[0]: a parameter needs"),
        (START + "      tags: [a\n  /b: {}", "spec.yaml:6: "),
        (REPLY + "other.yaml#/A", 'spec.yaml:7: paths./a.get.responses.200.$ref: "other.yaml#/A" is in another file'),
        (REPLY + "'#/b'\nb:\n  content: {$ref: '#/c'}", 'spec.yaml:9: b.content.$ref: "#/c" leads to nothing'),
        (REPLY + "'#/b'\nb: {$ref: '#/b'}", "in a circle"),
    ],
)
def test_a_spec_that_cannot_be_read_is_refused_with_its_line(draft, tmp_path, text, says):
    refused = draft(text)
    assert (refused.returncode, (tmp_path / "shop").exists()) == (2, False)
    assert says in refused.stderr


def test_a_folder_is_never_overwritten(draft, tmp_path):
    draft(SHOP)
    (tmp_path / "shop/replica.yaml").write_text("mine")
    assert "already exists" in draft(SHOP).stderr
    assert (tmp_path / "shop/replica.yaml").read_text() == "mine"


def test_a_list_of_tools_is_drafted_by_its_names(draft, guesses, serve, tmp_path):
    schemas = {
        "crm.create_contact": having("name", name=TEXT),
        "getContact": having("contact_id", contact_id=NUMBER),
        "contacts.list": having(name=TEXT),
        "merge_contacts": having(),
        "get_weather": having("city", city=TEXT),
        "create_chart": having(),
    }
    tools = [{"type": "function", "function": {"name": name, "parameters": it}} for name, it in schemas.items()]
    draft(tools, flag="--tools")
    assert list(guesses()) == ["crm.create_contact", "getContact", "contacts.list"]
    crm = serve(tmp_path / "shop")()
    assert crm.send("POST /tools/crm_create_contact", {"name": "Ada"}).json() == {"id": 1, "name": "Ada"}
    assert crm.send("POST /tools/getContact", {"contact_id": 1}).json()["name"] == "Ada"
    assert crm.send("POST /tools/get_weather", {"city": "Oslo"}).status_code == 501
