"""A goal as the arithmetic rules see it: facts, variables, subterms and polynomial relations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tacwright.builtin.algebra.expansion import INTEGERS, SYMBOLS, Expander
from tacwright.builtin.algebra.polynomials import Polynomial
from tacwright.core.term import RELATIONS, GoalTerms, Term

_CASTS = {"Int": "zify", "Rat": "qify", "Real": "rify"}
_MOST_STATEMENTS = 24
_LARGEST_NUMERAL = 10**9


@dataclass(frozen=True, slots=True)
class Fact:
    proof: str
    """A hypothesis, or a projection of one."""
    term: Term

    @property
    def name(self) -> str:
        return self.proof.partition(".")[0]

    @property
    def is_whole(self) -> bool:
        """Whether it is a hypothesis of its own, and not one side of a conjunction."""
        return self.proof == self.name


@dataclass(frozen=True, slots=True)
class Relation:
    """`difference`, which is left less right, stands in the relation `sign` to zero."""

    fact: Fact
    sign: str
    difference: Polynomial
    type: str
    """That of its sides."""


@dataclass(frozen=True, slots=True)
class Universal:
    """A fact such as `∀ n, 2 ≤ n → body`, with any number of variables and guards."""

    fact: Fact
    layers: tuple[Term, ...]
    """Each `∀` and `→`, outermost first."""

    @property
    def variables(self) -> tuple[Term, ...]:
        return tuple(layer.args[0] for layer in self.layers if layer.head == "∀")

    @property
    def guards(self) -> tuple[Term, ...]:
        return tuple(layer.args[0] for layer in self.layers if layer.head == "→")

    @property
    def body(self) -> Term:
        return self.layers[-1].args[-1]

    def instance(self, values: Iterable[str], check: str) -> str:
        """A proof of the body at `values`, in which the tactic `check` proves each guard."""
        given = iter(values)
        arguments = [next(given) if layer.head == "∀" else f"(by {check})" for layer in self.layers]
        return " ".join([self.fact.proof, *arguments])


class Arithmetic:
    def __init__(self, terms: GoalTerms) -> None:
        self.target = terms.target
        self.types = terms.hypotheses
        newest = [name for name, t in self.types.items() if t.type == "Prop"][-_MOST_STATEMENTS:]
        self.statements = {name: self.types[name] for name in newest}
        """The hypotheses that are propositions, oldest first."""
        self.facts = [fact for pair in self.statements.items() for fact in _conjuncts(*pair)]
        """The same, with conjunctions taken apart."""
        self.variables = {name: t.head for name, t in self.types.items() if t.head in SYMBOLS}
        """The types of the variables that are numbers."""

    @cached_property
    def integers(self) -> list[str]:
        """The natural and integer variables that are mentioned."""
        return [v for v, kind in self.variables.items() if kind in INTEGERS and v in self._by_head]

    @cached_property
    def universals(self) -> list[Universal]:
        found = []
        for fact in (fact for fact in self.facts if fact.term.head == "∀"):
            layers = [fact.term]
            while (inner := layers[-1].args[-1]).head in ("∀", "→"):
                layers.append(inner)
            found.append(Universal(fact, tuple(layers)))
        return found

    @cached_property
    def subterms(self) -> list[Term]:
        """Those of the target and then of the statements, newest first."""
        wholes = [self.target, *reversed(self.statements.values())]
        return [term for whole in wholes for term in whole.subterms()]

    @cached_property
    def _by_head(self) -> dict[str, list[Term]]:
        found: dict[str, list[Term]] = {}
        for whole in [self.target, *self.statements.values()]:
            for term in whole.subterms():
                found.setdefault(term.head, []).append(term)
        return found

    def anywhere(self, *heads: str) -> list[Term]:
        """The subterms with one of `heads`, also under binders, but no unapplied function."""
        return [t for head in heads for t in self._by_head.get(head, ()) if t.type != "→"]

    def having(self, *heads: str) -> list[Term]:
        """The distinct ones among `anywhere` that a tactic can name."""
        found = dict.fromkeys(self.anywhere(*heads))
        return [term for term in found if term.variables <= self.types.keys() and not term.has("_")]

    def places(self, term: Term) -> str:
        """Where a rewrite of `term` should go. `at *` would begin with the equation itself."""
        wholes = [*reversed(self.statements.items()), ("⊢", self.target)]
        return " ".join(name for name, whole in wholes if term in whole.subterms())

    @cached_property
    def expander(self) -> Expander:
        """Over the widest type in which the goal compares numbers, and at least the integers."""
        wholes = [self.target, *(fact.term for fact in self.facts)]
        types = {term.args[0].type for term in wholes if term.head in RELATIONS} | {"Int"}
        return Expander([kind for kind in SYMBOLS if kind in types][-1])

    @cached_property
    def relations(self) -> list[Relation]:
        """The facts that compare polynomials."""
        return [*filter(None, map(self._relation, self.facts))]

    @cached_property
    def claim(self) -> Relation | None:
        """The target, if it compares polynomials. Its proof is given as `⊢`."""
        return self._relation(Fact("⊢", self.target))

    def casting(self, relations: Iterable[Relation]) -> list[str]:
        """The tactic, if any is needed, that moves `relations` to the expander's type."""
        ambient = self.expander.ambient
        places = dict.fromkeys(r.fact.name for r in relations if r.type != ambient)
        names = sorted(places, key="⊢".__eq__)
        return [f"{_CASTS[ambient]} at {' '.join(names)}"] if names and ambient in _CASTS else []

    def _relation(self, fact: Fact) -> Relation | None:
        term, sign = fact.term, fact.term.head
        if sign == "¬" and term.args[0].head == "=":
            term, sign = term.args[0], "≠"
        difference = self.expander.difference(term) if sign in RELATIONS else None
        if not difference or not difference.degree:
            return None
        return Relation(fact, sign, difference, term.args[0].type)


def numerals(terms: Iterable[Term]) -> list[int]:
    """The distinct values of those that are whole numerals of a modest size."""
    numbers = (term.number for term in terms)
    return [*dict.fromkeys(n for n in numbers if n is not None and n < _LARGEST_NUMERAL)]


def moduli(terms: Iterable[Term]) -> list[int]:
    """The numbers above 1 by which remainders are taken, or that are said to divide something."""
    places = {"%": 1, "∣": 0, "Nat.ModEq": 0, "Int.ModEq": 0}
    found = numerals(
        term.args[places[term.head]] for term in terms if term.head in places and term.args
    )
    return [modulus for modulus in found if modulus > 1]


def ordered(term: Term) -> tuple[Term, Term, bool] | None:
    """For an inequality: its smaller side, its larger side, and whether it is strict."""
    match term:
        case Term("≤" | "<", (small, large)) | Term("≥" | ">", (large, small)):
            return small, large, term.head in "<>"
    return None


def substituted(term: Term, variable: Term, value: Term) -> Term:
    if term == variable:
        return value
    return replace(term, args=tuple(substituted(arg, variable, value) for arg in term.args))


def _conjuncts(proof: str, term: Term) -> Iterator[Fact]:
    if term.head == "∧":
        for index, part in enumerate(term.args, 1):
            yield from _conjuncts(f"{proof}.{index}", part)
    else:
        yield Fact(proof, term)
