"""Tactics that take many lemmas at once, or that use a lemma which matching finds no place for."""

import math
from collections.abc import Iterator

from tacwright.builtin.context import BRIEF, SLOW, Fit, RuleContext, Suggestion
from tacwright.builtin.features import use_features
from tacwright.builtin.registry import Pack
from tacwright.builtin.rewording import last_part
from tacwright.builtin.rules.compound import starts
from tacwright.builtin.rules.scripts import inductive
from tacwright.core.goal import Lemma

PACK = Pack("premises", "Sets of lemmas for automation, and chains of inequalities.")

_SIGNS = {"LE.le": "≤", "LT.lt": "<", "Dvd.dvd": "∣", "HasSubset.Subset": "⊆"}
_LINKS = 10


@PACK.rule("grind-premises", 3.0, "`grind` can pick what it needs from many.", needs="lemmas")
def _grind(context: RuleContext) -> Iterator[Suggestion]:
    names = [lemma.name for lemma in context.retrieved.lemmas if lemma.grindable]
    if "grind" in context.tactics and len(names) > 16:
        tactic = context.call("grind", [*context.own_definitions, *names[:32]])
        yield Suggestion(0.5 * len(context.path), tactic, SLOW)


@PACK.rule("simp-premises", 2.0, "Lemmas may apply only once others have.", needs="lemmas")
def _simp(context: RuleContext) -> Iterator[Suggestion]:
    names = _rewriting(context)
    for cost, count in ((0.0, 2), (0.2, 5), (0.8, 14)):
        if len(names) > count // 2:
            tactic = context.call(context.simp, [*context.own_definitions, *names[:count]])
            yield Suggestion(cost, tactic, BRIEF, 1.5, f"simp with {count}")


@PACK.rule("unfolded-premises", 2.2, "A library's predicate may have to unfold.", needs="lemmas")
def _unfolded(context: RuleContext) -> Iterator[Suggestion]:
    """Those at the head of the target or of a hypothesis are the likeliest to."""
    if context.is_arithmetic:
        return
    heads = {last_part(context.goal.head), *(last_part(fact.head) for fact in context.facts)}
    library = [name for name in context.library_definitions if last_part(name) in heads][:3]
    if 1 < len(everything := context.library_definitions) <= 5:
        tactic = context.call(context.simp, [*context.own_definitions, *everything])
        yield Suggestion(0.3, tactic, detour=0.8, origin="all unfolded")
    if not library:
        return
    names = [*context.own_definitions, *library]
    yield Suggestion(
        0.0, context.call(context.simp, [*names, *_rewriting(context)[:4]]), BRIEF, 1.0
    )
    if "grind" in context.tactics:
        lemmas = [lemma.name for lemma in context.retrieved.lemmas if lemma.grindable][:4]
        yield Suggestion(0.0, context.call("grind", names), SLOW)
        yield Suggestion(0.5, context.call("grind", [*names, *lemmas]), SLOW)


@PACK.rule("aesop-premises", 2.8, "`aesop` may lack only a few lemmas.", needs="lemmas")
def _aesop(context: RuleContext) -> Iterator[Suggestion]:
    if "aesop" not in context.tactics or context.is_arithmetic:
        return
    if names := _rewriting(context)[:6]:
        yield Suggestion(0.0, f"aesop (add simp [{', '.join(names)}])", SLOW, 3.0, "as simp rules")
    if names := [m.name for m in context.retrieved.lemmas[:16] if m.premises][:6]:
        yield Suggestion(0.5, f"aesop (add unsafe [{', '.join(names)}])", SLOW, 3.0, "as steps")


