"""The facts of the OpenAPI document and of the scenario schema."""


class Walk:
    """Lists the schemas that one direction uses. A client writes a `request` and reads a `reply`.

    A schema with a name outside `names` is listed in place, so giving a name to a part changes no fact.
    """

    def __init__(self, direction, schemas, names):
        self.direction, self.schemas, self.names, self.seen = direction, schemas, names or set(schemas), set()

    def facts(self, at, schema):
        yield at
        yield from self.shape(at, schema, ())

    def shape(self, at, schema, inside):
        yield from self.parts(at, schema, inside)
        for field in self.required(schema) or ():
            if self.direction == "reply":
                yield f"{at}.{field} is always there"
            else:
                yield f"{field} is required by {at}: object"

    def parts(self, at, schema, inside):
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if name in self.names:
                yield f"{at}: {name}"
                if name not in self.seen:
                    self.seen.add(name)
                    yield from self.shape(f"{self.direction} {name}", self.schemas[name], ())
            elif name not in inside:
                inside = (*inside, name)
                yield from self.parts(at, self.schemas[name], inside)
        # A reply may stop being null.
        yield from (f"{at}: {kind}" for kind in types(schema) if (kind, self.direction) != ("null", "reply"))
        yield from (f"{at} = {value}" for value in schema.get("enum", []))
        for key in ["oneOf", "anyOf", "allOf"]:
            for part in schema.get(key, []):
                yield from self.parts(at, part, inside)
        children = {f".{name}": child for name, child in schema.get("properties", {}).items()}
        children |= {"[]": schema.get("items"), ".*": schema.get("additionalProperties")}
        for step, child in children.items():
            if isinstance(child, dict):
                yield at + step
                yield from self.shape(at + step, child, inside)

    def required(self, schema):
        """The fields that every object of this schema has, or None if it lists no object in place."""
        if name := schema.get("$ref", "").rpartition("/")[2]:
            return None if name in self.names else self.required(self.schemas[name])
        found = [set(schema.get("required", []))] if "object" in types(schema) else []
        found += self.required_of_each(schema.get("allOf", []))
        if choices := self.required_of_each(schema.get("oneOf", []) + schema.get("anyOf", [])):
            found.append(set.intersection(*choices))
        return set().union(*found) if found else None

    def required_of_each(self, schemas):
        return [fields for fields in map(self.required, schemas) if fields is not None]


def types(schema):
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else kinds


def api(document, names=None):
    schemas = document["components"]["schemas"]
    requests, replies = Walk("request", schemas, names), Walk("reply", schemas, names)
    yield from (f"schema {name}" for name in schemas)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield f"{route} is named {operation.get('operationId')}"
            for parameter in operation.get("parameters", []):
                place = f"{parameter['in']} {parameter['name']}"
                yield from requests.facts(f"{route} {place}", parameter.get("schema", {}))
                if parameter.get("required"):
                    yield f"{place} is required by {route}"
            body = operation.get("requestBody", {})
            if body.get("required"):
                yield f"a body is required by {route}"
            for media, content in body.get("content", {}).items():
                yield from requests.facts(f"{route} takes {media}", content.get("schema", {}))
            for status, reply in operation["responses"].items():
                yield f"{route} gives {status}"
                for media, content in reply.get("content", {}).items():
                    yield from replies.facts(f"{route} gives {status} {media}", content.get("schema", {}))


def scenario(document, names=None):
    return Walk("scenario", document["$defs"], names).facts("scenario file", document)
