"""Problems that stand in Lean files: a folder's, and those that LeanDojo's records point at."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.problem import Problem
from tacwright.core.tables import suggestion
from tacwright.core.text import Scopes, mask
from tacwright.datasets.declarations import (
    THEOREMS,
    Declaration,
    as_header,
    declarations,
    elaborated_part,
    with_answers,
)
from tacwright.datasets.files import lean_files_in, read_lean, read_text
from tacwright.datasets.rows import Malformed, unreadable
from tacwright.lean.header import import_header, normalize

SPLITS = ("train", "dev", "val", "valid", "validation", "test")

_WORD = re.compile(r"[\w']+")
_LINE_ENDS = re.compile(r"\n*")


def split_named_by(parts: Iterable[str]) -> str | None:
    return next((part.lower() for part in parts if part.lower() in SPLITS), None)


def read_sources(path: Path, header: str | None) -> Iterator[Problem | Malformed]:
    """The problems of one Lean file, or of those in a folder."""
    root, files = (path, lean_files_in(path)) if path.is_dir() else (path.parent, iter([path]))
    for file in files:
        relative = file.relative_to(root).with_suffix("")
        label = os.fsencode(relative.as_posix()).decode(errors="replace")
        try:
            text = with_answers(normalize(read_text(file)).replace("\r", "\n"))
        except InputError as error:
            yield unreadable(label, file, error)
            continue
        if header and not import_header(text):
            text = header + text
        yield from _problems(text, file, label, split_named_by(relative.parts))


def _problems(text: str, file: Path, label: str, split: str | None) -> Iterator[Problem]:
    """Its open theorems. If it has none, its open definitions, or else all of its theorems."""
    found = list(declarations(text))
    theorems = [one for one in found if one.keyword in THEOREMS]
    chosen = [one for one in theorems or found if one.is_open] or theorems
    code = mask(text).code
    scopes = Scopes(elaborated_part(code))
    last_use = {word[0]: word.start() for word in _WORD.finditer(code)}
    header, done = "", 0
    for one in chosen:
        scopes.advance(one.start)
        # A theorem of a `mutual` block is posed by itself, in front of the block.
        start = one.start if scopes.mutual is None else scopes.mutual
        header, done = header + text[done:start], start
        name = scopes.full_name(one.name) or label
        yield Problem(name, as_header(header), one.statement, one.name, split, one.docstring, file)
        if scopes.mutual is not None:
            continue
        # No proof may use an open problem, and an error in it would break all that follow.
        if one.stop and not re.search(r"\sin\s*\Z", code[max(0, one.start - 200) : one.start]):
            words = _WORD.findall(one.name.rpartition(".")[2])
            is_used = words and all(last_use.get(word, -1) >= one.stop for word in words)
            if not is_used and (line_ends := _LINE_ENDS.match(text, one.stop)):
                done = line_ends.end()


def theorem_named(file: Path, name: str) -> Problem:
    """`name` may leave out its namespace, if only one declaration of the file then fits."""
    text = normalize(read_lean(file))
    scopes, named = Scopes(mask(text).code), dict[str, tuple[int, Declaration]]()
    for one in declarations(text):
        scopes.advance(one.start)
        start = one.start if scopes.mutual is None else scopes.mutual
        if one.name:
            named[_plain(scopes.full_name(one.name))] = start, one
    wanted = _plain(name)
    fitting = [wanted] if wanted in named else [n for n in named if n.endswith(f".{wanted}")]
    if not fitting:
        raise InputError(f"{file}: it has no theorem `{name}`{suggestion(wanted, named)}")
    if len(fitting) > 1:
        raise InputError(f"{file}: `{name}` could be {' or '.join(fitting)}; give the full name")
    start, one = named[fitting[0]]
    header = as_header(text[:start])
    return Problem(fitting[0], header, one.statement, one.name, None, one.docstring, file)


def problem_at(file: Path, start: tuple[int, int], end: tuple[int, int], name: str) -> Problem:
    """The declaration between two positions, whose lines and columns count from 1."""
    text = normalize(read_text(file))
    lines = text.split("\n")
    first, last = (sum(map(len, lines[: line - 1])) + line + col - 2 for line, col in (start, end))
    margin = " " * min(start[1] - 1, len(text))
    found = next(declarations(margin + text[first:last]), None)
    written = found.name.removeprefix("_root_.") if found else ""
    if found is None or not _plain(f".{name}").endswith(_plain(f".{written}") if written else ""):
        raise InputError(
            f"`start`: {file}:{start[0]}:{start[1]} is not where `{name}` is declared; "
            "check out the record's `commit`"
        )
    header = as_header(text[: first + found.start - len(margin)])
    return Problem(name, header, found.statement, found.name, None, found.docstring, file)


def _plain(name: str) -> str:
    return re.sub("[«»]", "", name)
