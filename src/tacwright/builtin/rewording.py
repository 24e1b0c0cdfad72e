"""Adapts the names in an earlier proof's step to the goal at hand."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from tacwright.core.nearby import NearbyStep

_NAME = re.compile(r"(?<![\w'.?!])[^\W\d][\w'?!]*(?:\.[\w'?!]+)*")
_WORD = re.compile(r"[^_.]+")
_MIRROR = {"left": "right", "right": "left"}
_MOST_PAIRS = 6


def versions(step: NearbyStep, text: str, theorem: str) -> Iterator[tuple[str, float, str]]:
    """Each distinct wording of `text`, with how likely it is and how it was made.

    `theorem` is the name of the one that is being proved.
    """
    names, seen = dict(step.names), set[str]()
    old, new = last_part(step.theorem), last_part(theorem)
    # Here, a lemma that has this theorem's short name would be taken for a recursive call.
    # A name of one word could as well be a tactic or a variable.
    if new not in (old, theorem) and "_" in new:
        names.setdefault(new, f"_root_.{new}")
    # A theorem that is proved by its namesake in another namespace shows what to do with ours.
    if old and new and old != new and f".{old}" in text:
        seen.add(namesake := reworded(text, names, {}, {old: new}))
        yield namesake, 1.0, "namesake"
    for share, words, how in _swaps(step, text, old, new):
        version = reworded(text, names, words)
        # The twin of a lemma that it cites may be this very theorem.
        is_circular = _cites(version, new) and not _cites(text, new)
        if version not in seen and not is_circular:
            seen.add(version)
            yield version, share, how


def _cites(text: str, name: str) -> bool:
    return name in text and name in _NAME.findall(text)


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


@lru_cache(maxsize=4096)
def names_in(text: str) -> frozenset[str]:
    """Each part of each name, since a lemma may be cited with or without its namespace."""
    return frozenset(part for name in _NAME.findall(text) for part in name.split("."))


def reworded(
    text: str,
    names: Mapping[str, str],
    words: Mapping[str, str],
    parts: Mapping[str, str] | None = None,
) -> str:
    """With other local `names`, and other `words` or whole `parts` in the names of lemmas."""
    if not (names or words or parts):
        return text
    return _reworded(text, *(tuple(pairs.items()) for pairs in (names, words, parts or {})))


@lru_cache(maxsize=8192)
def _reworded(text: str, *changes: tuple[tuple[str, str], ...]) -> str:
    names, words, parts = map(dict, changes)

    def in_part(part: str) -> str:
        if whole := parts.get(part):
            return whole
        return _WORD.sub(lambda word: words.get(word[0], word[0]), part) if words else part

    def reword(found: re.Match[str]) -> str:
        first, *rest = found[0].split(".")
        return ".".join([names.get(first) or in_part(first), *map(in_part, rest)])

    return _NAME.sub(reword, text)


def _swaps(
    step: NearbyStep, text: str, old: str, new: str
) -> Iterator[tuple[float, Mapping[str, str], str]]:
    """Lemmas are named after their constants, so a twin of a theorem needs the twins of lemmas."""
    used = _words_in(text)
    lacks, adds = ([*dict.fromkeys(map(_word, side))] for side in (step.lacks, step.adds))
    lacks, adds = (
        [word for word in lacks if word in used and word not in adds],
        [word for word in adds if word not in lacks],
    )
    pairs = [(gone, come) for gone in lacks for come in adds]
    yield 0.5 if lacks else 1.0, {}, "unchanged"
    there, here = old.split("_"), new.split("_")
    if len(there) == len(here) > 1:
        changed = {a: b for a, b in zip(there, here, strict=True) if a != b}
        if len(changed) <= len(there) // 2 and not used.isdisjoint(changed):
            yield 0.8, changed, "like the names"
    if len(lacks) > 1 and len(lacks) == len(adds):
        yield 0.8, dict(zip(lacks, adds, strict=True)), "all swapped"
    for gone, come in pairs if len(pairs) <= _MOST_PAIRS else ():
        yield 1 / len(pairs), {gone: come}, "one swapped"
    if step.similarity > 0.6 and not used.isdisjoint(_MIRROR):
        yield 0.5, _MIRROR, "mirrored"


@lru_cache(maxsize=4096)
def _words_in(text: str) -> frozenset[str]:
    return frozenset(word for name in names_in(text) for word in _WORD.findall(name))


@lru_cache(maxsize=4096)
def _word(constant: str) -> str:
    """As names of lemmas spell it: `HAdd.hAdd` is `add`."""
    last = last_part(constant)
    return last[1].lower() + last[2:] if re.match("h[A-Z]", last) else last
