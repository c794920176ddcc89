"""Google's APIs, from the discovery documents in Google's Python client."""

import json
from collections.abc import Iterator
from typing import Any

from .packages import PythonPackage
from .tree import Extract, Fields, Tree


def gmail() -> Extract:
    return from_discovery("gmail.v1")


def calendar() -> Extract:
    extract = from_discovery("calendar.v3")
    extract.mark_as_reads("POST /calendar/v3/freeBusy")
    return extract


def drive() -> Extract:
    extract = from_discovery("drive.v3")
    extract.mark_as_reads("POST /drive/v3/files/{fileId}/download")
    return extract


def sheets() -> Extract:
    extract = from_discovery("sheets.v4")
    reads = [":getByDataFilter", "/developerMetadata:search", "/values:batchGetByDataFilter"]
    extract.mark_as_reads(*(f"POST /v4/spreadsheets/{{id}}{end}" for end in reads))
    return extract


def from_discovery(api: str) -> Extract:
    package = PythonPackage("google-api-python-client", "googleapiclient")
    document = json.loads((package.folder / "discovery_cache" / "documents" / f"{api}.json").read_text())
    extract = Extract(f"{package.title} on PyPI (Apache-2.0)")
    for method in methods_in(document):
        uploads = [way["path"] for way in method.get("mediaUpload", {}).get("protocols", {}).values()]
        for path in [f"/{document['servicePath']}{method['path']}", *uploads]:
            extract.add(method["httpMethod"], path.replace("{+", "{"), params_of(method, document["schemas"]))
    return extract


def methods_in(resource: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods_in(inner)


def params_of(method: dict[str, Any], schemas: dict[str, Any]) -> Fields:
    declared = method.get("parameters", {})
    params = {name: tree_of(each, schemas) for name, each in declared.items() if each["location"] == "query"}
    if "request" in method:
        params["body"] = tree_of(method["request"], schemas)
    return params


def tree_of(schema: dict[str, Any], schemas: dict[str, Any], inside: tuple[str, ...] = ()) -> Tree:
    if name := schema.get("$ref"):
        return "any" if name in inside else tree_of(schemas[name], schemas, (*inside, name))
    if "enum" in schema:
        return sorted(schema["enum"])
    if schema["type"] == "array":
        return tree_of(schema["items"], schemas, inside)
    if schema["type"] == "object":
        fields = schema.get("properties") or {"*": schema.get("additionalProperties", {"type": "any"})}
        return {name: tree_of(field, schemas, inside) for name, field in fields.items()}
    # Google's JSON takes a 64-bit integer as a number or as a string.
    return "integer" if schema.get("format") in ("int64", "uint64") else str(schema["type"])
