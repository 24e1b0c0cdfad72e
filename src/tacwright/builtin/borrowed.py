"""Tactics from the proofs earlier in the file, reworded for the goal at hand."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tacwright.core.goal import Goal, Precedent, PrecedentStep

_NAME = re.compile(r"(?<![\w'.?!])[^\W\d][\w'?!]*(?:\.[\w'?!]+)*")
_WORD = re.compile(r"[^_.]+")
_MIRROR = {"left": "right", "right": "left"}
_MOST_PAIRS = 6


@dataclass(frozen=True, slots=True)
class _Version:
    """A precedent's proof in one wording."""

    weight: float
    proof: str
    moves: tuple[PrecedentStep, ...]


@dataclass(frozen=True, slots=True)
class Vote:
    tactic: str
    follows: bool
    """Whether it came after the same tactic there as it would here."""
    last: bool
    share: float
    """The weight of the precedents that use it, out of the weight of all."""


class ProofReuse:
    """What the precedents of one problem suggest at any of its states."""

    def __init__(self, precedents: Sequence[Precedent], root: Goal) -> None:
        versions = [version for one in precedents for version in _versions(one, root)]
        self._versions = sorted(versions, key=lambda version: -version.weight)
        self._total = sum(map(_weight, precedents))
        self.cited: Counter[str] = Counter(
            word for one in precedents for word in names_in(one.proof)
        )
        """In how many of the proofs each name stands, by its last part."""

    def proofs(self) -> list[str]:
        """The likeliest first."""
        return [*dict.fromkeys(version.proof for version in self._versions)]

    def votes(self, previous: str | None) -> list[Vote]:
        """Each of their tactics, for a state that the tactic `previous` led to."""
        weights: defaultdict[tuple[str, bool, bool], float] = defaultdict(float)
        for version in self._versions:
            for move in set(version.moves):
                weights[move.tactic, move.after == previous, move.last] += version.weight
        return [Vote(*kind, weight / self._total) for kind, weight in sorted(weights.items())]


def names_in(text: str) -> set[str]:
    """Each part of each name, since a lemma may be cited with or without its namespace."""
    return {part for name in _NAME.findall(text) for part in name.split(".")}


def _weight(precedent: Precedent) -> float:
    return math.exp(4 * precedent.similarity + 1.5 / math.sqrt(precedent.behind + 1))


def _versions(precedent: Precedent, root: Goal) -> Iterator[_Version]:
    names, seen = _renaming(precedent, root), set()
    for share, words in _rewordings(precedent):
        proof = reworded(precedent.proof, names, words)
        if proof not in seen:
            seen.add(proof)
            moves = tuple(
                PrecedentStep(
                    reworded(move.tactic, names, words),
                    move.after and reworded(move.after, names, words),
                    move.last,
                )
                for move in precedent.moves
            )
            yield _Version(share * _weight(precedent), proof, moves)


def reworded(text: str, names: Mapping[str, str], words: Mapping[str, str]) -> str:
    """With other local `names`, and other `words` inside the names of lemmas and definitions."""

    def reword(found: re.Match[str]) -> str:
        first, dot, rest = found[0].partition(".")
        if first in names:
            return names[first] + dot + _WORD.sub(lambda word: words.get(word[0], word[0]), rest)
        return _WORD.sub(lambda word: words.get(word[0], word[0]), found[0])

    return _NAME.sub(reword, text) if names or words else text


def _renaming(precedent: Precedent, root: Goal) -> dict[str, str]:
    """Each binder that the goal lacks becomes the first spare hypothesis of its type."""
    here, there = {h.name for h in root.hypotheses}, {name for name, _ in precedent.binders}
    spare = [h for h in root.hypotheses if h.name not in there]
    names = {}
    for name, head in precedent.binders:
        if name not in here and (match := next((h for h in spare if h.head == head), None)):
            names[name] = match.name
            spare.remove(match)
    return names


def _rewordings(precedent: Precedent) -> Iterator[tuple[float, Mapping[str, str]]]:
    """Lemmas are named after their constants, so a twin of a theorem needs the twins of lemmas."""
    used = {word for name in names_in(precedent.proof) for word in _WORD.findall(name)}
    lacks, adds = ([*dict.fromkeys(map(_word, side))] for side in (precedent.lacks, precedent.adds))
    lacks, adds = [w for w in lacks if w in used - set(adds)], [w for w in adds if w not in lacks]
    pairs = [(old, new) for old in lacks for new in adds]
    yield 0.5 if lacks else 1.0, {}
    if len(lacks) > 1 and len(lacks) == len(adds):
        yield 0.8, dict(zip(lacks, adds, strict=True))
    for old, new in pairs if len(pairs) <= _MOST_PAIRS else ():
        yield 1 / len(pairs), {old: new}
    if precedent.similarity > 0.8:
        yield 0.5, _MIRROR


def _word(constant: str) -> str:
    """As names of lemmas spell it: `HAdd.hAdd` is `add`."""
    last = constant.rpartition(".")[2]
    return last[1].lower() + last[2:] if re.match("h[A-Z]", last) else last
