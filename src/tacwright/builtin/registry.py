"""The named rules of the built-in prover, in packs. docs/add-a-rule.md shows how to write one."""

import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.core.errors import BadSetting
from tacwright.core.tables import suggestion

Suggest = Callable[[RuleContext], Iterable[Suggestion | str]]
"""A bare tactic stands for `Suggestion(0, tactic)`."""
Needs = Literal["goal", "nearby", "lemmas", "laws"]
"""What a rule reads. All but the goal are fetched only when the cheapest tactics have failed."""

_NAME = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    pack: str
    reason: str
    """One line that says why or when it helps."""
    cost: float | None = None
    """That of its likeliest tactic, as a negative log-probability: 0 for what is tried at once,
    about 8 for a long shot. None for a mechanism, which suggests no tactic itself."""
    suggest: Suggest | None = None
    needs: Needs = "goal"

    def suggestions(self, context: RuleContext) -> list[Suggestion]:
        """Its tactics for a goal, with its name and their whole costs."""
        if self.suggest is None or self.cost is None:
            return []
        found = []
        try:
            for one in self.suggest(context):
                own = Suggestion(0.0, one) if isinstance(one, str) else one
                found.append(own.by(self.name, self.cost))
        except (ArithmeticError, LookupError, ValueError) as error:
            # A rule only guesses, so its fault must not cost the user a run.
            warnings.warn(f"the rule `{self.name}` failed: {error!r}", stacklevel=1)
        return found


RULES: dict[str, Rule] = {}
"""In the order of their registration, which breaks ties between equal costs."""
PACKS: dict[str, "Pack"] = {}


@dataclass(frozen=True, slots=True)
class Pack:
    """Rules that can be turned off together. Making one registers it."""

    name: str
    reason: str

    def __post_init__(self) -> None:
        PACKS[_unused(self.name)] = self

    def rule(
        self, name: str, cost: float, reason: str, *, needs: Needs = "goal"
    ) -> Callable[[Suggest], Suggest]:
        """Registers the decorated function. The cost of what it yields is added to `cost`."""

        def register(suggest: Suggest) -> Suggest:
            RULES[_unused(name)] = Rule(name, self.name, reason, cost, suggest, needs)
            return suggest

        return register

    def mechanism(self, name: str, reason: str) -> str:
        """Registers a part of the prover that asks for its name in `turned_off` before it works."""
        RULES[_unused(name)] = Rule(name, self.name, reason)
        return name


def rules_named(names: Iterable[str]) -> list[Rule]:
    """Each name is a rule's or a pack's. Raises `LookupError` for one that is neither."""
    wanted = dict.fromkeys(names)
    for name in wanted:
        if name not in RULES and name not in PACKS:
            hint = suggestion(name, [*RULES, *PACKS]) or "."
            raise LookupError(
                f"no rule or pack is named {name!r}{hint} `tacwright rules` lists them all"
            )
    return [rule for rule in RULES.values() if rule.name in wanted or rule.pack in wanted]


def turned_off(without: Iterable[str]) -> frozenset[str]:
    """The names of the rules that `--without` names, one by one or by their packs."""
    try:
        return frozenset(rule.name for rule in rules_named(without))
    except LookupError as error:
        raise BadSetting(f"without: {error}", f"--without: {error}") from None


def _unused(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r}: a name is made of lower-case words, joined by hyphens")
    if name in RULES or name in PACKS:
        raise ValueError(f"{name!r}: a rule or a pack has this name already")
    return name