@PACK.rule("induction-premises", 2.2, "The cases may need the library's lemmas.", needs="lemmas")
def _induction(context: RuleContext) -> Iterator[Suggestion]:
    own, rewriting = context.own_definitions, _rewriting(context)[:5]
    names = [lemma.name for lemma in context.retrieved.lemmas if lemma.grindable][:8]
    for rank, (_, start) in enumerate(starts(context)[:2]):
        late = 0.5 * rank + 0.7 * len(context.path)
        if rewriting:
            tactic = f"{start} <;> {context.call('simp_all', [*own, *rewriting])}"
            yield inductive(context, Suggestion(late, tactic, SLOW // 3, 0.5, "with simp"))
        if names and "grind" in context.tactics:
            tactic = f"{start} <;> {context.call('grind', [*own, *names])}"
            yield inductive(context, Suggestion(late + 0.4, tactic, SLOW, 0.0, "with grind"))


@PACK.rule("unfolding-lemma", 1.8, "A lemma may fit once definitions unfold.", needs="lemmas")
def _up_to_unfolding(context: RuleContext) -> Iterator[Suggestion]:
    retrieved, theorem = context.retrieved, last_part(context.theorem)
    unplaced = [
        (lemma, odds)
        for lemma, odds in zip(retrieved.lemmas, retrieved.odds, strict=True)
        if not any(use.kind == "apply" for use in lemma.uses)
    ]
    for rank, (lemma, odds) in enumerate(unplaced):
        namesake = last_part(lemma.name) == theorem
        if namesake or rank < 6:
            cost = -0.5 if namesake else 0.6 * math.log1p(rank)
            features = {"odds": odds, "namesake": namesake, "fits": len(lemma.uses)}
            yield Suggestion(cost, f"apply {lemma.name}", BRIEF, features=features)


@PACK.rule("commuted-lemma", 1.0, "The goal may be a lemma's mirror image.", needs="lemmas")
def _commuted(context: RuleContext) -> Iterator[Suggestion]:
    fits = [fit for fit in context.retrieved.fits if fit.use.kind == "commuted"]
    for rank, fit in enumerate(fits[:_LINKS]):
        step = f"rw [{', '.join(fit.use.swaps)}]\napply {fit.use.term}"
        tactic = step if fit.use.premises else f"{step} <;> assumption"
        yield _linking(fit, 0.5 * math.log1p(rank) + 0.8 * fit.use.premises, tactic)


@PACK.rule("lemma-instances", 2.2, "Arithmetic may lack a few facts.", needs="lemmas")
def _instances(context: RuleContext) -> Iterator[Suggestion]:
    fits = (fit for fit in context.retrieved.fits if fit.use.kind in ("have", "chain_left"))
    terms = [*dict.fromkeys(fit.use.term for fit in fits if "?_" not in fit.use.term)]
    linear = next((t for t in ("linarith", "omega") if t in context.tactics), None)
    closers: list[str] = [linear] if linear and context.goal.numbers else []
    closers.append(context.call("grind" if "grind" in context.tactics else "simp_all"))
    for cost, count in ((0.0, 3), (0.7, 8)):
        facts = "".join(f"have := {term}\n" for term in terms[:count])
        for rank, closer in enumerate(closers if len(terms) > count // 2 else ()):
            yield Suggestion(cost + 0.5 * rank, facts + closer, SLOW, 1.0, f"{count} instances")


@PACK.rule("chain-link", 2.0, "A lemma bounds one side of an inequality.", needs="lemmas")
def _links(context: RuleContext) -> Iterator[Suggestion]:
    fits = [fit for fit in context.retrieved.fits if fit.use.kind.startswith("chain")]
    again = 0.6 * context.times_applied("chain-link")
    for rank, fit in enumerate(fits[:_LINKS]):
        yield _linking(fit, again + 0.6 * math.log1p(rank), _link(context, fit))


@PACK.rule("monotone-link", 2.6, "A lemma bounds a part of one side.", needs="lemmas")
def _inner_links(context: RuleContext) -> Iterator[Suggestion]:
    """`grw` is Mathlib's rewriting by inequalities, which `gcongr` justifies."""
    fits = [fit for fit in context.retrieved.fits if fit.use.kind == "monotone"]
    for rank, fit in enumerate(fits[:_LINKS] if "grw" in context.tactics else ()):
        yield _linking(fit, 0.6 * math.log1p(rank), f"grw [{fit.use.term}]")


def _link(context: RuleContext, fit: Fit) -> str:
    term, sign, is_left = fit.use.term, _SIGNS.get(fit.use.relation), fit.use.kind == "chain_left"
    if sign is None:
        return f"refine .trans ({term}) ?_" if is_left else f"refine .trans ?_ ({term})"
    # What is left to prove has the goal's relation, unless the link is strict.
    other = "≤" if sign == "<" else {"le": "≤", "lt": "<"}.get(context.goal.shape, sign)
    steps = [f"_ {sign} _ := {term}", f"_ {other} _ := ?_"]
    return "\n  ".join(["calc", *(steps if is_left else reversed(steps))])


def _linking(fit: Fit, cost: float, tactic: str) -> Suggestion:
    features = {"odds": fit.odds, **use_features(fit.use)}
    return Suggestion(cost + 0.5 * fit.use.premises, tactic, features=features)


def _rewriting(context: RuleContext) -> list[str]:
    """The likeliest lemmas that `simp` lacks and could use safely, whether or not they fit yet."""
    return [lemma.name for lemma in context.retrieved.lemmas if _is_safe(lemma)]


def _is_safe(lemma: Lemma) -> bool:
    forward = (use for use in lemma.uses if use.kind in ("rewrite", "apply"))
    return lemma.rewrites and not lemma.simp and not any(use.loops for use in forward)
