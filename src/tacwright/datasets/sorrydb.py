"""SorryDB's lists, whose records each give the place of one `sorry` in a repository."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import InPlace, Problem
from tacwright.datasets.declarations import Declaration, declarations
from tacwright.datasets.fields import Fields, as_json, as_mapping
from tacwright.datasets.files import file_in, read_lean
from tacwright.datasets.rows import Malformed, Row
from tacwright.lean.header import normalize

_SORRY = re.compile(r"(?:sorry|admit)(?![\w'!?])")
_SKIPS_TOLD = 5
_SHORTEST_HASH = 7
"""As git abbreviates one."""


def is_sorry(fields: Fields) -> bool:
    return "start_line" in as_mapping(fields.value("location"))


def unlisted(
    rows: Iterator[Row | Malformed], checkout: Path | None, notify: Notify
) -> Iterator[Row | Malformed]:
    """With a row for each `sorry` in the place of a list of them, or of a result for one.

    One of another commit than the checkout's is left out, with a note. It is not malformed, since
    a published list covers many repositories.
    """
    head = cache(_head)
    commits: set[str] = set()
    skipped, is_any_left = 0, False
    for row in _each_sorry(rows, checkout):
        fields = dict(row.pairs) if isinstance(row, Row) else {}
        commit = _repo(fields, "commit") if "location" in fields else ""
        if not (checkout and commit and (own := head(checkout))) or _names(commit, own):
            is_any_left |= isinstance(row, Row)
            yield row
            continue
        commits.add(commit)
        skipped += 1
        if skipped <= _SKIPS_TOLD:
            notify(f"{row.place}: skipped: it is of commit {commit}, and the checkout is at {own}")
    if skipped > _SKIPS_TOLD:
        notify(f"{skipped - _SKIPS_TOLD} more records are skipped, since they are of other commits")
    if commits and not is_any_left:
        wanted = f"none of the list's {len(commits)} commits"
        if len(commits) == 1:
            wanted = f"another commit than the records'; check out {commits.pop()}"
        raise InputError(f"--checkout {checkout}: it is at {wanted}")


def _each_sorry(
    rows: Iterator[Row | Malformed], checkout: Path | None
) -> Iterator[Row | Malformed]:
    for row in rows:
        fields = dict(row.pairs) if isinstance(row, Row) else {}
        listed = fields["sorries"] if "sorries" in fields else [fields.get("sorry")]
        sorries = list(map(as_mapping, listed)) if isinstance(listed, list) else []
        if "start_line" in as_mapping(fields.get("location")):
            sorries = [dict(fields)]
        if not any("location" in sorry for sorry in sorries):
            yield row
            continue
        if checkout is None:
            raise InputError(
                f"{row.place}: SorryDB's records hold no statements; name a checkout of their "
                "repository with --checkout"
            )
        for number, sorry in enumerate(sorries, 1):
            place = f"{row.place.removesuffix(': record 1')}: sorry {number}"
            yield Row(number, place if "sorries" in fields else row.place, list(sorry.items()))


def sorry_problem(fields: Fields, checkout: Path) -> Problem:
    """The text is kept as it is, since a proof must fit the very place of the `sorry`."""
    record = {name: as_json(value) for name, value in fields.pairs}
    location = as_mapping(record.get("location"))
    path = location.get("path") or location.get("file")
    line, column = location["start_line"], location.get("start_column")
    if not (isinstance(path, str) and isinstance(line, int) and isinstance(column, int)):
        raise InputError("`location` must have a `path`, a `start_line` and a `start_column`")
    file = file_in(checkout, path, "location")
    text, found = _read(file, file.stat().st_mtime_ns)
    lines = text.split("\n")
    start = sum(map(len, lines[: line - 1])) + line - 1 + column
    is_inside = 0 < line <= len(lines) and 0 <= column < len(lines[line - 1])
    if not (sorry := is_inside and _SORRY.match(text, start)):
        raise InputError(
            f"`location`: there is no `sorry` at {file}:{line}:{column}; check out "
            f"{_repo(record, 'remote')} at {_repo(record, 'commit')}"
        )
    around = next((one for one in reversed(found) if one.start <= start), None)
    if around and around.stop and around.stop < start:
        around = None
    opening = text.rfind("\n", 0, around.start if around else start) + 1
    is_whole = around is not None and around.stop == sorry.end()
    hole = InPlace(text[opening:start], text[sorry.end() :], is_whole, json.dumps(record))
    statement = around.statement if around and is_whole else hole.before.rstrip()
    name, informal = (around.name, around.docstring) if around else ("", "")
    identifier = fields.identifier() or f"{path}:{line}:{column}"
    return Problem(identifier, text[:opening], statement, name, None, informal, file, hole)


@lru_cache(maxsize=4)
def _read(file: Path, _modified: int) -> tuple[str, list[Declaration]]:
    text = normalize(read_lean(file))
    return text, list(declarations(text))


def _repo(sorry: Mapping[str, object], field: str) -> str:
    return str(as_mapping(sorry.get("repo")).get(field) or "")


def _names(written: str, commit: str) -> bool:
    return len(written) >= _SHORTEST_HASH and commit.startswith(written.lower())


def _head(checkout: Path) -> str | None:
    """None if it is no git repository. Records give paths from a repository's root."""
    if not os.path.exists(checkout / ".git"):  # noqa: PTH110
        return None
    command = ["git", "rev-parse", "--verify", "HEAD"]
    try:
        asked = subprocess.run(command, cwd=checkout, capture_output=True)
    except OSError as error:
        raise InputError(f"--checkout {checkout}: git cannot be run: {error.strerror}") from None
    if asked.returncode:
        cause = asked.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"--checkout {checkout}: git cannot tell its commit: {cause}")
    return asked.stdout.decode(errors="replace").strip()
