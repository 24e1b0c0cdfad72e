"""Tactics that earlier proofs used at states like this one."""

import math
import re
from collections.abc import Iterable, Iterator

from tacwright.builtin.context import QUICK, SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rewording import versions
from tacwright.core.nearby import NearbyStep

PACK = Pack("reuse", "What the project's earlier proofs did at the most similar states.")

_WHOLE_PROOFS = 16
_STEPS = 44
_REWORDED = 16
"""Of the steps, so many are also tried with other lemmas' names."""
_HEAVY = re.compile(r"\b(?:grind|aesop|n?linarith|norm_num|decide)\b|<;>|\n")


@PACK.rule("earlier-proof", 0.9, "Similar goals often have the same proof.", needs="nearby")
def _proofs(context: RuleContext) -> list[Suggestion]:
    steps = context.nearby.steps[: _WHOLE_PROOFS // (2 if context.path else 1)]
    found = _suggestions(context, [(step, step.rest) for step in steps if step.rest], True)
    return _cheapest(found, _WHOLE_PROOFS)


@PACK.rule("earlier-step", 0.4, "Similar goals often take the same next step.", needs="nearby")
def _steps(context: RuleContext) -> list[Suggestion]:
    found = _suggestions(context, [(step, step.tactic) for step in context.nearby.steps], False)
    return _cheapest(found, _STEPS)


def _suggestions(
    context: RuleContext, texts: list[tuple[NearbyStep, str]], whole: bool
) -> Iterator[Suggestion]:
    for rank, (step, text) in enumerate(texts):
        closes = whole or step.closes
        late = 0.4 * math.log1p(rank) + 1.0 * (1 - step.similarity) + 0.8 * min(step.unmatched, 2)
        for tactic, share, how in versions(step, text, context.theorem):
            features = {
                "neighbour's rank": rank,
                "neighbour's similarity": step.similarity,
                "neighbour follows": step.follows,
                "neighbour closes": closes,
                "neighbour's count": step.count,
                "neighbour's recency": 0 if step.behind is None else 1 / (step.behind + 1),
                "unmatched hypotheses": step.unmatched,
                "missing constants": len(step.lacks),
                "further constants": len(step.adds),
                "wording's share": share,
            }
            yield Suggestion(
                late - 0.5 * math.log(share),
                tactic,
                SLOW if _HEAVY.search(tactic) else QUICK,
                0.6 * closes,
                f"borrowed, {how}",
                about=tactic.partition(" ")[0].removeprefix("fun_"),
                features=features,
            )
            if rank >= _REWORDED:
                break


def _cheapest(suggestions: Iterable[Suggestion], count: int) -> list[Suggestion]:
    firsts: dict[str, Suggestion] = {}
    for suggestion in sorted(suggestions, key=lambda one: one.cost):
        firsts.setdefault(suggestion.tactic, suggestion)
    return [*firsts.values()][:count]
