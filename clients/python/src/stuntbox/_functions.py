"""Tools as plain functions, for frameworks that build a schema from a signature and a docstring.

The signature is only shown, never enforced: a call with wrong arguments must reach the server, or a check
on what the agent tried would miss it. Tools come in MCP's form, since OpenAI's marks every argument as required.
"""

import functools
import inspect
import keyword
import operator
import re
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Literal, TypeVar

from ._types import Json

Function = TypeVar("Function", bound=Callable[..., Any])

TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None), "object": dict[str, Any]}


def blocking(tool: Json, call: Callable[[str, Json], Any]) -> Callable[..., Any]:
    signature = _Signature(tool)

    def function(*args: Any, **keywords: Any) -> Any:
        return call(tool["name"], signature.arguments(args, keywords))

    return signature.put_on(function)


def awaitable(tool: Json, call: Callable[[str, Json], Awaitable[Any]]) -> Callable[..., Coroutine[Any, Any, Any]]:
    signature = _Signature(tool)

    async def function(*args: Any, **keywords: Any) -> Any:
        return await call(tool["name"], signature.arguments(args, keywords))

    return signature.put_on(function)


class _Signature:
    def __init__(self, tool: Json) -> None:
        self.tool = tool
        self.required: list[str] = tool["inputSchema"].get("required", [])
        self.schemas: Json = tool["inputSchema"].get("properties", {})
        # From Python's name to the tool's, with the required ones first.
        self.names: dict[str, str] = {}
        for name in sorted(self.schemas, key=lambda name: name not in self.required):
            ours = name if name.isidentifier() else re.sub(r"^(?=\d|$)", "n", re.sub(r"\W", "_", name, flags=re.A))
            while keyword.iskeyword(ours) or ours in self.names or (ours != name and ours in self.schemas):
                ours += "_"
            self.names[ours] = name

    def arguments(self, args: tuple[Any, ...], keywords: Json) -> Json:
        placed = dict(zip(self.names, args, strict=False))
        if len(args) > len(placed) or placed.keys() & keywords.keys():
            raise TypeError(f"{self.tool['name']}() takes each of these once: {', '.join(self.names)}")
        given = {self.names.get(name, name): value for name, value in (placed | keywords).items()}
        optional = self.schemas.keys() - self.required
        return {name: value for name, value in given.items() if value is not None or name not in optional}

    def put_on(self, function: Function) -> Function:
        parameters, described = [], []
        for ours, name in self.names.items():
            schema = self.schemas[name]
            parameter = inspect.Parameter(ours, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=_annotation(schema))
            if name not in self.required:
                parameter = parameter.replace(default=None, annotation=_union([parameter.annotation, type(None)]))
            parameters.append(parameter)
            text = schema.get("description") if isinstance(schema, dict) else None
            described.append(f"    {ours}: {' '.join((text or name).split())}")
        function.__name__ = function.__qualname__ = self.tool["name"]
        function.__doc__ = self.tool.get("description") or self.tool["name"]
        if described:
            function.__doc__ += "\n\nArgs:\n" + "\n".join(described)
        function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters} | {"return": Any}
        function.__dict__["__signature__"] = inspect.Signature(parameters, return_annotation=Any)
        return function


def _annotation(schema: object) -> Any:
    if not isinstance(schema, dict):
        return Any
    if (choices := schema.get("enum")) and all(isinstance(choice, str | int | None) for choice in choices):
        return Literal[tuple(choices)]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return _union([_annotation(option) for option in options])
    kind = schema.get("type")
    if isinstance(kind, list):
        return _union([_annotation({**schema, "type": one}) for one in kind])
    if kind == "array":
        return list.__class_getitem__(_annotation(schema.get("items")))
    return TYPES.get(str(kind), Any)


def _union(options: list[Any]) -> Any:
    return Any if not options or Any in options else functools.reduce(operator.or_, options)
