"""The tactics that `--tactic` adds, and those that use the lemmas of `--hint`."""

import textwrap
from collections.abc import Iterable, Iterator

from tacwright.builtin.context import BRIEF, PATIENT, SLOW, Hint, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.compound import starts
from tacwright.builtin.rules.scripts import grind, inductive, remoteness, simp_all
from tacwright.core.errors import Notify
from tacwright.core.states import Failure, Session, TacticBudget

PACK = Pack("user", "The user's own tactics and hints.")
_MOST_HINTS = 16
_PROBE = TacticBudget(BRIEF, 2.0)


@PACK.rule("user-tactic", 0.5, "Tries each tactic given with --tactic, in the order given.")
def _user_tactics(context: RuleContext) -> Iterator[Suggestion]:
    for rank, tactic in enumerate(context.user_tactics):
        again = context.times_applied("user-tactic", about=tactic)
        cost = min(0.05 * rank, 0.4) + 0.5 * again
        yield Suggestion(cost, tactic, 4 * PATIENT, 0.5, "rule user-tactic", about=tactic)


@PACK.rule("hints-together", 0.5, "Hands all that was given with --hint to `simp` and `grind`.")
def _together(context: RuleContext) -> Iterator[Suggestion]:
    late = 0.15 * len(context.path)
    closers = []
    if terms := [hint.term for hint in context.hints if hint.for_simp]:
        yield Suggestion(late, context.call(context.simp, terms), detour=0.8)
        yield Suggestion(late + 0.3, simp_all(context, terms), detour=1.0)
        closers.append(simp_all(context, terms))
    if terms := [hint.term for hint in context.hints if hint.for_grind]:
        yield Suggestion(late + 0.4, grind(context, terms), SLOW)
        closers.append(grind(context, terms))
    for rank, (_, start) in enumerate(starts(context)[:3] if closers else ()):
        for place, closer in enumerate(closers):
            cost = 0.7 + 0.3 * (rank + place) + remoteness(context)
            yield inductive(context, Suggestion(cost, f"{start} <;> {closer}", SLOW, 0.5))


@PACK.rule("hint", 0.7, "Applies each lemma that was given with --hint, or rewrites with it.")
def _each_hint(context: RuleContext) -> Iterator[Suggestion]:
    proofs = [hint.term for hint in context.hints if hint.is_proof]
    for rank, term in enumerate(proofs):
        cost = 0.1 * rank + 0.2 * len(context.path) + context.times_applied("hint", about=term)
        for more, tactic in enumerate([f"apply {term}", f"rw [{term}]", f"rw [← {term}]"]):
            yield Suggestion(cost + 0.3 * more, tactic, BRIEF, 0.3, about=term)
        if not context.times_applied("hint", about=term):
            yield Suggestion(cost + 1.0, f"have := {term}", BRIEF, 0.5, about=term)


async def usable_hints(
    session: Session, terms: Iterable[str], tactics: frozenset[str]
) -> tuple[Hint, ...]:
    """Those that mean something here. One bad argument would spoil a call for all the others."""

    async def runs(tactic: str) -> bool:
        return (await session.run(session.root, tactic, _PROBE)).failure is None

    hints = []
    for term in [*dict.fromkeys(terms)][:_MOST_HINTS]:
        whole = f"({term})" if " " in term else f"@{term}"
        if await runs(f"have := {whole}"):
            is_proof = await runs(f"have : (_ : Prop) := {whole}")
            for_simp = await runs(f"have : True := by simp only [{term}]")
            for_grind = "grind" in tactics and await runs(f"have : True := by grind [{term}]")
            hints.append(Hint(term, is_proof, for_simp, for_grind))
    return tuple(hints)


async def usable(session: Session, tactics: Iterable[str], notify: Notify) -> tuple[str, ...]:
    """Those that Lean accepts here. A tactic may need an import that only some files have."""
    found = []
    for tactic in tactics:
        unrun = f"first\n| skip\n|\n{textwrap.indent(tactic, '  ')}"
        match (await session.run(session.root, unrun, TacticBudget())).failure:
            case None:
                found.append(tactic)
            case Failure.REFUSED:
                notify(f"--tactic {tactic!r}: a proof may not use it, so it is left out")
            case _:
                notify(f"--tactic {tactic!r}: it is left out wherever Lean cannot parse it")
    return tuple(found)
