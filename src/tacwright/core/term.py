"""A goal's statements as trees, which the worker exports from Lean's own terms (`Terms.lean`)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

NUMBERS = {
    "Nat": "Nat",
    "Int": "Int",
    "Rat": "Rat",
    "NNReal": "NNReal",
    "Real": "ℝ",
    "Complex": "ℂ",
}
"""The number types, narrowest first, each as it can be written wherever it exists."""
BINDERS = ("∀", "∀{}", "∃", "∃!", "fun", "setOf", "∑", "∏")
ORDERS = ("≤", "<", "≥", ">")
RELATIONS = ("=", "≠", *ORDERS)


@dataclass(frozen=True)
class Term:
    """A head applied to its explicit arguments: `x + 1` is `Term("+", (x, one), "Nat")`.

    The head is one of these:

    - An operator, such as `+`, `≤`, `∧`, `→` or `∈`. Negation is `-` with one argument, and a cast
      between number types is `↑`.
    - A numeral, such as `12` or `2.5`.
    - A variable's name. No bound variable has the name of anything else in scope.
    - A constant's full name, such as `Nat.gcd` or `ite`.
    - One of `BINDERS`. Its arguments are the variable, the type or finite set over which that
      ranges, and the body. `∀{}` binds an implicit variable.
    - `_` for a part that is left out, such as a proof, a `match`, or the end of a very large term.
      Its arguments are the variables that it mentions.
    """

    head: str
    args: tuple["Term", ...] = ()
    type: str = "_"
    """The constant at the head of its type, or "Prop", "Type", "→" for a function, or "_"."""
    local: bool = False
    """Whether the head is a variable."""

    @property
    def number(self) -> int | None:
        """Its value, if it is a whole numeral."""
        return int(self.head) if self.head.isdecimal() else None

    @cached_property
    def variables(self) -> frozenset[str]:
        """The names of its free variables, functions among them."""
        found = frozenset([self.head] * self.local).union(*(arg.variables for arg in self.args))
        return found - self.args[0].variables if self.is_binder else found

    @property
    def is_binder(self) -> bool:
        return self.head in BINDERS and len(self.args) == 3

    def subterms(self) -> Iterator["Term"]:
        """Itself and all that is in it, outermost first."""
        waiting = [self]
        while waiting:
            yield (term := waiting.pop())
            waiting += reversed(term.args)

    def has(self, *heads: str) -> bool:
        return any(term.head in heads for term in self.subterms())

    @cached_property
    def text(self) -> str:
        """Lean source for it, in a place that expects its type."""
        return self._written[0]

    @property
    def argument(self) -> str:
        """`text`, in brackets if a function's argument would need them."""
        return self._at(_ATOM)

    @property
    def typed(self) -> str:
        """`argument` for a place that expects no type, where `1 / 2` would be a natural number."""
        return f"({self.text} : {NUMBERS[self.type]})" if self._hides_type else self.argument

    @property
    def _hides_type(self) -> bool:
        if self.type == "Nat" or self.type not in NUMBERS:
            return False
        if self.head in ("+", "-", "*", "/", "%", "⁻¹", "^"):
            return all(arg._hides_type for arg in self.args[: 1 if self.head == "^" else 2])
        return self.head[0].isdecimal()

    def _at(self, level: int, *, typed: bool = False) -> str:
        if typed and self._hides_type:
            return self.typed
        text, own = self._written
        return text if own >= level else f"({text})"

    @cached_property
    def _written(self) -> tuple[str, int]:
        """The text, and how tightly it binds."""
        if self.is_binder:
            return self._binder()
        match self.head, self.args:
            case ("_", _) | (_, ()):
                return NUMBERS.get(self.head, self.head), _ATOM
            case name, args if self.local:
                return " ".join([name, *(arg.argument for arg in args)]), _APPLICATION
            case operator, (a, b) if operator in _INFIX:
                level, left, right = _INFIX[operator]
                unknown = self.type == "Prop" and b._hides_type
                sides = a._at(left, typed=unknown), b._at(right, typed=operator == "^")
                return f" {operator} ".join(sides), level
            case operator, (a,) if operator in _AROUND:
                pattern, level, inner = _AROUND[operator]
                # Lean reads two bars in a row as one token.
                text = (
                    a.typed
                    if operator == "abs" and "|" in a.text
                    else a._at(inner, typed=not inner)
                )
                return pattern.format(text), level
            case "↑", (a,):
                return f"({a.text if a.local else '↑' + a.typed} : {NUMBERS[self.type]})", _ATOM
            case "ite", (condition, a, b):
                return f"if {condition.text} then {a._at(0, typed=True)} else {b.text}", 0
            case "DFunLike.coe", args:
                return " ".join(arg.argument for arg in args), _APPLICATION
        return " ".join([self.head, *(arg.typed for arg in self.args)]), _APPLICATION

    def _binder(self) -> tuple[str, int]:
        name, domain, body = self.args[0].text, self.args[1].text, self.args[2]
        if self.head in ("∑", "∏"):
            # With only numerals for its ends, an interval would take its type from the body.
            element = NUMBERS.get(self.args[0].type)
            if element and not self.args[1].variables and self.args[1].head != "Finset.range":
                domain = f"({domain} : Finset {element})"
            return f"{self.head} {name} ∈ {domain}, {body._at(67, typed=True)}", 66
        if self.head == "setOf":
            return f"{{{name} : {domain} | {body.text}}}", _ATOM
        if self.head == "∀{}":
            return f"∀ {{{name} : {domain}}}, {body.text}", 0
        link = " =>" if self.head == "fun" else ","
        return f"{self.head} {name} : {domain}{link} {body.text}", 0


