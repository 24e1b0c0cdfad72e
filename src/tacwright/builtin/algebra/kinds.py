"""Which type of number a printed term has."""

from collections.abc import Iterable, Mapping

from tacwright.builtin.algebra.formulas import RELATIONS, Term

KINDS = ("ℕ", "ℤ", "ℚ", "ℝ", "ℂ")
INTEGERS = ("ℕ", "ℤ")
Types = Mapping[str, str]
"""The type of each variable, and the type that each function returns."""

_RESULTS = {
    **dict.fromkeys(("gcd", "lcm", "factorial", "choose", "card", "den", "natAbs", "toNat"), "ℕ"),
    **dict.fromkeys(("floor₊", "ceil₊"), "ℕ"),
    **dict.fromkeys(("floor", "ceil", "num"), "ℤ"),
    **dict.fromkeys(("√", "π", "pi", "re", "im", "normSq"), "ℝ"),
    "I": "ℂ",
}
_UNIFORM = ("+", "-", "*", "/", "%", "⁻¹", "abs", "∣", "≡", "min", "max", *RELATIONS)


def widest(kinds: Iterable[str | None]) -> str | None:
    return max((kind for kind in kinds if kind in KINDS), key=KINDS.index, default=None)


def kind_of(term: Term, types: Types) -> str | None:
    """For a relation, that of its sides. Numerals and casts do not show theirs."""
    if term.head in _UNIFORM:
        return next(filter(None, (kind_of(part, types) for part in term.parts)), None)
    if term.head == "^":
        return kind_of(term.parts[0], types)
    return types.get(term.head) or _RESULTS.get(term.head)


def has_cast(term: Term) -> bool:
    """Whether one decides the type of the whole."""
    if term.head == "^":
        return has_cast(term.parts[0])
    return term.head == "↑" or (term.head in _UNIFORM and any(map(has_cast, term.parts)))
