"""Isabelle's problems and proofs: those in .thy files, and records that hold Isabelle."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.limits import PROOF_CHARACTERS
from tacwright.core.problem import Problem
from tacwright.datasets.fields import Fields, is_read, usual_spelling
from tacwright.datasets.files import lean_files_in, read_text
from tacwright.datasets.layouts import plain_split
from tacwright.datasets.records import given_rows, not_empty
from tacwright.datasets.rows import Malformed, Row, read_rows, unreadable
from tacwright.datasets.seen import Seen
from tacwright.datasets.sources import split_named_by
from tacwright.isabelle.syntax import GAPS, TheoremSpan, head_of, name_of, theorems, with_head
from tacwright.lean.header import normalize

SUFFIX = ".thy"


@dataclass(frozen=True, slots=True)
class IsabelleProof:
    """A proof to verify."""

    id: object
    place: str
    problem: Problem
    proof: str


def theory_files(path: Path) -> list[Path] | None:
    """None if `path` is neither a theory nor a folder."""
    if os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        return list(lean_files_in(path, suffix=SUFFIX))
    return [path] if path.suffix == SUFFIX else None


def theorems_in(
    file: Path, split: str | None = None, header: str | None = None
) -> Iterator[tuple[Problem, TheoremSpan]]:
    """Each has all that precedes it as its header, and `Theory.name` as its id."""
    text = normalize(read_text(file))
    lead = "" if head_of(text) else with_head(header or "")
    for number, one in enumerate(theorems(text), 1):
        name, before = name_of(one.statement), (lead + text[: one.start]).rstrip(" \t")
        before += "" if before.endswith("\n") else "\n"
        identifier = f"{file.stem}.{name or number}"
        yield Problem(identifier, before, one.statement, name, split, source=file), one


def read_isabelle_problems(path: Path, header: str | None = None) -> Iterator[Problem | Malformed]:
    """Of a file, its open theorems; if it has none, all. `header` is for those that have none."""
    with Seen() as seen:
        for item in _problems(path, header):
            yield replace(item, id=seen.distinct(str(item.id)))


def _problems(path: Path, header: str | None) -> Iterator[Problem | Malformed]:
    files = theory_files(path)
    for file in files or ():
        split = split_named_by(file.relative_to(path).parts)
        try:
            found = list(theorems_in(file, split, header))
        except InputError as error:
            yield unreadable(file.stem, file, error)
            continue
        yield from [p for p, one in found if one.is_open] or [p for p, _ in found]
    for row in read_rows(path, is_read) if files is None else ():
        try:
            yield row if isinstance(row, Malformed) else _from_row(row, header)[0]
        except InputError as error:
            assert isinstance(row, Row)
            yield Malformed(row.number, row.place, str(error))


def read_claims(path: Path | Iterable[Mapping[str, object]]) -> Iterator[IsabelleProof | Malformed]:
    """Those of a file, or of records. A file that has nothing to verify is refused by this call."""
    if not isinstance(path, Path):
        return map(_claim, given_rows(path))
    return not_empty(_claims(path), f"{path}: it has no records or theorems")


def _claims(path: Path) -> Iterator[IsabelleProof | Malformed]:
    files = theory_files(path)
    for file in files or ():
        for problem, one in theorems_in(file):
            yield IsabelleProof(problem.id, str(file), problem, one.proof)
    if files is None:
        rows = read_rows(path, lambda key: usual_spelling(key) == "proof" or is_read(key))
        yield from map(_claim, rows)


def _claim(row: Row | Malformed) -> IsabelleProof | Malformed:
    if isinstance(row, Malformed):
        return row
    given = dict(row.pairs).get("id")
    identifier = given if isinstance(given, str | int) else row.number
    try:
        problem, own = _from_row(row, None)
        proof = Fields(row).text("proof", PROOF_CHARACTERS)
        if proof is None:
            raise InputError("it has no `proof`")
        if own and own not in GAPS:
            raise InputError("its statement goes on with a proof; put all of that in `proof`")
    except InputError as error:
        return Malformed(identifier, row.place, str(error))
    return IsabelleProof(identifier, row.place, problem, proof)


def _from_row(row: Row, header: str | None) -> tuple[Problem, str]:
    """The last theorem of its statement, and what that has for a proof."""
    fields = Fields(row)
    text = fields.text("formal_statement") or fields.text("statement")
    if not text:
        raise InputError("it has no `formal_statement` or `statement`")
    last = next(reversed(list(theorems(text))), None)
    if last is None:
        raise InputError("its statement has no `theorem` or `lemma`")
    before, own = text[: last.start].rstrip(" \t"), fields.text("header")
    given = (header or "" if own is None else own).rstrip()
    if given and not head_of(before):
        before = f"{given}\n{before}"
    name, split = name_of(last.statement), plain_split(fields.label("split")) or None
    identifier = fields.identifier() or name or str(row.number)
    return Problem(identifier, with_head(before), last.statement, name, split), last.proof
