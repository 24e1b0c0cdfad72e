"""Parses the arithmetic that Lean prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

ORDERS = ("≤", "<", "≥", ">")
RELATIONS = ("=", "≠", *ORDERS)
_LONGEST = 600
_INFIX = {
    **dict.fromkeys((*RELATIONS, "∣", "∈", "∉", "≡"), 50),
    "↔": 20,
    "→": 25,
    "∨": 30,
    "∧": 35,
    "+": 65,
    "-": 65,
    "*": 70,
    "/": 70,
    "%": 70,
    "\\": 70,
    "^": 75,
    "⁻¹'": 80,
}
_TO_THE_RIGHT = ("→", "∨", "∧", "^")
_BRACKETS = {"⌊": "floor", "⌈": "ceil", "|": "abs"}
_ARITIES = {
    **dict.fromkeys(("floor", "ceil", "abs", "factorial", "Even", "Odd"), 1),
    **dict.fromkeys(("gcd", "lcm", "IsLeast"), 2),
    "setOf": 3,
}
_NAMESPACES = ("Nat", "Int", "Rat", "Real", "Complex", "Finset", "Set")
_TOKEN = re.compile(
    r"⁻¹'?|[⌋⌉]₊?|∃!|\[Z?MOD|\.\d+|\d+(?:\.\d+)?|\.?[^\W\d][^\W¹]*'*(?:\.[^\W\d][^\W¹]*'*)*|\S"
)


@dataclass(frozen=True, slots=True)
class Term:
    head: str
    """An operator, a numeral, or a name without its namespace."""
    parts: tuple["Term", ...]
    """A binder has its variable, then a type or set, which may be `_`, then its body."""
    text: str

    @property
    def number(self) -> int | None:
        return int(self.head) if self.head.isdecimal() else None

    @property
    def bracketed(self) -> str:
        """Fit to be a function's argument."""
        return f"({self.text})" if " " in self.text or self.text[0] == "-" else self.text

    def subterms(self) -> Iterator["Term"]:
        yield self
        for part in self.parts:
            yield from part.subterms()

    def mentions(self, name: str) -> bool:
        return any(term.head == name for term in self.subterms())


@lru_cache(maxsize=4096)
def parse(text: str) -> Term | None:
    """None if it is more than arithmetic and logic."""
    if len(text) > _LONGEST:
        return None
    parser = _Parser(text)
    try:
        term = parser.term(0)
    except (ValueError, RecursionError):
        return None
    return None if parser.next else _settled(term)


def _settled(term: Term) -> Term:
    """A function with a known meaning loses it if it has too many arguments, or too few."""
    known = _ARITIES.get(term.head, len(term.parts)) == len(term.parts)
    return Term(term.head if known else "_", tuple(map(_settled, term.parts)), term.text)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_TOKEN.finditer(text))
        self._place = 0

    @property
    def next(self) -> str:
        return self._tokens[self._place][0] if self._place < len(self._tokens) else ""

    def term(self, least: int) -> Term:
        start = self._place
        left = self._operand()
        while (level := _INFIX.get(self.next, -1)) >= least:
            operator = self._take()
            parts = [left, self.term(level + (operator not in _TO_THE_RIGHT))]
            if operator == "≡":
                self._take("[MOD", "[ZMOD")
                parts.append(self.term(0))
                self._take("]")
            left = self._since(start, operator, *parts)
        return left

    def _take(self, *expected: str) -> str:
        token = self.next
        if not token or (expected and token not in expected):
            raise ValueError(f"unexpected {token!r}")
        self._place += 1
        return token

    def _since(self, start: int, head: str, *parts: Term) -> Term:
        text = self._text[self._tokens[start].start() : self._tokens[self._place - 1].end()]
        return Term(head, parts, text)

    def _operand(self) -> Term:
        start = self._place
        if self.next in ("∀", "∃", "∃!", "∑", "∏"):
            return self._binder(start, self._take())
        if self.next in ("-", "¬"):
            sign = self._take()
            return self._since(start, sign, self.term(75 if sign == "-" else 40))
        function, arguments = self._atom(), []
        while self._opens_atom():
            arguments.append(self._atom())
        if not arguments:
            return function
        if not function.head[0].isalpha() or function.head in ("setOf", "singleton"):
            return self._since(start, "_", function, *arguments)
        return self._since(start, function.head, *function.parts, *arguments)

    def _opens_atom(self) -> bool:
        if self.next == "|":
            token = self._tokens[self._place]
            around = self._text[token.start() - 1 : token.end() + 1]
            return around[0] == " " and around[-1] != " "
        return self.next[:1].isalnum() or self.next in ("(", "{", "⌊", "⌈", "√", "↑")

    def _atom(self) -> Term:
        start, token = self._place, self._take()
        if token in ("√", "↑"):
            return self._since(start, token, self._atom())
        if token == "(":
            term = self.term(0)
            self._take(")")
        elif token in _BRACKETS:
            inner = self.term(0)
            natural = "₊" * self._take("⌋", "⌉", "⌋₊", "⌉₊", "|").endswith("₊")
            term = self._since(start, _BRACKETS[token] + natural, inner)
        elif token == "{":
            inner = self.term(0)
            if self._take("|", "}") == "|":
                body = self.term(0)
                self._take("}")
                term = self._since(start, "setOf", inner, _UNSTATED, body)
            else:
                term = self._since(start, "singleton", inner)
        elif token[0].isdecimal():
            term = _numeral(token)
        elif token[0].isalpha():
            term = _name(token)
        else:
            raise ValueError(f"unexpected {token!r}")
        while self.next in ("!", "⁻¹") or self.next.startswith("."):
            suffix = self._take()
            for field in ("factorial" if suffix == "!" else suffix.lstrip(".")).split("."):
                term = self._since(
                    start, field if field[:1].isalpha() or suffix == "⁻¹" else "_", term
                )
        return term

    def _binder(self, start: int, head: str) -> Term:
        bound: list[tuple[Term, Term]] = []
        while self.next == "(" or self.next[:1].isalpha():
            typed = self.next == "(" and self._take()
            names = [_name(self._take())]
            while self.next[:1].isalpha():
                names.append(_name(self._take()))
            kind = _UNSTATED
            if typed:
                self._take(":")
                kind = self.term(0)
                self._take(")")
            bound += [(name, kind) for name in names]
        if not bound:
            raise ValueError("a binder without a variable")
        guard = None
        if (relation := self._take(",", "∈", *RELATIONS)) != ",":
            name, limit = bound[-1][0], self.term(0)
            guard = Term(relation, (name, limit), f"{name.text} {relation} {limit.text}")
            self._take(",")
        if head in ("∑", "∏"):
            if guard is None:
                raise ValueError("a sum over a type")
            return self._since(start, head, *guard.parts, self.term(67))
        body = self.term(0)
        if guard:
            link = "→" if head == "∀" else "∧"
            body = Term(link, (guard, body), f"{guard.text} {link} {body.text}")
        for name, kind in reversed(bound):
            body = self._since(start, head, name, kind, body)
        return body


_UNSTATED = Term("_", (), "_")


def _numeral(token: str) -> Term:
    whole, _, decimals = token.partition(".")
    if not decimals:
        return Term(token, (), token)
    return Term("/", (_numeral(whole + decimals), _numeral(str(10 ** len(decimals)))), token)


def _name(token: str) -> Term:
    """`n.divisors.card` is `card` of `divisors` of `n`, but `Nat.gcd` is `gcd`."""
    owner, _, last = token.rpartition(".")
    return Term(last, (_name(owner),) if owner and owner not in _NAMESPACES else (), token)
