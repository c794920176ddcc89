"""GitHub, from the OpenAPI document and the GraphQL schema that Octokit publishes."""

import json
import re
from typing import Any

from .graphql import Schema
from .packages import npm_file, npm_title
from .tree import Extract, Fields, Tree, any_of, merged

VERBS = ("get", "post", "put", "patch", "delete")
# GitHub has over a thousand methods, so only these keep their parameters.
WITH_PARAMS = re.compile(
    r"/(rate_limit|search/\w+|user(/repos)?|users/\{\w+\}(/repos)?|orgs/\{org\}(/repos)?)?$"
    r"|/repos/\{owner\}/\{repo\}"
    r"($|/(issues|pulls|labels|assignees|collaborators|contents|readme|branches|commits|compare|git|tags|releases)\b)"
    r"|/repos/\{owner\}/\{repo\}/(milestones|actions/(runs|jobs|workflows)(/\{\w+\})?)$"
    r"|/repos/\{owner\}/\{repo\}/(actions/\w+|check-runs)/\{\w+\}/(runs|jobs|logs|artifacts|annotations)$"
)


def rest() -> Extract:
    document = json.loads(npm_file("@octokit/openapi", "generated/api.github.com.json").read_text())
    extract = Extract(f"{npm_title('@octokit/openapi')} on npm (MIT)")
    for path, methods in document["paths"].items():
        if "..." in path:  # Another spelling of `compare/{basehead}`.
            continue
        for verb in (verb for verb in VERBS if verb in methods):
            extract.add(verb, path, params_of(methods[verb], document) if WITH_PARAMS.match(path) else None)
    extract.mark_as_reads("POST /markdown", "POST /markdown/raw")
    return extract


def followed(schema: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    if "$ref" not in schema:
        return schema
    _, _, kind, name = schema["$ref"].split("/")
    return followed(document["components"][kind][name], document)


def params_of(method: dict[str, Any], document: dict[str, Any]) -> Fields:
    declared = [followed(each, document) for each in method.get("parameters", [])]
    params = {each["name"]: tree_of(each["schema"], document) for each in declared if each["in"] == "query"}
    if body := followed(method.get("requestBody", {}), document).get("content", {}).get("application/json"):
        params["body"] = tree_of(body["schema"], document)
    return params


def tree_of(schema: dict[str, Any], document: dict[str, Any]) -> Tree:
    schema = followed(schema, document)
    if "enum" in schema:
        return sorted(choice for choice in schema["enum"] if choice is not None)
    if schema.get("type") == "array":
        return tree_of(schema["items"], document)
    if "properties" in schema:
        return {name: tree_of(field, document) for name, field in schema["properties"].items()}
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return any_of([tree_of(option, document) for option in options])
    if "allOf" in schema:
        parts = [tree_of(part, document) for part in schema["allOf"]]
        return merged({}, {name: tree for part in parts if isinstance(part, dict) for name, tree in part.items()})
    return "any" if schema.get("type", "object") == "object" else str(schema["type"])


def bare_directive(found: re.Match[str]) -> str:
    """A deprecation stays without its reason, which is prose. GitHub's own directives go."""
    return "@deprecated" if found[1] == "deprecated" else ""


def graphql() -> Schema:
    text = npm_file("@octokit/graphql-schema", "schema.graphql").read_text()
    text = re.sub(r'""".*?"""', "", text, flags=re.DOTALL)
    text = re.sub(r"^directive @\w+\(.*?\) on [^\n]*", "", text, flags=re.DOTALL | re.MULTILINE)
    text = re.sub(r'@(\w+)\((?:"(?:\\.|[^"\\])*"|[^)"])*\)', bare_directive, text)
    definitions = re.split(r"^(?=(?:type|input|enum|interface|union|scalar) )", text, flags=re.MULTILINE)
    return Schema(f"{npm_title('@octokit/graphql-schema')} on npm (MIT)", definitions)
