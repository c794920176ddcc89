"""The extract of a GraphQL API: its schema, with no descriptions."""

import re
from dataclasses import dataclass


@dataclass
class Schema:
    source: str
    definitions: list[str]

    def text(self) -> str:
        """The file, with one type on each line so that a diff shows which types changed."""
        lines = (re.sub(r" ?([:(){}=|&]) ?", r"\1", " ".join(each.split())) for each in self.definitions)
        return f"# {self.source}\n" + "".join(f"{line}\n" for line in lines if line)
