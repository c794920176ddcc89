"""Linear's GraphQL schema. Its SDK has no schema file, but has TypeScript types that were generated from one."""

import re
from dataclasses import dataclass

from .graphql import Schema
from .packages import npm_file, npm_title

BUILT_IN = {"ID", "String", "Boolean", "Int", "Float"}
ROOTS = ["Query", "Mutation"]


@dataclass
class Struct:
    interfaces: list[str]
    # Each field's type, as GraphQL writes it.
    fields: dict[str, str]
    is_object: bool


class Types:
    def __init__(self, text: str) -> None:
        text = re.sub(r"\$\d+\b", "", re.sub(r"/\*\*.*?\*/", "", text, flags=re.DOTALL))
        structs = re.findall(r"^type (\w+) = ((?:\w+ & )*)\{\n([^{}]*)\};", text, flags=re.MULTILINE)
        self.structs = {name: struct_of(bases, body) for name, bases, body in structs if name != "Scalars"}
        self.arguments = {name.lower(): struct.fields for name, struct in self.structs.items()}
        self.unions: dict[str, str] = dict(re.findall(r"^type (\w+) = (\w+(?: \| \w+)*);", text, flags=re.MULTILINE))
        enums = re.findall(r"^declare enum (\w+) \{([^}]*)\}", text, flags=re.MULTILINE)
        self.enums = {name: re.findall(r'= "(\w+)"', body) for name, body in enums}
        self.interfaces = {name for struct in self.structs.values() for name in struct.interfaces}

    def field(self, owner: str, name: str) -> str:
        arguments = self.arguments.get(f"{owner}{name}args".lower(), {})
        listed = " ".join(f"{argument}: {kind}" for argument, kind in arguments.items())
        return f"{name}{f'({listed})' if listed else ''}: {self.structs[owner].fields[name]}"

    def definition(self, name: str) -> str:
        if name in self.enums:
            return f"enum {name} {{{' '.join(self.enums[name])}}}"
        if name in self.unions:
            return f"union {name} = {self.unions[name]}"
        if name not in self.structs:
            return f"scalar {name}"
        struct = self.structs[name]
        keyword = "type" if struct.is_object else "interface" if name in self.interfaces else "input"
        implements = f" implements {' & '.join(struct.interfaces)}" if struct.interfaces else ""
        return f"{keyword} {name}{implements} {{{' '.join(self.field(name, each) for each in struct.fields)}}}"

    def named_by(self, name: str) -> list[str]:
        """The types that a query can reach from this one."""
        if name in self.unions:
            return self.unions[name].split(" | ")
        if name not in self.structs:
            return []
        implementers = [other for other, struct in self.structs.items() if name in struct.interfaces]
        return [*re.findall(r": \[*(\w+)", self.definition(name)), *self.structs[name].interfaces, *implementers]


def struct_of(bases: str, body: str) -> Struct:
    fields = re.findall(r"(\w+)(\??): ([^;]+);", body)
    types = {name: type_of(kind, bool(optional)) for name, optional, kind in fields if name != "__typename"}
    return Struct(re.findall(r"\w+", bases), types, "__typename" in body)


def type_of(kind: str, nullable: bool) -> str:
    if inner := re.fullmatch(r"(?:Input)?Maybe<(.*)>", kind):
        return type_of(inner[1], True)
    if item := re.fullmatch(r"Array<(.*)>", kind):
        kind = f"[{type_of(item[1], False)}]"
    return re.sub(r'Scalars\["(\w+)"\]', r"\1", kind) + ("" if nullable else "!")


def linear() -> Schema:
    [file] = npm_file("@linear/sdk", "dist").glob("index-*.d.mts")
    types, found, open_names = Types(file.read_text()), set(BUILT_IN), list(ROOTS)
    while open_names:
        if (name := open_names.pop()) not in found:
            found.add(name)
            open_names.extend(types.named_by(name))
    definitions = [types.definition(name) for name in sorted(found - BUILT_IN)]
    return Schema(f"{npm_title('@linear/sdk')} on npm (MIT)", definitions)
