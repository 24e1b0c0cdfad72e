"""`--field`: a change to the JSON that a model's server is sent."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_FIELD = re.compile(r"(?:([^=]+):)?(\w+(?:\.\w+)*)=(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class FieldChange:
    model: str | None
    """None for every served model."""
    path: tuple[str, ...]
    text: str
    """The value as JSON, or as a bare string. Empty to leave the field out."""

    @classmethod
    def read(cls, written: str) -> "FieldChange":
        if not (found := _FIELD.fullmatch(written)):
            raise ValueError("it must be NAME=VALUE, or NAME= to leave a field out")
        return cls(found[1], tuple(found[2].split(".")), found[3])

    def applied(self, body: dict[str, Any], depth: int = 0) -> dict[str, Any]:
        name = self.path[depth]
        if depth + 1 < len(self.path):
            if isinstance(inner := body.get(name), dict) or self.text:
                return {
                    **body,
                    name: self.applied(inner if isinstance(inner, dict) else {}, depth + 1),
                }
            return body
        if not self.text:
            return {key: value for key, value in body.items() if key != name}
        with suppress(ValueError):
            return {**body, name: json.loads(self.text, parse_constant=str)}
        return {**body, name: self.text}


def checked_field(written: str) -> str:
    FieldChange.read(written)
    return written
