"""pass@k, by the unbiased estimator of Chen and others (arXiv 2107.03374), and its interval."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.runs.records import Result, RunDefinition

Score = tuple[tuple[int, int], ...]
"""For each kind of pass at one problem: how many were judged, and how many of those proved it."""

_Z = 1.959963984540054
"""For 95%."""
_KINDS = 3


@dataclass(frozen=True, slots=True)
class Rate:
    rate: float
    low: float
    high: float
    problems: int


def wilson(solved: float, problems: int) -> Rate:
    """Takes the problems as a sample.

    Where `solved` is a sum of chances, it varies less than a count, so the interval errs wide.
    """
    rate, weight = solved / problems, _Z**2 / problems
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * (rate * (1 - rate) + weight / 4)) / (1 + weight)
    low, high = max(0.0, centre - half), min(1.0, centre + half)
    return Rate(round(rate, 6), round(low, 6), round(high, 6), problems)


def paired_gain(won: int, lost: int, problems: int) -> Rate:
    """One prover's rate less another's, from the problems on which they differ.

    The interval is Bonett and Price's adjusted Wald (2012).
    """
    ahead, behind = (won + 1) / (problems + 2), (lost + 1) / (problems + 2)
    centre = ahead - behind
    half = _Z * math.sqrt((ahead + behind - centre**2) / (problems + 2))
    low, high = max(-1.0, centre - half), min(1.0, centre + half)
    return Rate(round((won - lost) / problems, 6), round(low, 6), round(high, 6), problems)


def all_fail(judged: int, proved: int, k: int) -> float:
    """The chance that `k` of the passes, drawn without replacement, hold no proof."""
    if judged - proved < k:
        return 0.0
    return math.prod(1 - k / n for n in range(judged - proved + 1, judged + 1))


def kind_of(definition: RunDefinition, pass_number: int) -> int:
    """Passes of one kind are made alike, so any of them can stand for any other."""
    if definition.first_pass_apart and pass_number == 0:
        return 2
    return pass_number % 2 if definition.hybrid else 0


def score(definition: RunDefinition, judged: Iterable[Result]) -> Score:
    counts = [[0, 0] for _ in range(_KINDS)]
    for result in judged:
        count = counts[kind_of(definition, result.pass_number)]
        count[0] += 1
        count[1] += result.outcome is Outcome.PROVED
    return tuple((tried, proved) for tried, proved in counts)


def pass_at(
    definition: RunDefinition, scores: Counter[Score], passes: Sequence[int]
) -> Rate | None:
    """The share of problems that passes of the same kinds as `passes` would prove.

    A problem with too few judged passes is left out, and never taken as unproved.
    """
    drawn = Counter(kind_of(definition, number) for number in passes)
    solved, problems = 0.0, 0
    for tally, count in scores.items():
        if all(tally[kind][0] >= k for kind, k in drawn.items()):
            solved += count * (
                1 - math.prod(all_fail(*tally[kind], k) for kind, k in drawn.items())
            )
            problems += count
    return wilson(solved, problems) if problems else None


def budgets(passes: int) -> list[int]:
    """The powers of two below `passes`, and `passes`."""
    return [*(1 << n for n in range((passes - 1).bit_length())), passes] if passes else []


class SampleTally:
    """pass@k over proofs that were sampled elsewhere, and that share a problem's name."""

    def __init__(self) -> None:
        self._judged: Counter[object] = Counter()
        self._proved: Counter[object] = Counter()

    def add(self, problem: str | None, outcome: Outcome) -> None:
        """A sample with no name is a problem of its own. One that was not judged is left out."""
        if outcome not in (*FAILURES, Outcome.SKIPPED):
            key = len(self._judged) if problem is None else problem
            self._judged[key] += 1
            self._proved[key] += outcome is Outcome.PROVED

    def pass_at_k(self) -> dict[int, Rate]:
        """Empty if no problem has two samples. One with fewer than `k` is left out at that `k`."""
        scores = Counter((count, self._proved[key]) for key, count in self._judged.items())
        most, rates = max(self._judged.values(), default=0), {}
        for k in budgets(most) if most > 1 else ():
            enough = {score: count for score, count in scores.items() if score[0] >= k}
            solved = sum(count * (1 - all_fail(*score, k)) for score, count in enough.items())
            rates[k] = wilson(solved, sum(enough.values()))
        return rates
