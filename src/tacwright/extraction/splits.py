"""Deals traced theorems into splits, and writes the tables."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tacwright.datasets.seen import Seen
from tacwright.datasets.tables import write_rows
from tacwright.extraction.parts import read_part
from tacwright.extraction.reader import STEPS, THEOREMS, table_path
from tacwright.extraction.records import (
    SPLITS,
    TEST,
    TRAIN,
    VALIDATION,
    ExtractedTheorem,
    TacticStep,
)
from tacwright.extraction.settings import ExtractSettings

LEFT_OUT = ("failed", "unaudited", "unsupported", "duplicate")


@dataclass(frozen=True, slots=True)
class _Place:
    entry: int
    name: str
    split: str
    keys: tuple[str, str]


def split_of(theorem: ExtractedTheorem, settings: ExtractSettings) -> str:
    """It depends on nothing but the theorem, so adding files moves none that were there."""
    unit = theorem.name if settings.split_by == "theorem" else theorem.module
    digest = hashlib.sha256(f"{settings.seed}\n{unit}".encode()).digest()
    draw = int.from_bytes(digest[:6]) / (1 << 48)
    if draw < settings.test:
        return TEST
    return VALIDATION if draw < settings.test + settings.validation else TRAIN


def write_tables(out: Path, parts: Sequence[Path], settings: ExtractSettings) -> dict[str, Any]:
    """Returns their counts. Only one part is in memory at a time."""
    left_out = Counter(dict.fromkeys(LEFT_OUT, 0))
    places = _places(parts, settings, left_out)
    tally: Counter[str] = Counter()

    def chosen(split: str) -> Iterator[tuple[ExtractedTheorem, tuple[TacticStep, ...]]]:
        for path, found in places.items():
            wanted = [place for place in found if place.split == split]
            entries = read_part(path).entries if wanted else ()
            for place in wanted:
                entry = entries[place.entry]
                assert entry.theorem is not None
                yield replace(entry.theorem, name=place.name, split=split), entry.steps

    def theorems(split: str) -> Iterator[ExtractedTheorem]:
        for theorem, steps in chosen(split):
            tally.update(
                term_proofs=theorem.is_term,
                not_replayable=not theorem.replays,
                without_steps=not steps,
            )
            yield theorem

    def steps(split: str) -> Iterator[TacticStep]:
        for theorem, own in chosen(split):
            yield from (replace(step, theorem=theorem.name, split=split) for step in own)

    splits = {
        split: {
            THEOREMS: write_rows(
                table_path(out, THEOREMS, split), ExtractedTheorem, theorems(split)
            ),
            STEPS: write_rows(table_path(out, STEPS, split), TacticStep, steps(split)),
        }
        for split in SPLITS
    }
    return {
        **{table: sum(counts[table] for counts in splits.values()) for table in (THEOREMS, STEPS)},
        "splits": splits,
        **{kind: int(tally[kind]) for kind in ("term_proofs", "not_replayable", "without_steps")},
        "left_out": dict(left_out),
    }


def _places(
    parts: Sequence[Path], settings: ExtractSettings, left_out: Counter[str]
) -> dict[Path, list[_Place]]:
    places: dict[Path, list[_Place]] = {path: [] for path in parts}
    with Seen() as seen:
        for path in parts:
            part = read_part(path)
            left_out.update(part.left_out)
            for index, entry in enumerate(part.entries):
                # Those that are left out take a number too, as they do among library problems.
                name = seen.distinct(entry.name)
                if theorem := entry.theorem:
                    keys = (theorem.key, entry.text_key)
                    places[path].append(_Place(index, name, split_of(theorem, settings), keys))
    held_out = {k for found in places.values() for p in found if p.split != TRAIN for k in p.keys}
    for path, found in places.items():
        places[path] = [p for p in found if p.split != TRAIN or held_out.isdisjoint(p.keys)]
        left_out["duplicate"] += len(found) - len(places[path])
    return places
