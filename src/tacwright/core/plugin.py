"""The name of a user's Python code, where a model could be named."""

import hashlib
from functools import partial
from types import CodeType
from typing import Any, Self

PREFIX = "python:"
PLUGGABLE = ("policy", "critic", "order", "strategy", "prover", "planner")
"""The settings that take Python code."""


def names_code(name: object) -> bool:
    """A served model may itself be called `python:7b`."""
    return isinstance(name, str) and name.startswith(PREFIX) and "://" not in name


class Plugin(str):
    """`python:module:name`, as given by a flag or an argument.

    Code is only ever loaded for an instance of this class, which no file or request can produce.
    It is a string so that a run stores and compares it like the name of any other model.
    """

    given: object = None
    """The object itself, if it was passed and not named. It is not pickled along."""
    packed: bytes | None = None
    """`given`, on its way to another process."""
    folders: tuple[str, ...] = ()
    """Where another process looks for the module, if it is not installed there."""

    @classmethod
    def of(cls, given: object) -> Self:
        """A function gets the name by which it could be imported, and an object its class's."""
        inner = given.func if isinstance(given, partial) else given
        named: Any = inner if hasattr(inner, "__qualname__") else type(inner)
        name = named.__qualname__
        if name.endswith("<lambda>"):
            name += hashlib.sha256(_essence(named.__code__).encode()).hexdigest()[:8]
        plugin = cls(f"{PREFIX}{getattr(named, '__module__', '')}:{name}")
        plugin.given = given
        return plugin

    def __getstate__(self) -> dict[str, object]:
        return {"packed": self.packed, "folders": self.folders}


def _essence(value: object) -> str:
    """What tells one lambda from another, and is the same in the next process."""
    if isinstance(value, CodeType):
        return repr((value.co_code, value.co_names, [*map(_essence, value.co_consts)]))
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def with_plugins(chosen: dict[str, Any]) -> dict[str, Any]:
    """Marks the code that flags or arguments name. Nothing else may be passed through here."""

    def marked(value: object) -> object:
        if isinstance(value, list | tuple):
            return tuple(map(marked, value))
        if isinstance(value, str):
            return Plugin(value) if names_code(value) and type(value) is not Plugin else value
        methods = ("__call__", "propose", "value", "priorities", "attempt", "plan")
        return Plugin.of(value) if any(hasattr(value, name) for name in methods) else value

    return {key: marked(value) if key in PLUGGABLE else value for key, value in chosen.items()}
