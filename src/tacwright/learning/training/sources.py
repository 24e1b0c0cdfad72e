"""The examples in what a user names: extractions, runs, and files of records."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from random import Random
from typing import Any

from tacwright.core.errors import InputError, Notify
from tacwright.datasets.fields import Fields, usual_spelling
from tacwright.datasets.rows import Malformed, kind_of, read_rows
from tacwright.extraction.reader import Extraction, is_extraction, open_extraction
from tacwright.extraction.records import TEST, TRAIN, VALIDATION
from tacwright.learning import harvest
from tacwright.learning.examples import TacticExample
from tacwright.learning.settings import Kind
from tacwright.learning.training.job import RECORDS, Example, needs, required
from tacwright.runs.reader import read_run
from tacwright.runs.schema import DATABASE

_NO_GOALS_SHARE = 0.1
"""Of the pairs with `no goals`, as in InternLM2.5-StepProver."""


@dataclass(slots=True)
class TrainingData:
    train: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)

    @property
    def record(self) -> type[Example]:
        return type(self.train[0])


def gather(
    kind: Kind, paths: Sequence[Path], validation: Sequence[Path], seed: int, notify: Notify
) -> TrainingData:
    """With no `validation`, it is that of the extractions among `paths`."""
    extractions = [open_extraction(path) for path in paths if is_extraction(path)]
    held_out = _held_out(extractions)
    reader = _ExampleReader(kind, Random(seed), notify)
    train = reader.examples(paths, TRAIN)
    gathered = TrainingData([example for example in train if example.theorem not in held_out])
    if left_out := len(train) - len(gathered.train):
        notify(f"{left_out:,} examples are of theorems that an extraction holds out; left out")
    if not gathered.train:
        raise InputError(f"{', '.join(map(str, paths))}: there is no example to train on")
    gathered.validation = reader.examples(validation or [e.folder for e in extractions], VALIDATION)
    if validation and not gathered.validation:
        raise InputError(f"{', '.join(map(str, validation))}: there is no example to validate on")
    return gathered


def _held_out(extractions: Sequence[Extraction]) -> set[str]:
    """By name, with what one extraction trains on though another holds out its type."""
    theorems = [t for e in extractions for split in (VALIDATION, TEST) for t in e.theorems(split)]
    keys = {theorem.key for theorem in theorems}
    if len(extractions) > 1:
        theorems += [t for each in extractions for t in each.theorems(TRAIN) if t.key in keys]
    return {theorem.name for theorem in theorems}


class _ExampleReader:
    def __init__(self, kind: Kind, random: Random, notify: Notify) -> None:
        self._kind, self._random, self._notify = kind, random, notify
        self._first: tuple[type[Example], str] | None = None

    def examples(self, paths: Sequence[Path], split: str) -> list[Example]:
        """A file's examples are taken as they are. The others are cleaned together."""
        given: list[Example] = []
        found: list[Any] = []
        for path in paths:
            if not path.is_dir():
                given += self._file(path)
                continue
            self._agree(RECORDS[self._kind][0], str(path))
            if is_extraction(path):
                found += self._extracted(open_extraction(path), split)
            elif (path / DATABASE).exists():
                found += self._searched(path, split)
            else:
                raise InputError(f"{path}: neither a finished extraction nor a run of `eval`")
        if self._kind == "critic":
            return [*given, *harvest.cleaned(found, _NO_GOALS_SHARE, self._random)]
        return [*given, *dict.fromkeys(found)]

    def _extracted(self, extraction: Extraction, split: str) -> Iterable[Example]:
        if self._kind == "dpo":
            raise InputError(
                f"{extraction.folder}: DPO needs tactics that Lean refused, and an extraction "
                "has none. Name a run"
            )
        if self._kind == "critic":
            return harvest.pairs_along(extraction.steps(split))
        steps = (step for step in extraction.steps(split) if step.replays)
        return (TacticExample(step.theorem, step.state, step.tactic, step.before) for step in steps)

    def _searched(self, folder: Path, split: str) -> Iterator[Example]:
        passed_over = set()
        with read_run(folder) as run:
            if run.recipe:
                raise InputError(
                    f"{folder}: a learning run keeps its graphs in its searches; name those, as in "
                    f"{folder}/rounds/*/search"
                )
            splits = {s.id: run.entry(s.number).problem.split for s in run.standings()}
            for tree in harvest.trees(run):
                if split == TRAIN and splits[tree.theorem] == TEST:
                    passed_over.add(tree.theorem)
                elif self._kind == "policy":
                    yield from tree.steps()
                else:
                    yield from tree.preferences() if self._kind == "dpo" else tree.comparisons()
        if passed_over:
            self._notify(f"{folder}: {len(passed_over):,} proofs are of the test split; left out")

    def _file(self, path: Path) -> Iterator[Example]:
        known = {f.name for record in RECORDS[self._kind] for f in fields(record)}
        for row in read_rows(path, lambda key: usual_spelling(key) in known):
            if isinstance(row, Malformed):
                raise InputError(f"{row.place}: {row.cause}")
            try:
                example = _example(Fields(row), RECORDS[self._kind])
            except InputError as error:
                raise InputError(f"{row.place}: {error}") from None
            self._agree(type(example), row.place)
            yield example

    def _agree(self, record: type[Example], place: str) -> None:
        first, origin = self._first = self._first or (record, place)
        if record is not first:
            raise InputError(
                f"{place}: it gives {needs(record)}, but {origin} gives {needs(first)}. "
                "One training takes one kind"
            )


def _example(given: Fields, records: Sequence[type[Example]]) -> Example:
    values = {name: value for name in given.names if (value := given.value(name)) is not None}
    record = next((r for r in records if values.keys() >= set(required(r))), None)
    if record is None:
        has = ", ".join(f"`{name}`" for name in values) or "neither"
        raise InputError(f"a record needs {needs(*records)}; this one has {has}")
    taken: dict[str, Any] = {"theorem": ""}
    for name in (f.name for f in fields(record) if f.name in values):
        value = values[name]
        if fault := _fault(name, value, name in required(record)):
            raise InputError(f"`{name}` {fault}")
        taken[name] = {"before": tuple, "weight": float}.get(name, str)(value)
    return record(**taken)


def _fault(name: str, value: object, is_required: bool) -> str:
    if name == "weight":
        if isinstance(value, bool) or not isinstance(value, int | float):
            return f"must be a number, not {kind_of(value)}"
        return "" if 0 <= value <= sys.float_info.max else f"must be 0 or more, not {value}"
    if name == "before":
        if not isinstance(value, list):
            return f"must be a list of strings, not {kind_of(value)}"
        fault = next((fault for each in value if (fault := _fault("", each, False))), "")
        return fault and f"has an item that {fault}"
    if not isinstance(value, str):
        return f"must be a string, not {kind_of(value)}"
    try:
        value.encode()
    except UnicodeError:
        return "is not UTF-8"
    return "is empty" if is_required and not value.strip() else ""
