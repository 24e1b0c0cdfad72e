"""`for` loops and folds, by their invariants. None of it needs `Std.Tactic.Do`."""

from collections.abc import Iterator

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.induction import calls_of, reversal
from tacwright.builtin.rules.scripts import grind, inductive, remoteness, script, simp_all
from tacwright.core.recursion import ForLoop

PACK = Pack("loops", "`for` loops and folds over lists, arrays, ranges and iterators.")

_MERGE_BRANCHES = ("← apply_ite (pure (f := Id))", "← apply_ite ForInStep.yield")
"""With these, `simp` sees that a loop with an `if` is a fold."""
_LAST_TURN = ("List.range'_concat", "List.range_succ")

# Hoare's rule for each kind of loop. Lean's library has it only for `mvcgen`, so it is proved on
# the spot. `I` is the invariant after `i` turns, and `Q` is whatever the goal says of the result.
_RULE = """\
have {name} {{α σ : Type _}} {{l : List α}} {{f : {body}}} {{s₀ : σ}}
    {{Q : σ → Prop}} (I : Nat → σ → Prop) (start : I 0 s₀)
    (step : ∀ i (hi : i < l.length) s, I i s →{step})
    (stop : ∀ s, I l.length s → Q s) : ∀ r, {loop} = r → Q r := by
  rintro _ rfl
  induction l generalizing I s₀ with
  | nil => exact stop s₀ start
  | cons x l ih =>
    have now := step 0 (Nat.zero_lt_succ _) s₀ start
    have rest := fun i hi => step (i + 1) (Nat.succ_lt_succ hi)
{ending}"""
_FOLD_ENDING = "    exact ih (fun i => I (i + 1)) now rest stop"
_FOR_STEP = """
      (∀ t, ({0}).run = .yield t → I (i + 1) t) ∧ ∀ t, ({0}).run = .done t → Q t"""
_FOR_ENDING = """\
    rw [List.{}_cons, Id.run_bind]
    split
    · exact now.2 _ ‹_›
    · exact ih (fun i => I (i + 1)) (now.1 _ ‹_›) rest stop"""
_KINDS = {
    "foldl": ("σ → α → σ", " I (i + 1) (f s l[i])", "l.foldl f s₀", "List.foldl _ _ _"),
    "forIn": (
        "α → σ → Id (ForInStep σ)",
        _FOR_STEP.format("f l[i] s"),
        "(forIn l s₀ f).run",
        "Id.run (forIn (_ : List _) _ _)",
    ),
    "forIn'": (
        "(x : α) → x ∈ l → σ → Id (ForInStep σ)",
        _FOR_STEP.format("f l[i] (List.getElem_mem hi) s"),
        "(forIn' l s₀ f).run",
        "Id.run (forIn' (_ : List _) _ _)",
    ),
}
"""The type of the body, the claim about one turn, the loop, and a pattern that finds it."""


@PACK.rule("loop-to-list", 0.1, "Restates a `for` loop as a fold, or as a loop over a list.")
def _to_list(context: RuleContext) -> Iterator[Suggestion]:
    recursion = context.goal.recursion
    if not recursion.has_for or context.times_applied("loop-to-list", "loop-invariant"):
        return
    lines = _opened_arrays(context)
    ranges = [rule for rule in recursion.transfers if "forIn" in rule]
    definitions = [d.name for d in context.goal.definitions if d.own and not d.recursive]
    place = " at *" * bool(context.facts)
    if "ForIn.forIn" in ranges or "forIn" in ranges:
        # A range has this law only for the kind of loop that carries a proof of membership.
        lines += [f"simp only [{', '.join([*definitions, *ranges])}]{place}"]
        lines += [f"try simp only [forIn'_eq_forIn]{place}"]
        definitions, ranges = [], []
    ranges = [rule for rule in ranges if not rule.startswith("← Array.")]
    lines.append(context.call("simp", [*definitions, *ranges, *_MERGE_BRANCHES]) + place)
    yield script(remoteness(context) + 0.2 * len(context.path), "\n".join(lines))


@PACK.rule("to-lists", 1.1, "The library knows more about lists than arrays and iterators.")
def _to_lists(context: RuleContext) -> Iterator[Suggestion]:
    if context.times_applied("to-lists"):
        return
    own = context.all_own_definitions
    rules = [r for r in context.goal.recursion.transfers if "Array." not in r and "forIn" not in r]
    if rules:
        yield script(0.0, context.call(context.simp, [*own, *rules]), detour=-0.7)
    if arrays := _opened_arrays(context):
        tactic = "\n".join([*arrays, context.call(context.simp, [*own, *rules])])
        yield script(0.9, tactic)


def _opened_arrays(context: RuleContext) -> list[str]:
    return [f"obtain ⟨{v.name}⟩ := {v.name}" for v in context.variables if v.head == "Array"]


