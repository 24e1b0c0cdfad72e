"""Splits a project into a pool and held-out sets by whole files, and lists their theorems."""

import asyncio
import hashlib
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tacwright.core.errors import InputError, Notify, SetupError
from tacwright.core.problem import Problem
from tacwright.core.tasks import together
from tacwright.core.text import mask
from tacwright.datasets.files import read_text
from tacwright.datasets.seen import Seen
from tacwright.evaluation.library import problems_in, scan
from tacwright.executors.runtime import LeanRuntime
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.imported_proofs import keep_proofs

_THEOREM = re.compile(r"(?<![\w.])(?:theorem|lemma)\s")
_SHARES = {"test": 0.25, "validation": 0.15}
"""The most that each takes of a small project's theorems, as nearly as whole files allow."""


@dataclass(frozen=True, slots=True)
class Wish:
    """How many theorems a set should have, and how many of them may come from one file."""

    theorems: int
    per_file: int | None = None

    def of(self, count: int) -> int:
        return min(count, self.per_file or count)


def split_files(
    files: Sequence[Path], wishes: Mapping[str, Wish], seed: int, notify: Notify
) -> dict[str, list[Path]]:
    """`wishes` has one for "pool". The split does not depend on where the project lies."""
    counts = {}
    for file in files:
        try:
            if count := len(_THEOREM.findall(mask(normalize(read_text(file))).code)):
                counts[file] = count
        except InputError as error:
            notify(f"{error}; it is left out")
    if len(counts) < len(wishes):
        raise InputError(
            f"whole files are held out, so learning needs theorems in at least {len(wishes)} "
            f"files, and there are theorems in {len(counts)}"
        )

    def lot(file: Path) -> bytes:
        return hashlib.sha256(f"{seed}:{file.parent.name}/{file.name}".encode()).digest()

    free, split, total = sorted(counts, key=lot), dict[str, list[Path]](), sum(counts.values())
    for name in filter(wishes.get, _SHARES):
        wish, room = wishes[name], _SHARES[name] * total
        chosen, wanted = list[Path](), wish.theorems
        for file in free:
            is_needed = len(free) - len(chosen) < len(wishes) - len(split)
            if wanted > 0 and counts[file] <= room and not is_needed:
                chosen.append(file)
                room, wanted = room - counts[file], wanted - wish.of(counts[file])
        split[name] = chosen or [min(free, key=counts.__getitem__)]
        free = [file for file in free if file not in split[name]]
    split["pool"], wanted = [], wishes["pool"].theorems
    for file in free:
        if wanted > 0:
            split["pool"].append(file)
            wanted -= wishes["pool"].of(counts[file])
    return split


@dataclass
class FileLister:
    runtime: LeanRuntime
    wishes: Mapping[str, Wish]
    seed: int
    notify: Notify
    _found: dict[Path, list[Problem]] = field(default_factory=dict)

    async def problems(
        self, split: Mapping[str, Sequence[Path]], seconds: float
    ) -> dict[str, list[Problem]]:
        """Once `seconds` have passed, a file is read only for a set that has none so far."""
        deadline, first_fault = time.monotonic() + seconds, list[str]()
        # The sets take turns, so that each gets its part of the time.
        turns = (
            (place / len(files), name, file)
            for name, files in split.items()
            for place, file in enumerate(files)
        )
        waiting, begun = iter(sorted(turns)), dict.fromkeys(split, 0)

        async def work(seen: Seen) -> None:
            for _, name, file in waiting:
                if time.monotonic() < deadline or not begun[name]:
                    begun[name] += 1
                    try:
                        self._found[file] = await self._theorems(file, self.wishes[name], seen)
                    except (InputError, SetupError) as error:
                        first_fault.append(str(error))
                        self.notify(f"{error}; the file is left out")
                    begun[name] -= not self._found.get(file)

        with Seen() as seen:
            await together(work(seen) for _ in range(self.runtime.pool.jobs))
        listed = {
            name: [problem for file in files for problem in self._found.get(file, ())]
            for name, files in split.items()
        }
        if empty := next((name for name in listed if not listed[name]), None):
            cause = f": {first_fault[0]}" if first_fault else f", such as {split[empty][0]}"
            raise InputError(f"no theorem elaborates in the files of the {empty} set{cause}")
        return listed

    async def _theorems(self, file: Path, wish: Wish, seen: Seen) -> list[Problem]:
        context = await asyncio.to_thread(self.runtime.locator.context, file)
        document = Document(self.runtime.pool, context, normalize(read_text(file)))
        await scan(document, file)
        await keep_proofs(document, file)
        found = list(problems_in(document, file, seen, mutual=True))
        self.notify(f"Read {file}: {len(found)} theorems")
        places = Random(f"{self.seed}:{file.name}").sample(range(len(found)), wish.of(len(found)))
        return [found[place] for place in sorted(places)]
