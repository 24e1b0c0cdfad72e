"""Turns a record into a problem, whichever benchmark's fields it has."""

import re
from dataclasses import replace
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.problem import InPlace, Problem
from tacwright.core.text import mask
from tacwright.datasets.declarations import as_header, declarations, prose, with_answers
from tacwright.datasets.fields import HEADERS, IDS, INFORMAL, OTHER_STATEMENTS, STATEMENTS, Fields
from tacwright.datasets.files import file_in
from tacwright.datasets.sorrydb import is_sorry, sorry_problem
from tacwright.datasets.sources import SPLITS, problem_at
from tacwright.lean.header import import_header
from tacwright.models.conjectures import STP_HEADER

MINIF2F_HEADER = (
    "import Mathlib\nimport Aesop\n\nset_option maxHeartbeats 0\n\n"
    "open BigOperators Real Nat Topology Rat\n\n"
)
WORKBOOK_HEADER = "import Mathlib\nimport Aesop\n\nopen BigOperators Nat Real Rat\n\n"


def plain_split(split: str) -> str:
    """`test` for `miniF2F test` and for `Test`. Splits with other names stay as they are."""
    last = split.strip().rpartition(" ")[2].lower()
    return last if last in SPLITS else split.strip()


def problem_from(fields: Fields, header: str | None, checkout: Path | None) -> Problem:
    """Its `id` is empty if neither the record nor the declaration has a name."""
    split = plain_split(fields.label("split")) or None
    if fields.is_pointer and checkout:
        return replace(_pointed_at(fields, checkout), split=split)
    if checkout and is_sorry(fields):
        return replace(sorry_problem(fields, checkout), split=split)
    if (before := fields.text("before_hole")) is not None:
        hole, opening = (
            InPlace(before, fields.text("after_hole") or ""),
            fields.text("header") or "",
        )
        return Problem(fields.identifier(), opening, before.rstrip(), split=split, hole=hole)
    field, stated = _stated(fields)
    own = {name: as_header(text) for name in HEADERS if (text := fields.text(name)) is not None}
    if len(set(own.values())) > 1:
        raise InputError(
            f"{' and '.join(f'`{name}`' for name in own)} differ; give one or the other"
        )
    given = next(iter(own.values()), None)
    if import_header(stated.header):
        require_imports_once(given or "", stated.header, field)
        given = ""
    elif given is None:
        given = _usual_header(fields) if header is None else header
    identifier = fields.identifier()
    # STP took each Putnam problem's name from the word after its first "theorem".
    is_mistaken = identifier in ("", stated.id, f"{stated.name}:")
    informal = next(filter(None, (prose(fields.text(name) or "") for name in INFORMAL)), "")
    return replace(
        stated,
        id=stated.name if is_mistaken else identifier,
        header=with_answers(given + stated.header),
        split=split,
        informal=informal if informal not in ("", "null") else stated.informal,
    )


def require_imports_once(header: str, text: str, field: str) -> None:
    """`text` has imports, so it takes the place of `header`, and must start with all of that."""
    if not text.lstrip().startswith(header.strip()):
        raise InputError(f"`{field}` has imports, and `header` others; give them once")


def _stated(fields: Fields) -> tuple[str, Problem]:
    """The field that holds the statement, and what that field alone says."""
    texts = {name: text for name in STATEMENTS if (text := fields.text(name)) and text.strip()}
    for name in (*OTHER_STATEMENTS, "code"):
        if not texts and (text := fields.statement(name)):
            texts = {name: text}
    if not texts:
        if empty := next((n for n in (*STATEMENTS, *OTHER_STATEMENTS) if n in fields.names), None):
            raise InputError(f"`{empty}` is empty")
        found = ", ".join(f"`{name}`" for name in fields.written[:12]) or "no field at all"
        raise InputError(f"it has no `formal_statement` or `statement`; it has {found}")
    parsed = [(name, problem) for name, text in texts.items() if (problem := _take_apart(text))]
    if not parsed:
        raise InputError(f"`{next(iter(texts))}` has no `theorem`, `lemma`, `example` or `def`")
    for name, other in parsed[1:]:
        if other.statement.split() != parsed[0][1].statement.split():
            raise InputError(f"`{parsed[0][0]}` and `{name}` differ; give one or the other")
    return parsed[0]


def _take_apart(text: str) -> Problem | None:
    """Its last declaration. `id` is a word that the record may have taken for the name."""
    mistaken = ""
    # One of STP's Putnam records starts at the word "theorem" inside its docstring.
    if "-/" in text and re.search(r"-/\s*theorem\s", mask(text).code):
        mistaken = "".join(text.split()[1:2])
        text = f"/-- {text}"
    last = next(reversed(list(declarations(text))), None)
    if last is None:
        return None
    header = as_header(text[: last.start])
    return Problem(mistaken, header, last.statement, last.name, informal=last.docstring)


def _usual_header(fields: Fields) -> str:
    """For layouts that have no header and need Mathlib. Any other is core Lean."""
    names = fields.names
    if names >= {"formal_statement", "natural_language_statement", "answer"}:
        return WORKBOOK_HEADER
    if names >= {"statement", "full_name", "url", "commit", "file_path"}:
        return MINIF2F_HEADER
    if names >= {"formal_statement", "split"} and names.isdisjoint(IDS):
        is_stp = "tags" in names or fields.label("split").lower().startswith("minif2f ")
        return STP_HEADER if is_stp else ""
    # BFS-Prover-V2's fields are those that anyone might choose, so its ending must match too.
    if names == {"id", "split", "statement"}:
        ending = (fields.text("statement") or "").split()[-2:]
        return MINIF2F_HEADER if ending == ["by", "sorry"] else ""
    return ""


def _pointed_at(fields: Fields, checkout: Path) -> Problem:
    file = file_in(checkout, fields.text("file_path") or "", "file_path")
    start, end = _position(fields, "start"), _position(fields, "end")
    return problem_at(file, start, end, fields.label("full_name"))


def _position(fields: Fields, name: str) -> tuple[int, int]:
    match fields.value(name):
        case [int(line), int(column)] if line > 0 and column > 0:
            return line, column
    raise InputError(f"`{name}` must be [line, column], both counted from 1")
