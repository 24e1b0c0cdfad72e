"""What can be asked about one command of a document: its structure, its goals, lemmas in reach."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from tacwright.core.errors import InputError
from tacwright.core.library import FoundLemma
from tacwright.core.outline import Outline
from tacwright.lean.document import Document
from tacwright.lean.process import Reply


@dataclass(frozen=True, slots=True)
class Remark:
    """An error, a warning or a note of Lean's."""

    severity: str
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


_OUTLINE = TypeAdapter(Outline)


async def outline(document: Document, command: int) -> Outline:
    return _OUTLINE.validate_python(await document.ask(command, {"op": "outline"}))


async def remarks(document: Document, command: int) -> list[Remark]:
    """The command is elaborated again, with the linters."""
    return [Remark(**one) for one in (await document.ask(command, {"op": "messages"}))["messages"]]


async def goals_at(document: Document, command: int, byte: int) -> list[str] | None:
    """As an editor shows them. None outside all proofs and terms."""
    reply = await document.ask(command, {"op": "goals_at", "position": byte})
    return None if reply["goals"] is None else list(reply["goals"])


async def lemmas_named(
    document: Document,
    command: int,
    name: str,
    count: int,
    *,
    near: bool,
    definitions: bool = False,
) -> list[FoundLemma]:
    """Those with a name like it if `near`, else those whose names hold each of its words.

    With `definitions`, the definitions and constructors of its namespace count as lemmas.
    """
    request = {"op": "lemmas_named", "name": name, "near": near, "count": count}
    return _lemmas(await document.ask(command, {**request, "definitions": definitions}))


async def lemmas_matching(
    document: Document, command: int, pattern: str, name: str, count: int
) -> list[FoundLemma]:
    """The pattern may occur anywhere in a statement, or after `⊢` must be its conclusion."""
    term = pattern.strip().removeprefix("⊢").removeprefix("|-")
    request = {"op": "lemmas_matching", "pattern": term, "conclusion": term != pattern.strip()}
    return _lemmas(await document.ask(command, {**request, "name": name, "count": count}))


async def lemmas_called(document: Document, command: int, names: Sequence[str]) -> list[FoundLemma]:
    """By their full names."""
    return _lemmas(await document.ask(command, {"op": "lemmas_described", "names": names}))


def _lemmas(reply: Reply) -> list[FoundLemma]:
    if "error" in reply:
        raise InputError(reply["error"])
    return [FoundLemma(**one) for one in reply["lemmas"]]
