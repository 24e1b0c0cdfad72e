"""STP's rules for choosing seeds, conjectures and proofs. See docs/selfplay.md."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from random import Random
from typing import TypeVar

from tacwright.selfplay.records import TRIVIAL, Seed, Solution

T = TypeVar("T")

_SLACK = 1e-9
_PLUMBING = re.compile(
    r"(Lean|Std\.Tactic|Mathlib\.(Tactic|Meta)|Aesop|(Nat|Int)\.(Linear|ToInt|Simproc|Internal)"
    r"|Eq|HEq|Iff|And|Or|Decidable|Classical|Pure|HOL)\.|_"
    r"|(rfl|trivial|funext|mt|congr(Arg|Fun'?)?|(of_)?(decide_)?eq_(true|false)'?|(eq|iff)_self"
    r"|noConfusion_of_Nat|eq_of_heq|not_(true_eq_false|false_eq_true)|d?ite_cond_eq_(true|false)"
    r"|implies_true|(forall|forall_prop|implies|ite|dite|exists_prop)_congr)\Z"
)


def is_library_lemma(name: str) -> bool:
    """A proof term also holds what tactics are made of, about which there is nothing to ask."""
    return not _PLUMBING.match(name)


def distinct(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """The first of each kind."""
    firsts: dict[Hashable, T] = {}
    for item in items:
        firsts.setdefault(key(item), item)
    return list(firsts.values())


def seeds(proofs: Sequence[Solution], trivial: float, cap: float, random: Random) -> list[Seed]:
    """In random order: each (statement, lemma) once, and at most `cap` × the proofs for a lemma."""
    inputs = [
        Seed(proof.theorem, proof.place, proof.proof, lemma)
        for proof in proofs
        for lemma in (*proof.lemmas, *[TRIVIAL] * (random.random() < trivial))
    ]
    random.shuffle(inputs)
    most, uses, kept = max(1, math.floor(cap * len(proofs) + _SLACK)), Counter[str](), []
    for seed in distinct(inputs, lambda seed: (seed.theorem, seed.lemma)):
        uses[seed.lemma] += 1
        if uses[seed.lemma] <= most:
            kept.append(seed)
    return kept


def in_window(rate: float, low: float, high: float) -> bool:
    return low < rate <= high


def uses_lemma(lemma: str, proofs: Iterable[Solution]) -> bool:
    return any(lemma == TRIVIAL or lemma in proof.lemmas for proof in proofs)


def most_relabelled(using: int) -> int:
    """As in the authors' code, given how many conjectures used their lemma."""
    return max(4096, 20 * using)


def elegance(statement_length: int, proofs: Iterable[Solution]) -> float:
    """A long statement with a short proof is seldom worth asking for again."""
    return min(len(proof.proof) for proof in proofs) / statement_length


def above_quantile(scores: Sequence[float], share: float) -> list[int]:
    """The places of those that are not below the quantile, which is interpolated."""
    if not scores:
        return []
    ordered, position = sorted(scores), share * (len(scores) - 1)
    lower, upper = ordered[math.floor(position)], ordered[math.ceil(position)]
    least = lower + (upper - lower) * (position % 1)
    return [place for place, score in enumerate(scores) if score >= least - _SLACK]


def is_hard(rate: float, below: float) -> bool:
    return rate < below or below == 1


def buffer_rounds(round: int, restart: int, span: int) -> range:
    """Those whose proofs are replayed. The retraining in round `restart` emptied the buffer."""
    return range(max(restart, round - span) + 1, round + 1)


def replayed(
    proofs: Iterable[Solution], below: float, length: float, time: float
) -> list[tuple[Solution, float]]:
    """The distinct proofs of hard statements. Those of one statement share its weight."""
    kept = _each_once(proof for proof in proofs if is_hard(proof.rate, below))
    counts = Counter(proof.theorem for proof in kept)
    return [
        (p, math.exp(-length * len(p.proof) - time * p.seconds) / counts[p.theorem]) for p in kept
    ]


def relearnt(
    proofs: Iterable[Solution], high: float, most: int, length: float, random: Random
) -> list[tuple[Solution, float]]:
    """For retraining: up to `most` distinct proofs of each statement, weighted by length alone."""
    groups = by_theorem(_each_once(proof for proof in proofs if proof.rate <= high))
    drawn = (p for group in groups.values() for p in random.sample(group, min(most, len(group))))
    return [(proof, math.exp(-length * len(proof.proof))) for proof in drawn]


def by_theorem(proofs: Iterable[Solution]) -> Mapping[str, list[Solution]]:
    groups = defaultdict[str, list[Solution]](list)
    for proof in proofs:
        groups[proof.theorem].append(proof)
    return dict(groups)


def _each_once(proofs: Iterable[Solution]) -> list[Solution]:
    return distinct(proofs, lambda proof: (proof.theorem, proof.proof))


def affordable(wanted: int, left: float, cost: float | None) -> int:
    """How many of `wanted` fit into `left` tokens at `cost` each. None is an unknown cost."""
    if left <= 0:
        return 0
    return wanted if not cost or left >= wanted * cost else math.ceil(left / cost)


def rate_counts(rates: Iterable[float], bins: int) -> list[int]:
    """A bin holds its upper edge, as the window does, so a rate of 0 is in none."""
    counts = Counter(math.ceil(rate * bins - _SLACK) for rate in rates)
    return [counts[number] for number in range(1, bins + 1)]
