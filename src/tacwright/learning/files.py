"""Splits a project into a pool and held-out sets by whole files, and lists their theorems."""

import asyncio
import hashlib
import re
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tacwright.core.errors import InputError, LeanFailure, Notify, SetupError
from tacwright.core.problem import Problem
from tacwright.core.target import Unworkable
from tacwright.core.tasks import together
from tacwright.core.text import mask
from tacwright.datasets.files import read_text
from tacwright.datasets.seen import Seen
from tacwright.evaluation.library import problems_in, scan
from tacwright.executors.runtime import LeanRuntime
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.imported_proofs import keep_proofs
from tacwright.lean.locate import Context
from tacwright.lean.targets import ProblemTarget

_THEOREM = re.compile(r"(?<![\w.])(?:theorem|lemma)\s")
_SHARES = {"test": 0.25, "validation": 0.15}
"""The most that each takes of a small project's theorems, as nearly as whole files allow."""
_USUAL = 20
_SPARE = 3
"""A set is given files for so many times its wish, since not all of their theorems can be posed."""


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
        chosen, wanted = list[Path](), _SPARE * wish.theorems
        for file in free:
            is_needed = len(free) - len(chosen) < len(wishes) - len(split)
            if wanted > 0 and counts[file] <= room and not is_needed:
                chosen.append(file)
                room, wanted = room - counts[file], wanted - wish.of(counts[file])
        split[name] = chosen or [min(free, key=counts.__getitem__)]
        free = [file for file in free if file not in split[name]]
    split["pool"], wanted = [], _SPARE * wishes["pool"].theorems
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
        """Once `seconds` have passed, a file is read only for a set that has no theorem so far."""
        deadline, first_fault = time.monotonic() + seconds, list[str]()
        waiting = {name: deque(files) for name, files in split.items()}
        counts = Counter[str]()

        def neediest() -> str | None:
            shares = {name: counts[name] / self.wishes[name].theorems for name in split}
            most = 1.0 if time.monotonic() < deadline else 1e-9
            short = (name for name in split if waiting[name] and shares[name] < most)
            return min(short, key=shares.__getitem__, default=None)

        async def work(seen: Seen) -> None:
            while name := neediest():
                file, wish = waiting[name].popleft(), self.wishes[name]
                # While it is being read, other workers turn to the other sets.
                counts[name] += (promised := wish.of(_USUAL))
                try:
                    self._found[file] = await self._theorems(file, wish, seen)
                except (InputError, SetupError) as error:
                    first_fault.append(str(error))
                    self.notify(f"{error}; the file is left out")
                counts[name] += len(self._found.get(file, ())) - promised

        with Seen() as seen:
            await together(work(seen) for _ in range(self.runtime.pool.jobs))
        listed = {
            name: [problem for file in files for problem in self._found.get(file, ())]
            for name, files in split.items()
        }
        if empty := next((name for name in listed if not listed[name]), None):
            cause = f": {first_fault[0]}" if first_fault else f", such as {split[empty][0]}"
            raise InputError(f"no theorem can be posed in the files of the {empty} set{cause}")
        return listed

    async def _theorems(self, file: Path, wish: Wish, seen: Seen) -> list[Problem]:
        context = await asyncio.to_thread(self.runtime.locator.context, file)
        document = Document(self.runtime.pool, context, normalize(read_text(file)))
        await scan(document, file)
        await keep_proofs(document, file)
        found = list(problems_in(document, file, seen, mutual=True))
        order, places = list(range(len(found))), list[int]()
        Random(f"{self.seed}:{file.name}").shuffle(order)
        for place in order:
            if len(places) < wish.of(len(found)) and await self._can_pass(found[place], context):
                places.append(place)
        self.notify(f"Read {file}: {len(found)} theorems, of which {len(places)} are taken")
        return [found[place] for place in sorted(places)]

    async def _can_pass(self, problem: Problem, context: Context) -> bool:
        """Not if its very statement rests on a `sorry`, or on an axiom of the project's."""
        target = ProblemTarget(self.runtime.pool, context, problem)
        try:
            async with target.open():
                return True
        except (Unworkable, LeanFailure):
            return False
        finally:
            target.close()
