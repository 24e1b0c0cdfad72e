"""Tactics from the proofs earlier in the file."""

import math
import re
from collections.abc import Iterator

from tacwright.builtin.borrowed import Vote
from tacwright.builtin.context import QUICK, SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack

PACK = Pack("reuse", "What the proofs of similar theorems earlier in the file did.")

_WHOLE_PROOFS = 12
_STEPS = 32
_HEAVY = re.compile(r"\b(?:grind|aesop|n?linarith|norm_num|decide)\b|<;>|\n")


@PACK.rule("earlier-proof", 1.0, "Similar theorems often have the same proof.", needs="precedents")
def _proofs(context: RuleContext) -> Iterator[Suggestion]:
    if context.reuse and not context.path:
        for rank, proof in enumerate(context.reuse.proofs()[:_WHOLE_PROOFS]):
            yield Suggestion(0.5 * math.log1p(rank), proof, SLOW, 1.0, "an earlier proof")


@PACK.rule("earlier-step", 0.2, "A file's proofs reuse the same few tactics.", needs="precedents")
def _steps(context: RuleContext) -> list[Suggestion]:
    votes = context.reuse.votes(context.path[-1] if context.path else None) if context.reuse else []
    return sorted(map(_step, votes), key=lambda suggestion: suggestion.cost)[:_STEPS]


def _step(vote: Vote) -> Suggestion:
    cost = (0.0 if vote.follows else 1.1 if vote.last else 1.8) + 0.4 * math.log1p(1 / vote.share)
    return Suggestion(
        cost,
        vote.tactic,
        SLOW if _HEAVY.search(vote.tactic) else QUICK,
        0.5 * vote.last,
        f"an earlier {'sequel' if vote.follows else 'end' if vote.last else 'step'}",
        about=vote.tactic.partition(" ")[0].removeprefix("fun_"),
    )
