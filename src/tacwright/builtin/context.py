"""What the rules of the built-in policy see, and what they give back."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tacwright.builtin.algebra.arithmetic import Arithmetic
from tacwright.builtin.trees import Features
from tacwright.core.goal import Barred, Goal, Hypothesis, Lemma, Use
from tacwright.core.laws import Laws
from tacwright.core.nearby import Nearby

# Budgets in heartbeats, of which Lean spends some ten thousand a second.
BRIEF = 1_000
QUICK = 2_500
SLOW = 12_000
PATIENT = 50_000
_SAFE_STEP = 0.1


@dataclass(frozen=True, slots=True)
class Suggestion:
    cost: float
    """What it costs beyond its rule's cost. The registry adds the two."""
    tactic: str
    heartbeats: int = QUICK
    detour: float = 0.0
    """What it costs on top to go on from the goals that it leaves."""
    origin: str = ""
    """Where it comes from, if its text does not tell. The ranking goes by both."""
    about: str = ""
    """What it works on, such as a definition's name, for `times_applied` to ask about."""
    safe: bool = False
    """Whether it cannot be a wrong turn. If it works, the search goes straight on from there."""
    rule: str = ""
    """Set by the registry."""
    features: Features = field(default_factory=dict, compare=False)
    """What else its rule knows of it, for the ranking to learn from."""

    def by(self, rule: str, cost: float) -> "Suggestion":
        cost += self.cost
        detour = _SAFE_STEP - cost if self.safe else self.detour
        return self.priced(cost, detour, rule)

    def priced(self, cost: float, detour: float, rule: str = "") -> "Suggestion":
        """This is on the hot path, where `dataclasses.replace` is too slow."""
        marks = self.origin, self.about, self.safe, rule or self.rule, self.features
        return Suggestion(cost, self.tactic, self.heartbeats, detour, *marks)


@dataclass(frozen=True, slots=True)
class Fit:
    """A way to use a lemma, with the log-odds that a proof does."""

    lemma: Lemma
    use: Use
    odds: float


@dataclass(frozen=True, slots=True)
class Retrieved:
    """The lemmas that were retrieved for a goal, and their uses, the likeliest first."""

    lemmas: tuple[Lemma, ...] = ()
    fits: tuple[Fit, ...] = ()
    odds: tuple[float, ...] = ()
    """Those of `lemmas`."""


@dataclass(frozen=True, slots=True)
class Hint:
    """A term that the user has named, and which tactics accept it as an argument."""

    term: str
    is_proof: bool
    for_simp: bool
    for_grind: bool


@dataclass(frozen=True)
class RuleContext:
    goal: Goal
    tactics: frozenset[str]
    """Those of the optional tactics that work in this environment."""
    barred: Barred
    path: tuple[str, ...]
    applied: tuple[Suggestion, ...] = ()
    """The steps of `path` that rules suggested."""
    user_tactics: tuple[str, ...] = ()
    theorem: str = ""
    """The name of the declaration that is being proved."""
    nearby: Nearby = field(default_factory=Nearby)
    """Set for rules that need "nearby"."""
    retrieved: Retrieved = field(default_factory=Retrieved)
    """Set for rules that need "lemmas"."""
    laws: Laws = field(default_factory=Laws)
    """Set for rules that need "laws"."""
    hints: tuple[Hint, ...] = ()

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether it is about numbers alone, and Mathlib's closers are there."""
        return "norm_num" in self.tactics and bool(self.goal.numbers) and not self.own_definitions

    @cached_property
    def arithmetic(self) -> Arithmetic | None:
        """The goal's trees, prepared for calculation, if it has numbers in it."""
        return Arithmetic(self.goal.terms) if self.goal.terms and self.goal.numbers else None

    @cached_property
    def facts(self) -> list[Hypothesis]:
        """Newest first, since those are likeliest to matter."""
        return [h for h in reversed(self.goal.hypotheses) if h.shape != "variable"]

    @cached_property
    def variables(self) -> list[Hypothesis]:
        return [h for h in self.goal.hypotheses if h.shape == "variable"]

    @cached_property
    def own_definitions(self) -> list[str]:
        """The user's definitions that the goal mentions, nearest first."""
        return [d.name for d in self.goal.definitions if d.own and d.distance < 2][:8]

    @cached_property
    def all_own_definitions(self) -> list[str]:
        return [d.name for d in self.goal.definitions if d.own][:14]

    @cached_property
    def library_definitions(self) -> list[str]:
        """The others that the goal mentions, nearest first, but for its variables' types."""
        types = {variable.head for variable in self.variables}
        others = (d.name for d in self.goal.definitions if not d.own and d.distance < 2)
        return [name for name in others if name not in types]

    @cached_property
    def _abbreviations(self) -> set[str]:
        return {d.name for d in self.goal.definitions if d.reducible}

    @property
    def simp(self) -> str:
        """The simplifier that uses all that is known."""
        return "simp_all" if self.facts else "simp"

    def times_applied(self, *rules: str, about: str | None = None) -> int:
        """How many steps on the path here come from one of `rules`, and are `about` that."""
        return sum(s.rule in rules and about in (None, s.about) for s in self.applied)

    def call(self, tactic: str, lemmas: Iterable[str] = ()) -> str:
        """`simp`, `grind` or a relative of theirs, kept away from lemmas that have a `sorry`
        and from definitions that it cannot use."""
        if tactic.startswith("grind"):
            lemmas = (name for name in lemmas if name not in self._abbreviations)
        elif not self.goal.closed:
            lemmas = (name for name in lemmas if name not in self.goal.recursion.endless)
        return self.barred.call(tactic, lemmas)

    def names(self, freed: Iterable[str] = ()) -> "Names":
        return Names({h.name for h in self.goal.hypotheses} - set(freed))

    def with_names(self, tactic: str) -> str:
        """Puts `rename_i` before a tactic that mentions a hypothesis which has no name yet."""
        hidden = self.goal.hidden
        if not hidden:
            return tactic
        words = set(re.findall(r"(?<![\w.'])[\w']+", tactic.partition(" with\n")[0]))
        needed = list(itertools.dropwhile(lambda name: name not in words, hidden))
        if not needed:
            return tactic
        return f"rename_i {' '.join(name if name in words else '_' for name in needed)}\n{tactic}"


class Names:
    """Hands out names that are not in use."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = taken

    def copy(self) -> "Names":
        return Names(set(self._taken))

    def fresh(self, *wishes: str) -> str:
        name = next(name for name in _variants(wishes) if name not in self._taken)
        self._taken.add(name)
        return name


def _variants(wishes: tuple[str, ...]) -> Iterator[str]:
    yield from wishes
    for number in itertools.count(1):
        yield wishes[0] + str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
