"""Reads a dataset of problems, one at a time."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tacwright.core.errors import InputError, Notify
from tacwright.core.problem import Problem
from tacwright.core.text import mask
from tacwright.datasets.declarations import as_header
from tacwright.datasets.fields import Fields, is_read
from tacwright.datasets.files import lean_files_in, opened, read_text
from tacwright.datasets.layouts import problem_from
from tacwright.datasets.rows import Malformed, read_rows
from tacwright.datasets.seen import Seen
from tacwright.datasets.sorrydb import unlisted
from tacwright.datasets.sources import read_sources, split_named_by
from tacwright.lean.header import normalize

SPLITS_NAMED = 20
_PATIENCE = 1000
"""A file that starts with so many malformed records is taken not to be a dataset."""
_CAUSES_SHOWN = 10


def read_problems(
    path: Path,
    *,
    header: str | None = None,
    checkout: Path | None = None,
    notify: Notify = lambda _: None,
) -> Iterator[Problem | Malformed]:
    """One item for each problem, in the dataset's order, each with a distinct string as its id.

    `header` is for problems that have none, and `checkout` is where LeanDojo's and SorryDB's
    records point. `notify` is told of records that are left out.
    A dataset that cannot be used at all is refused by this call, before any item is asked for.
    """
    if checkout and not os.path.isdir(checkout):  # noqa: PTH112 (Path's can raise)
        raise InputError(f"--checkout {checkout}: no such folder")
    if header is not None:
        header = as_header(normalize(header))
    is_lean = path.suffix.lower() == ".lean" or os.path.isdir(path)  # noqa: PTH112
    found = read_sources(path, header) if is_lean else _read(path, header, checkout, notify)
    items = _distinct(found)
    faults: list[Malformed] = []
    for item in itertools.islice(items, _PATIENCE):
        if isinstance(item, Problem):
            return itertools.chain(faults, [item], items)
        faults.append(item)
    if not faults:
        lack = "no theorem in any .lean file" if is_lean else "no records"
        raise InputError(f"{path}: it has {lack}")
    if len(faults) == 1:
        raise InputError(f"{faults[0].place}: {faults[0].cause}")
    causes = [f"\n  {fault.place}: {fault.cause}" for fault in faults[:_CAUSES_SHOWN]]
    among = f"its first {_PATIENCE}" if len(faults) == _PATIENCE else f"its {len(faults)}"
    raise InputError(f"{path}: none of {among} records is a problem:{''.join(causes)}")


def in_split(
    items: Iterable[Problem | Malformed], split: str, source: object
) -> Iterator[Problem | Malformed]:
    """A malformed record may be of any split, so it is kept."""
    found, others = False, set[str | None]()
    for item in items:
        if isinstance(item, Malformed) or item.split == split:
            found |= isinstance(item, Problem)
            yield item
        elif len(others) < SPLITS_NAMED:
            others.add(item.split)
    if others and not found:
        raise no_such_split(source, split, others)


def no_such_split(source: object, split: str, others: Iterable[str | None]) -> InputError:
    named = ", ".join(sorted(filter(None, others)))
    known = f"its splits are {named}" if named else "it has no splits"
    return InputError(f"{source}: no problem is in --split {split}; {known}")


def dataset_hash(path: Path, suffix: str = ".lean", *, follow_links: bool = True) -> str:
    """The SHA-256 of a file, or of the names and contents of a folder's Lean files."""
    if not path.is_dir():
        with opened(path) as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()
    digest = hashlib.sha256()
    for member in lean_files_in(path, suffix=suffix, follow_links=follow_links):
        digest.update(os.fsencode(f"{member.relative_to(path).as_posix()}\0"))
        # A file that cannot be read is one malformed record, and does not stop the others.
        with suppress(InputError):
            digest.update(dataset_hash(member).encode())
    return digest.hexdigest()


def header_option(text: str) -> str:
    r"""What `--header` means: a file's text, or Lean text in which `\n` may stand for a newline."""
    is_word = len(text.split()) == 1 and text.strip() not in ("module", "prelude")
    names_file = text.endswith(".lean") and "\n" not in text
    if os.path.isfile(text) or is_word or names_file:  # noqa: PTH113
        if not os.path.exists(text):  # noqa: PTH110
            raise InputError(f"--header {text}: no such file, nor Lean such as 'import Mathlib'")
        return as_header(normalize(read_text(Path(text))))
    if re.search("[\ud800-\udfff]", text):
        raise InputError("--header: it is not UTF-8")
    if "\n" not in text:
        # The mask fills string literals, in which `\n` is Lean's own.
        code = mask(text.replace("\\n", "\n\n")).code
        marks = (
            written == '"' and masked == "_" for written, masked in zip(text, code, strict=True)
        )
        quotes = list(itertools.accumulate(marks))
        text = re.sub(r"\\n", lambda m: m[0] if quotes[m.start()] % 2 else "\n", text)
    return as_header(normalize(text))


def _distinct(items: Iterator[Problem | Malformed]) -> Iterator[Problem | Malformed]:
    with Seen() as seen:
        for item in items:
            identifier = seen.distinct(str(item.id))
            yield item if identifier == item.id else replace(item, id=identifier)


def _read(
    path: Path, header: str | None, checkout: Path | None, notify: Notify
) -> Iterator[Problem | Malformed]:
    with Seen() as steps:
        for index, row in enumerate(unlisted(read_rows(path, is_read), checkout, notify), 1):
            if isinstance(row, Malformed):
                yield replace(row, id=index)
                continue
            fields = Fields(row)
            if fields.is_pointer and checkout is None and index == 1:
                raise InputError(
                    f"{row.place}: LeanDojo's records hold no statements; name a checkout of "
                    "their repository with --checkout"
                )
            identifier = ""
            try:
                identifier = fields.identifier()
                problem = problem_from(fields, header, checkout)
                if fields.is_step and _repeats(problem, steps):
                    continue
            except InputError as error:
                place = f"{row.place} ({identifier})" if identifier else row.place
                yield Malformed(identifier or index, place, str(error))
                continue
            if fields.is_pointer and problem.split is None:
                problem = replace(problem, split=split_named_by(path.name.split(".")))
            yield problem if problem.id else replace(problem, id=str(index))


def _repeats(problem: Problem, steps: Seen) -> bool:
    """Whether an earlier step of the same proof has given this problem."""
    digest = hashlib.sha256(" ".join(problem.statement.split()).encode()).hexdigest()[:20]
    first = steps.earlier(f"{problem.source}:{problem.id or digest}", digest)
    if first not in (None, digest) and steps.earlier(f"{digest}:{problem.id}") is None:
        raise InputError("`formal_statement` is not that of the earlier steps with this `id`")
    return first is not None
