"""Restating a goal in terms that the closers understand."""

from collections.abc import Iterator

from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.scripts import grind, remoteness, script
from tacwright.core.term import Term

PACK = Pack("representations", "Characters as numbers, strings as lists, functions by values.")

_CHARACTER_LAWS = (
    *(f"Char.is{kind}" for kind in ("Upper", "Lower", "Alpha", "Digit", "Alphanum")),
    *("Char.toUpper", "Char.toLower", "Char.le_def", "Char.lt_def", "← Char.toNat_inj"),
    *("UInt32.le_iff_toNat_le", "UInt32.lt_iff_toNat_lt"),
    *("apply_ite Char.toNat", "apply_dite Char.toNat"),
)
_MOST_VALUES = 16


def _statements(context: RuleContext) -> list[Term]:
    terms = context.goal.terms
    if not terms:
        return []
    return [
        terms.target,
        *(terms.hypotheses[f.name] for f in context.facts if f.name in terms.hypotheses),
    ]


def _parts(context: RuleContext) -> Iterator[Term]:
    return (part for statement in _statements(context) for part in statement.subterms())


@PACK.rule("characters", 1.0, "The classes of characters are ranges of numbers.")
def _characters(context: RuleContext) -> Iterator[Suggestion]:
    if context.times_applied("characters") or "grind" not in context.tactics:
        return
    if any(variable.head == "Char" for variable in context.variables):
        tactic = context.call("simp", [*context.all_own_definitions, *_CHARACTER_LAWS])
        tactic += " at *" * bool(context.facts)
        yield script(remoteness(context) / 2, tactic, detour=-0.8)


@PACK.rule("strings", 0.9, "Two strings are equal if their lists of characters are.")
def _strings(context: RuleContext) -> Iterator[Suggestion]:
    compared = any(t.head in ("=", "≠") and t.args[0].type == "String" for t in _parts(context))
    if compared and not context.times_applied("strings"):
        tactic = context.call(context.simp, [*context.own_definitions, "← String.toList_inj"])
        yield script(remoteness(context) / 2, tactic, detour=-0.5)


@PACK.rule("members-by-index", 1.1, "The goal speaks both of members and of positions.")
def _members(context: RuleContext) -> Iterator[Suggestion]:
    parts = [*_parts(context)]
    if "grind" not in context.tactics or not any(t.head == "GetElem.getElem" for t in parts):
        return
    holders = {t.args[1].type for t in parts if t.head == "∈"} & {"List", "Array", "Vector"}
    if holders and not context.times_applied("members-by-index"):
        laws = [f"{holder}.mem_iff_getElem" for holder in sorted(holders)]
        yield script(0.0, grind(context, laws), heartbeats=SLOW // 2)
        yield script(0.5, context.call(context.simp, laws))


@PACK.rule("same-function", 1.2, "The sides differ only in a function that they are given.")
def _same_function(context: RuleContext) -> Iterator[Suggestion]:
    terms = context.goal.terms
    if not terms or terms.target.head != "=":
        return
    (left, right), depth = terms.target.args, 0
    while left.head == right.head and len(left.args) == len(right.args) and left.type != "→":
        different = [pair for pair in zip(left.args, right.args, strict=True) if pair[0] != pair[1]]
        if len(different) != 1:
            return
        (left, right), depth = different[0], depth + 1
    if depth and left.type == "→":
        tactic = f"congr {depth}\nfunext {context.names().fresh('x', 'y', 'z')}"
        yield script(0.0, tactic, detour=-0.6)


@PACK.rule("few-values", 1.8, "A number under a small bound can be tried at each value.")
def _few_values(context: RuleContext) -> Iterator[Suggestion]:
    if "omega" not in context.tactics or not context.own_definitions:
        return
    for fact in _statements(context)[1:]:
        if fact.head not in ("<", "≤") or fact.args[1].number is None:
            continue
        number, count = fact.args[0], fact.args[1].number + (fact.head == "≤")
        if number.local and not number.args and number.type == "Nat" and 1 < count <= _MOST_VALUES:
            claim = " ∨ ".join(f"{number.head} = {value}" for value in range(count))
            start = f"obtain {' | '.join(['rfl'] * count)} : {claim} := by omega"
            yield script(0.0, f"{start}\nall_goals rfl")
            simp = context.call(context.simp, context.own_definitions)
            yield script(0.2, f"{start}\nall_goals {simp}")


@PACK.rule("any-list", 0.9, "A fold over a computed list is proved for every list.")
def _any_list(context: RuleContext) -> Iterator[Suggestion]:
    if context.times_applied("any-list") or context.goal.shape == "forall":
        return
    folds = (t for t in _parts(context) if t.head in ("List.foldl", "List.foldr") and t.args[2:])
    lists = (part for fold in folds for part in fold.args[2].subterms() if part.type == "List")
    names = {variable.name for variable in context.variables}
    for whole in dict.fromkeys(lists):
        if (
            not whole.args
            or not whole.variables
            or whole.has("_", "fun")
            or whole.variables - names
        ):
            continue
        if any(_elsewhere(whole, statement) for statement in _statements(context)):
            continue
        name = context.names().fresh("xs", "ys")
        start = f"generalize {whole.text} = {name}{' at *' * bool(context.facts)}"
        yield script(0.2, start, detour=-0.6)
        yield script(0.0, f"{start}\ninduction {name} <;> {context.call('simp_all')}")
        if "grind" in context.tactics:
            yield script(0.1, f"{start}\ninduction {name} <;> {grind(context)}")
        return


def _elsewhere(whole: Term, term: Term) -> bool:
    """Whether a variable of `whole` is in `term` outside of it, and so would lose its meaning."""
    if term == whole:
        return False
    if term.local and term.head in whole.variables:
        return True
    return any(_elsewhere(whole, arg) for arg in term.args)
