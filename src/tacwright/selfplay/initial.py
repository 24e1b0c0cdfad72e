"""STP's initial data: people's proofs for the prover, and triples for the conjecturer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from random import Random

from tacwright.extraction.records import ExtractedTheorem
from tacwright.selfplay.records import TRIVIAL


@dataclass(frozen=True, slots=True)
class Triple:
    """Two theorems of one file, in this order, whose proofs both use the lemma."""

    lemma: str
    seed: ExtractedTheorem
    target: ExtractedTheorem


def triples(
    theorems: Iterable[ExtractedTheorem],
    is_usable: Callable[[str, ExtractedTheorem], bool],
    most: int,
    trivial: float,
    random: Random,
) -> Iterator[Triple]:
    """Up to `most` for each target. The seed is the nearest earlier theorem that uses the lemma.

    `theorems` come file by file, in order. With probability `trivial`, a target also has the
    theorem just before it as a seed, under the trivial lemma.
    """
    for _, file in groupby(theorems, lambda theorem: theorem.file):
        users: dict[str, ExtractedTheorem] = {}
        for target in file:
            shared = [name for name in target.lemmas if name in users and is_usable(name, target)]
            chosen = random.sample(shared, min(most, len(shared)))
            if users and random.random() < trivial:
                chosen.append(TRIVIAL)
            yield from (Triple(name, users[name], target) for name in chosen)
            users.update(dict.fromkeys((*target.lemmas, TRIVIAL), target))
