"""The pack of competition arithmetic, and what its rules share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from tacwright.builtin.algebra.arithmetic import Arithmetic
from tacwright.builtin.algebra.polynomials import TooLarge
from tacwright.builtin.context import SLOW, Names, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.core.term import ORDERS

PACK = Pack("competition", "Steps that bring arithmetic within the reach of the closers.")

ArithmeticRule = Callable[[RuleContext, Arithmetic], Iterable[Suggestion | str]]


def rule(
    name: str, cost: float, reason: str, *, once: bool = False, mathlib: bool = True
) -> Callable[[ArithmeticRule], ArithmeticRule]:
    """Registers a rule for goals about numbers.

    With `once`, it is not applied twice on a path. With `mathlib`, it needs Mathlib's tactics.
    """

    def register(function: ArithmeticRule) -> ArithmeticRule:
        @PACK.rule(name, cost, reason)
        def suggest(context: RuleContext) -> Iterator[Suggestion | str]:
            usable = not mathlib or "norm_num" in context.tactics
            if usable and context.arithmetic and not (once and context.times_applied(name)):
                with suppress(TooLarge):
                    yield from function(context, context.arithmetic)

        return function

    return register


def safe(tactic: str, heartbeats: int = SLOW, cost: float = 0.0) -> Suggestion:
    """A step that cannot be a wrong turn."""
    return Suggestion(cost, tactic, heartbeats, safe=True)


def everywhere(context: RuleContext) -> str:
    return " at *" * bool(context.facts)


def opened(context: RuleContext, goal: Arithmetic) -> tuple[list[str], Names]:
    """Tactics that take apart conjunctions of signs, where `positivity` does not look.

    With them come the names that are still free afterwards.
    """
    joined = (f.name for f in goal.facts if not f.is_whole and f.term.head in (*ORDERS, "≠"))
    names, lines = context.names(), []
    for name in dict.fromkeys(joined):
        proofs = [fact.proof for fact in goal.facts if fact.name == name]
        if not any(".1." in proof for proof in proofs):
            lines.append(f"obtain ⟨{', '.join(names.fresh('h') for _ in proofs)}⟩ := {name}")
    return lines, names