@PACK.rule("last-turn", 0.3, "The goal is its own invariant: induct, and peel off the last turn.")
def _last_turn(context: RuleContext) -> Iterator[Suggestion]:
    loop = context.goal.recursion.loop
    if not loop or loop.kind != "foldl" or context.goal.shape == "forall":
        return
    starts: list[tuple[str, tuple[str, ...]]]
    starts = [(f"{reversal(name)}\ninduction {name}", ()) for name in loop.lists[:1]]
    laws = (*_LAST_TURN, *_range_laws(context))
    starts += [(f"induction {name}", laws) for name in loop.bounds[:2]]
    if loop.bounds:
        recursive = (d for d in context.goal.definitions if d.own and d.recursive)
        starts += [(f"fun_induction {call}", laws) for d in recursive for call in calls_of(d)][:2]
    base = _distance(context, loop)
    for rank, (start, lemmas) in enumerate(starts):
        tactic = f"{start} <;> {simp_all(context, lemmas)}"
        yield inductive(context, script(base + 0.1 * rank, tactic))


def _distance(context: RuleContext, loop: ForLoop) -> float:
    """A loop is best attacked as soon as it comes into sight. A fold in a statement of the
    library's kind more often yields to lemmas."""
    steps = [step.rule for step in context.applied if step.rule not in ("intro", "one-turn")]
    if steps and steps[-1] in ("loop-to-list", "loop-invariant"):
        return 0.0
    return (0.5 if steps and steps[-1] in ("simp-definitions", "to-lists") else 1.5) + bool(
        loop.premise
    )


def _range_laws(context: RuleContext) -> list[str]:
    terms = context.goal.terms
    return (
        ["Nat.toList_rco_succ_right_eq_append"] if terms and terms.target.has("Std.Rco.mk") else []
    )


@PACK.rule("first-turn", 0.7, "A loop that only searches is the same loop after its first turn.")
def _first_turn(context: RuleContext) -> Iterator[Suggestion]:
    loop = context.goal.recursion.loop
    if loop and loop.kind != "foldl" and loop.lists:
        name = loop.lists[0]
        tactic = f"induction {name} <;> {simp_all(context)}"
        yield inductive(context, script(_distance(context, loop), tactic))


@PACK.rule("loop-invariant", 0.4, "Guesses an invariant: the goal, said of the input so far.")
def _invariant(context: RuleContext) -> Iterator[Suggestion]:
    loop = context.goal.recursion.loop
    if not loop or context.goal.shape == "forall" or context.times_applied("loop-invariant") > 1:
        return
    base = _distance(context, loop)
    for rank, invariant in enumerate(loop.invariants[:5]):
        tactic = _by_invariant(context, loop, invariant)
        yield script(base + 0.4 * rank, tactic, detour=-0.3)


def _by_invariant(context: RuleContext, loop: ForLoop, invariant: str) -> str:
    """Leaves three goals: the invariant holds at first, each turn keeps it, and it suffices."""
    body, step, term, pattern = _KINDS[loop.kind]
    ending = _FOLD_ENDING if loop.kind == "foldl" else _FOR_ENDING.format(loop.kind)
    names = context.names()
    name, result = names.fresh("loop"), names.fresh("result")
    return "\n".join(
        [
            _RULE.format(name=name, body=body, step=step, loop=term, ending=ending),
            *([f"revert {loop.premise}"] if loop.premise else []),
            f"generalize {names.fresh('h')} : {pattern} = {result}",
            f"revert {result}",
            f"refine {name} ({invariant}) ?_ ?_ ?_ <;> clear {name}",
        ]
    )


@PACK.rule("one-turn", 0.0, "Splits what has been seen after a turn into its start and its end.")
def _one_turn(context: RuleContext) -> Iterator[Suggestion]:
    steps, terms = context.applied, context.goal.terms
    if not (terms and steps and steps[-1].rule == "loop-invariant"):
        return
    if terms.target.head != "∀" or len(context.goal.binders) < 4:
        return
    names, counter = context.names(), terms.target.args[0].head
    turn, bound, state, known = (names.fresh(name) for name in ("i", "hi", "s", "inv"))
    lines = [f"intro {turn} {bound} {state} {known}"]
    prefixes = [t.args for t in terms.target.subterms() if t.head == "List.take" and t.args[1:]]
    for name in dict.fromkeys(xs.head for n, xs in prefixes if xs.local and n.head == counter):
        within, seen = f"show {turn} < {name}.length by grind", names.fresh("seen")
        lines += [
            f"simp only [List.take_succ_eq_append_getElem ({within})]",
            f"generalize {names.fresh('h' + seen)} : {name}.take {turn} = {seen} at *",
        ]
    opening = "\n".join(lines)
    if "grind" in context.tactics:
        yield script(0.0, f"{opening}\n{grind(context)}")
    yield script(0.0, opening)
