"""A goal's target and facts as formulas, so far as they are arithmetic."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.formulas import ORDERS, RELATIONS, Term, parse
from tacwright.builtin.algebra.kinds import INTEGERS, KINDS, has_cast, kind_of, widest
from tacwright.builtin.algebra.polynomials import Polynomial, TooLarge
from tacwright.builtin.context import Names, RuleContext

NONNEGATIVE = "ℝ≥0"
_SYMBOLS = {"Nat": "ℕ", "Int": "ℤ", "Rat": "ℚ", "Real": "ℝ", "Complex": "ℂ"}
_CASTS = {"ℤ": "zify", "ℚ": "qify", "ℝ": "rify"}
_OPPOSITES = {"=": "≠", "≠": "=", "≤": ">", "<": "≥", "≥": "<", ">": "≤"}
_MOST_FACTS = 24


@dataclass(frozen=True, slots=True)
class Fact:
    proof: str
    """A hypothesis, or a projection of one."""
    term: Term

    @property
    def name(self) -> str:
        return self.proof.partition(".")[0]


@dataclass(frozen=True, slots=True)
class Relation:
    """`difference`, which is left less right, stands in the relation `sign` to zero."""

    fact: Fact
    sign: str
    difference: Polynomial
    kind: str


class Reading:
    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self.target = parse(context.printed.target)
        self.types: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        """The types of those that are numbers."""
        self.facts: list[Fact] = []
        """Oldest first, with conjunctions taken apart."""
        hidden, facts = (
            iter(context.goal.hidden),
            {fact.name for fact in context.facts[:_MOST_FACTS]},
        )
        for names, printed in context.printed.hypotheses:
            for shown in names.split():
                name = next(hidden, "") if "✝" in shown else shown
                if name in facts and (term := parse(printed)):
                    self.facts += _conjuncts(name, term)
                elif printed in ("NNReal", NONNEGATIVE):
                    self.types[name] = NONNEGATIVE
                elif (result := printed.rpartition(" → ")[2]) in KINDS and name == shown:
                    self.types[name] = result
                    if result == printed:
                        self.variables[name] = result

    @cached_property
    def statements(self) -> list[Term]:
        """The target, if it could be read, and the facts."""
        return [*filter(None, [self.target]), *(fact.term for fact in self.facts)]

    @cached_property
    def integers(self) -> list[str]:
        """The variables of such types that are mentioned."""
        return [v for v, kind in self.variables.items() if kind in INTEGERS and self.having(v)]

    @cached_property
    def _by_head(self) -> dict[str, dict[str, Term]]:
        found: dict[str, dict[str, Term]] = {}
        for statement in self.statements:
            for term in _free_subterms(statement, ()):
                found.setdefault(term.head, {})[term.text] = term
        return found

    def having(self, *heads: str) -> list[Term]:
        """The distinct subterms with one of `heads` that are free of bound variables."""
        return [term for head in heads for term in self._by_head.get(head, {}).values()]

    def is_closed(self, term: Term) -> bool:
        return not any(part.head in self.types for part in term.subterms())

    def kind(self, term: Term) -> str | None:
        """Casts are taken to lead to the widest type in the goal."""
        if shown := kind_of(term, self.types):
            return shown
        return widest(map(_SYMBOLS.get, self._context.goal.numbers)) if has_cast(term) else None

    @cached_property
    def expander(self) -> Expander:
        kinds = (self.kind(term) for term in self.statements if term.head in RELATIONS)
        return Expander(widest([*kinds, "ℤ"]) or "ℤ")

    @cached_property
    def relations(self) -> list[Relation]:
        """The facts that compare polynomials."""
        return [*filter(None, map(self._relation, self.facts))]

    @cached_property
    def claim(self) -> Relation | None:
        """The target, if it compares polynomials. Its proof is given as `⊢`."""
        return self._relation(Fact("⊢", self.target)) if self.target else None

    def places(self, text: str) -> str:
        """Where a rewrite of `text` should go. `at *` would begin with the equation itself."""
        printed = {fact.name: self._context.type_of(fact) for fact in self._context.facts}
        printed["⊢"] = self._context.printed.target
        return " ".join(name for name, statement in printed.items() if text in statement)

    def opened(self) -> tuple[list[str], Names]:
        """Tactics that take apart conjunctions of signs, where `positivity` does not look."""
        joined = (f.name for f in self.facts if f.proof != f.name and f.term.head in (*ORDERS, "≠"))
        names, lines = self._context.names(), []
        for name in dict.fromkeys(joined):
            proofs = [fact.proof for fact in self.facts if fact.name == name]
            if not any(".1." in proof for proof in proofs):
                lines.append(f"obtain ⟨{', '.join(names.fresh('h') for _ in proofs)}⟩ := {name}")
        return lines, names

    def casting(self, relations: Iterable[Relation]) -> list[str]:
        """The tactic, if any is needed, that moves `relations` to the expander's type."""
        ambient = self.expander.ambient
        places = dict.fromkeys(r.fact.name for r in relations if r.kind != ambient)
        names = sorted(places, key="⊢".__eq__)
        return [f"{_CASTS[ambient]} at {' '.join(names)}"] if names and ambient in _CASTS else []

    def _relation(self, fact: Fact) -> Relation | None:
        term = fact.term
        sign = term.head
        if sign == "¬" and term.parts[0].head == "=":
            term, sign = term.parts[0], "≠"
        if sign not in RELATIONS or (kind := self.kind(term) or "") not in KINDS:
            return None
        try:
            difference = self.expander.difference(term, kind)
        except TooLarge:
            return None
        return Relation(fact, sign, difference, kind) if difference.degree else None


def opposite(sign: str) -> str:
    return _OPPOSITES[sign]


def _conjuncts(proof: str, term: Term) -> Iterator[Fact]:
    if term.head == "∧":
        for index, part in enumerate(term.parts, 1):
            yield from _conjuncts(f"{proof}.{index}", part)
    else:
        yield Fact(proof, term)


def _free_subterms(term: Term, bound: tuple[str, ...]) -> Iterator[Term]:
    if not any(map(term.mentions, bound)):
        yield term
    if term.head in ("∀", "∃", "∃!", "∑", "∏", "setOf"):
        bound += (term.parts[0].head,)
    for part in term.parts:
        yield from _free_subterms(part, bound)
