"""Tactics from the proofs earlier in the file, reworded for the goal at hand."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tacwright.builtin.context import QUICK, SLOW, RuleContext, Suggestion
from tacwright.core.goal import Goal, Move, Precedent

_NAME = re.compile(r"(?<![\w'.?!])[^\W\d][\w'?!]*(?:\.[\w'?!]+)*")
_WORD = re.compile(r"[^_.]+")
_HEAVY = re.compile(r"\b(?:grind|aesop|n?linarith|norm_num|decide)\b|<;>|\n")
_MIRROR = {"left": "right", "right": "left"}
_MOST_PAIRS = 6
_WHOLE_PROOFS = 12
_MOVES = 32


@dataclass(frozen=True, slots=True)
class _Version:
    """A precedent's proof in one wording."""

    weight: float
    proof: str
    moves: tuple[Move, ...]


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

    def suggestions(self, context: RuleContext) -> Iterator[Suggestion]:
        if not context.path:
            proofs = dict.fromkeys(version.proof for version in self._versions)
            for rank, proof in enumerate([*proofs][:_WHOLE_PROOFS]):
                yield Suggestion(1.0 + 0.5 * math.log1p(rank), proof, SLOW, 1.0, "an earlier proof")
        previous = context.path[-1] if context.path else None
        votes: defaultdict[tuple[str, bool, bool], float] = defaultdict(float)
        for version in self._versions:
            for move in set(version.moves):
                votes[move.tactic, move.after == previous, move.last] += version.weight
        suggestions = [self._suggestion(*kind, vote) for kind, vote in sorted(votes.items())]
        yield from sorted(suggestions, key=lambda suggestion: suggestion.cost)[:_MOVES]

    def _suggestion(self, tactic: str, follows: bool, last: bool, vote: float) -> Suggestion:
        cost = (0.2 if follows else 1.3 if last else 2.0) + 0.4 * math.log1p(self._total / vote)
        origin = "an earlier sequel" if follows else f"an earlier {'end' if last else 'step'}"
        return Suggestion(
            cost, tactic, SLOW if _HEAVY.search(tactic) else QUICK, 0.5 * last, origin
        )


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
                Move(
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
