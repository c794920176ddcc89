"""Checks each reply of google-api-python-client against the discovery document that it ships with."""

import base64
import datetime
import functools
import json

from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.http import HttpRequest

KINDS = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}
VERSIONS = {"calendar": "v3", "drive": "v3", "gmail": "v1", "sheets": "v4"}


@functools.cache
def document(api):
    return json.loads(get_static_doc(api, VERSIONS[api]))


def conform(value, schema, path):
    """`path` starts with the API's name."""
    schemas = document(path.split(".")[0])["schemas"]
    schema = schemas[schema["$ref"]] if "$ref" in schema else schema
    if schema["type"] == "any":
        return
    assert type(value) is KINDS[schema["type"]], path
    assert value in schema.get("enum", [value]), path
    if schema.get("format") == "byte":
        base64.b64decode(value, altchars="-_", validate=True)
    if schema.get("format") in ("int64", "uint64"):
        assert value.isdigit(), path
    if schema.get("format") == "date":
        datetime.date.fromisoformat(value)
    if schema.get("format") == "date-time":
        assert datetime.datetime.fromisoformat(value).tzinfo, path
    for item in value if schema["type"] == "array" else []:
        conform(item, schema["items"], f"{path}[]")
    for name, field in value.items() if schema["type"] == "object" else []:
        known = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
        assert known, f"{path}.{name}"
        conform(field, known, f"{path}.{name}")


class CheckedRequest(HttpRequest):
    def execute(self, **options):
        reply = super().execute(**options)
        api, *resources, name = self.methodId.split(".")
        method = document(api)
        for resource in resources:
            method = method["resources"][resource]
        if (schema := method["methods"][name].get("response")) and "alt=media" not in self.uri:
            conform(reply, schema, self.methodId)
        return reply
