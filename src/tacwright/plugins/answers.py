"""Reads what plug-ins return. Each reader raises `BadAnswer`, saying what it expected."""

import math
import reprlib
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tacwright.core.states import Candidate
from tacwright.core.text import UNUSABLE
from tacwright.plugins.calling import BadAnswer

_TACTICS = "a list of (tactic, log-probability) pairs"


def wrong(value: object, expected: str) -> BadAnswer:
    return BadAnswer(f"returned {reprlib.repr(value)} in place of {expected}")


def number(value: Any, expected: str = "a number") -> float:
    """Whatever `float` takes, such as a tensor of one element, but for text."""
    try:
        result = math.nan if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if math.isnan(result):
        raise wrong(value, expected)
    return result


def text(value: object, expected: str) -> str:
    if not isinstance(value, str) or UNUSABLE.search(value):
        raise wrong(value, expected)
    return value.replace("\r\n", "\n")


def texts(value: object, expected: str) -> list[str]:
    """One string stands for a list of one, and None for an empty list."""
    if value is None:
        return []
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [text(item, expected) for item in items]


def candidate(item: Any, rank: int) -> Candidate:
    """A tactic with no score is taken to be less likely the later it comes."""
    if isinstance(item, str):
        item = Candidate(item, -math.log(rank + 2))
    elif isinstance(item, tuple | list) and len(item) == 2:
        item = Candidate(*item)
    elif not isinstance(item, Candidate):
        raise wrong(item, "a (tactic, log-probability) pair")
    logp = number(item.logp, "a log-probability")
    if logp == math.inf:
        raise wrong(logp, "a log-probability")
    tactic = textwrap.dedent(text(item.tactic, "a tactic")).strip()
    result: Candidate = replace(item, tactic=tactic, logp=logp)
    return result


def candidates(value: object) -> list[Candidate]:
    """Likeliest first."""
    if isinstance(value, Mapping):
        value = value.items()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise wrong(value, _TACTICS)
    found = [candidate(item, rank) for rank, item in enumerate(value)]
    return sorted(found, key=lambda each: -each.logp)