@dataclass(frozen=True, slots=True)
class GoalTerms:
    target: Term
    hypotheses: Mapping[str, Term]
    """The type of each, oldest first. An inaccessible one has its name from `Goal.hidden`."""


def read_terms(wire: Mapping[str, Any]) -> GoalTerms:
    hypotheses = {name: _read(statement) for name, statement in wire["hypotheses"]}
    return GoalTerms(_read(wire["target"]), hypotheses)


def _read(wire: list[Any]) -> Term:
    head, kind, local, listed = wire
    args = tuple(map(_read, listed))
    if local:
        return Term(head, args, kind, local=True)
    if head[0].isdecimal():
        return Term(head if head.isdecimal() else format(Decimal(head), "f"), (), kind)
    symbol, arity = _SYMBOLS.get(head, (head, -1))
    if len(args) != arity or (symbol == "↑" and kind not in NUMBERS):
        return Term(head, args, kind)
    if symbol in BINDERS:
        if args[-1].head != "fun":
            return Term(head, args, kind)
        variable, domain, body = args[-1].args
        args = (variable, args[0] if arity == 2 else domain, body)
    return Term(symbol, args[::-1] if symbol == "∈" else args, kind)


_SYMBOLS = {
    **{
        name: (symbol, 2)
        for symbol, name in [
            *[("+", "HAdd.hAdd"), ("-", "HSub.hSub"), ("*", "HMul.hMul"), ("/", "HDiv.hDiv")],
            *[("%", "HMod.hMod"), ("^", "HPow.hPow"), ("++", "HAppend.hAppend")],
            *[("=", "Eq"), ("≠", "Ne"), ("≤", "LE.le"), ("<", "LT.lt"), ("≥", "GE.ge")],
            *[(">", "GT.gt"), ("∣", "Dvd.dvd"), ("∈", "Membership.mem"), ("::", "List.cons")],
            *[("∧", "And"), ("∨", "Or"), ("↔", "Iff"), ("∑", "Finset.sum"), ("∏", "Finset.prod")],
        ]
    },
    **{
        name: (symbol, 1)
        for symbol, name in [
            *[("-", "Neg.neg"), ("⁻¹", "Inv.inv"), ("¬", "Not"), ("√", "Real.sqrt")],
            *[("∃", "Exists"), ("∃!", "ExistsUnique"), ("setOf", "setOf"), ("setOf", "Set.ofPred")],
            *[("↑", name) for name in ("Nat.cast", "Int.cast", "Rat.cast", "NNReal.toReal")],
            ("↑", "Complex.ofReal"),
        ]
    },
}
"""The symbol for a constant, when it has that many explicit arguments."""

_ATOM, _APPLICATION = 1024, 1023
_INFIX = {
    **dict.fromkeys((*RELATIONS, "∣", "∈"), (50, 51, 51)),
    **dict.fromkeys(("+", "-", "++"), (65, 65, 66)),
    **dict.fromkeys(("*", "/", "%"), (70, 70, 71)),
    "^": (75, 76, 75),
    "::": (67, 68, 67),
    "∧": (35, 36, 35),
    "∨": (30, 31, 30),
    "→": (25, 26, 25),
    "↔": (20, 21, 21),
}
"""Lean's precedence for each operator, and the least that its left and right sides may have."""
_AROUND = {
    "-": ("-{}", 74, 75),
    "¬": ("¬{}", 40, 40),
    "⁻¹": ("{}⁻¹", _ATOM, _ATOM),
    "√": ("√{}", _APPLICATION, _ATOM),
    "abs": ("|{}|", _ATOM, 0),
    "Int.floor": ("⌊{}⌋", _ATOM, 0),
    "Int.ceil": ("⌈{}⌉", _ATOM, 0),
}
"""How each is written, its precedence, and the least that its argument may have."""
