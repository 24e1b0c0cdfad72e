"""SorryDB's lists, whose records each give the place of one `sorry` in a repository."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.problem import InPlace, Problem
from tacwright.datasets.declarations import Declaration, declarations
from tacwright.datasets.fields import Fields, as_json, as_mapping
from tacwright.datasets.files import file_in, read_lean
from tacwright.datasets.rows import Malformed, Row
from tacwright.lean.header import normalize

_SORRY = re.compile(r"(?:sorry|admit)(?![\w'!?])")


def is_sorry(fields: Fields) -> bool:
    return "start_line" in as_mapping(fields.value("location"))


def unlisted(rows: Iterator[Row | Malformed], checkout: Path | None) -> Iterator[Row | Malformed]:
    """With a row for each `sorry` in the place of a list of them, or of a result for one."""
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
        commit = _commit_among({_repo(sorry, "commit") for sorry in sorries} - {""}, checkout)
        for number, sorry in enumerate(sorries, 1):
            if commit is None or _repo(sorry, "commit") in (commit, ""):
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


def _commit_among(commits: set[str], checkout: Path) -> str | None:
    """Which of a list's commits the checkout is at; None if there is nothing to choose."""
    if len(commits) < 2 or not os.path.exists(checkout / ".git"):  # noqa: PTH110
        return None
    with suppress(OSError):
        asked = subprocess.run(["git", "rev-parse", "HEAD"], cwd=checkout, capture_output=True)
        if (commit := asked.stdout.decode(errors="replace").strip()) in commits:
            return commit
    raise InputError(f"--checkout {checkout}: it is at none of the list's {len(commits)} commits")
