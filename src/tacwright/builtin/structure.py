"""Tactics that follow from the shape of the target and of the hypotheses."""

from collections.abc import Iterator

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.induction import (
    ELEMENT_NAMES,
    arms_of,
    field_names,
    induction_cost,
    inductions,
    is_recursive,
    lateness,
)

_EXTENSIONALITY = {
    "List": "apply List.ext_getElem?",
    "Array": "rw [← Array.toList_inj]",
    "String": "rw [← String.toList_inj]",
    "Char": "rw [← Char.toNat_inj]",
    "Fin": "rw [← Fin.val_inj]",
    "BitVec": "rw [← BitVec.toNat_inj]",
}
"""For an equation in each type, the way to one between simpler things."""
_NEVER_OPENED = ("Real", "NNReal", "Finset")
"""Structures whose fields no proof should see."""
_TRANSITIVITY = {
    ("LE.le", "LE.le"): ("le_trans", "le_trans"),
    ("LT.lt", "LE.le"): ("lt_of_le_of_lt", "lt_of_lt_of_le"),
    ("LT.lt", "LT.lt"): ("lt_of_lt_of_le", "lt_of_le_of_lt"),
    ("Dvd.dvd", "Dvd.dvd"): ("dvd_trans", "dvd_trans"),
}
"""By the relations of the goal and of a hypothesis: the laws that put it first, and last."""


def structure(context: RuleContext) -> Iterator[Suggestion]:
    yield from _target(context)
    yield from _facts(context)
    yield from _chains(context)
    yield from _splits(context)
    yield from inductions(context)
    yield from _unfoldings(context)


def _target(context: RuleContext) -> Iterator[Suggestion]:
    goal, names = context.goal, context.names()
    if goal.binders:
        introduced = [
            names.fresh(name)
            if name
            else names.fresh("h")
            if is_proof
            else names.fresh(*ELEMENT_NAMES)
            for name, is_proof in goal.binders
        ]
        cost = {"forall": 0.2, "not": 0.8}.get(goal.shape, 1.5)
        yield Suggestion(cost, "intro " + " ".join(introduced))
    match goal.shape:
        case "and" | "structure":
            yield Suggestion(0.7, "constructor")
        case "iff":
            yield Suggestion(1.5, "constructor")
        case "or":
            yield Suggestion(1.6, "left")
            yield Suggestion(1.6, "right")
        case "inductive" | "recursive":
            yield Suggestion(2.0, "constructor")
        case "function_eq":
            yield Suggestion(0.6, f"funext {names.fresh(*ELEMENT_NAMES)}")
        case "eq" | "variable_eq":
            yield Suggestion(2.8, "ext")
            yield Suggestion(3.0, "congr 1")
            yield Suggestion(4.5, "symm")
            yield Suggestion(3.2, "rw [Bool.eq_iff_iff]")
            for kind in dict.fromkeys(v.head for v in context.variables if v.in_target):
                if (tactic := _EXTENSIONALITY.get(kind)) and tactic not in context.path:
                    yield Suggestion(2.6, tactic, origin="extensionality")
        case "exists":
            for rank, witness in enumerate([*goal.witnesses, "0", "1", "[]", "2"]):
                yield Suggestion(1.5 + 0.2 * rank, f"refine ⟨{witness}, ?_⟩")
            for rank, witness in enumerate(_derived(context)):
                yield Suggestion(2.4 + 0.1 * rank, f"refine ⟨{witness}, ?_⟩")
            yield Suggestion(1.0, "exact ⟨_, rfl⟩")
            yield Suggestion(1.0, "exact ⟨_, by assumption⟩")
            yield Suggestion(2.5, "constructor")
    if goal.shape not in ("false", "forall", "not") and context.facts:
        yield Suggestion(4.5, "exfalso")
        yield Suggestion(
            4.5, f"apply Classical.byContradiction\nintro {context.names().fresh('h')}"
        )


def _derived(context: RuleContext) -> Iterator[str]:
    """Witnesses that the goal does not mention, but that are one step from its variables."""
    for variable in context.variables[::-1][:3]:
        name = variable.name
        match variable.head:
            case "Nat" | "Int":
                yield from (f"{name} + 1", f"{name} - 1")
            case "List":
                yield f"{name}.length"
            case "Array":
                yield f"{name}.size"


def _facts(context: RuleContext) -> Iterator[Suggestion]:
    for rank, fact in enumerate(context.facts[:8]):
        late, name, names = 0.15 * rank, fact.name, context.names([fact.name])
        match fact.shape:
            case "and":
                yield Suggestion(
                    0.9 + late, f"obtain ⟨{names.fresh(name)}, {names.fresh(name)}⟩ := {name}"
                )
            case "exists":
                witness = names.fresh("k", "w") if fact.head == "Dvd.dvd" else names.fresh("w", "v")
                yield Suggestion(1.2 + late, f"obtain ⟨{witness}, {name}⟩ := {name}")
            case "or":
                yield Suggestion(1.0 + late, f"rcases {name} with {name} | {name}")
            case "variable_eq":
                yield Suggestion(0.8 + late, f"subst {name}")
            case "structure" | "inductive":
                yield Suggestion(1.8 + late, f"cases {name}")
            case "recursive":
                yield Suggestion(2.4 + late, f"cases {name}")
                yield Suggestion(induction_cost(context) + late, f"induction {name}")
        if fact.shape in ("eq", "variable_eq", "function_eq", "iff", "forall"):
            yield Suggestion(1.8 + late, f"rw [{name}]")
            yield Suggestion(2.6 + late, f"rw [← {name}]")
            yield Suggestion(2.2 + late, context.call("simp", [name]), detour=1.0)
            yield Suggestion(3.0 + late, context.call("simp", [f"← {name}"]), detour=1.0)
        if fact.shape in ("forall", "hidden_forall", "not"):
            yield Suggestion(1.4 + late, f"apply {name}")
            for order, other in enumerate([*(f for f in context.facts if f is not fact)][:3]):
                yield Suggestion(2.6 + late + 0.2 * order, f"specialize {name} {other.name}")
            for order, other in enumerate(context.variables[::-1][:3]):
                yield Suggestion(3.4 + late + 0.2 * order, f"specialize {name} {other.name}")


def _chains(context: RuleContext) -> Iterator[Suggestion]:
    """A hypothesis as the first or the last link of a transitive chain."""
    goal = context.goal
    if goal.shape in ("eq", "variable_eq", "iff") or context.times_used("trans", "lt_of_l") > 1:
        return
    number = next((f"{kind}." for kind in ("Int", "Nat") if kind in goal.numbers), "")
    prefix = "" if "norm_num" in context.tactics else number
    for rank, fact in enumerate(context.facts[:4]):
        if laws := _TRANSITIVITY.get((goal.head, fact.head)):
            first, last = (prefix + law for law in laws)
        elif fact.head == goal.head and fact.shape in ("other", "exists", "recursive"):
            first = last = ".trans"
        else:
            continue
        cost = 2.2 + 0.2 * rank + context.is_arithmetic
        yield Suggestion(cost, f"refine {first} {fact.name} ?_", origin="chain")
        yield Suggestion(cost, f"refine {last} ?_ {fact.name}", origin="chain")


def _splits(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    if goal.splittable:
        yield Suggestion(0.8, "split")
    for rank, fact in enumerate(f for f in context.facts if f.splittable):
        yield Suggestion(1.4 + 0.3 * rank, f"split at {fact.name}")
    hypothesis = context.names().fresh("h")
    for rank, condition in enumerate(goal.conditions):
        if not context.times_used(f": {condition}"):
            yield Suggestion(1.8 + 0.3 * rank, f"by_cases {hypothesis} : {condition}")
    for rank, term in enumerate(goal.scrutinees):
        if not context.times_used(f": {term}"):
            yield Suggestion(2.0 + 0.3 * rank, f"cases {hypothesis} : {term}")
    for variable in (v for v in context.variables if v.head not in _NEVER_OPENED):
        late = lateness(context, variable) + 0.7 * context.times_used(f"cases {variable.name} ")
        constructors = variable.constructors
        if len(constructors) == 1 and constructors[0].fields:
            names = context.names([variable.name])
            fields = ", ".join(field_names(variable, constructors[0], names))
            yield Suggestion(2.0 + late, f"obtain ⟨{fields}⟩ := {variable.name}")
        elif constructors:
            cost = (
                3.2 if variable.head in ("Nat", "Int") else 2.3 if is_recursive(variable) else 1.2
            )
            yield Suggestion(
                cost + late, f"cases {variable.name}{arms_of(context, variable, induct=False)}"
            )
        if (
            variable.head in ("Nat", "Int")
            and "interval_cases" in context.tactics
            and context.facts
        ):
            yield Suggestion(2.5 + late, f"interval_cases {variable.name}")
    numbers = [v for v in context.variables if v.head in ("Nat", "Int") and v.in_target][-3:]
    if not context.times_used("by_cases"):
        for index, number in enumerate(numbers):
            yield Suggestion(4.0, f"by_cases {hypothesis} : {number.name} = 0")
            for other in numbers[index + 1 :]:
                if other.head == number.head:
                    yield Suggestion(4.0, f"by_cases {hypothesis} : {number.name} ≤ {other.name}")


def _unfoldings(context: RuleContext) -> Iterator[Suggestion]:
    for rank, definition in enumerate(d for d in context.goal.definitions if d.distance < 2):
        name = definition.name
        cost = (
            (1.6 if definition.own else 3.6)
            + 0.15 * rank
            + 1.5 * context.times_used(f"unfold {name}")
        )
        cost += 0.8 * definition.recursive
        if definition.distance == 0:
            yield Suggestion(cost, f"unfold {name}")
            if definition.recursive:
                yield Suggestion(cost + 1.5 * context.times_used(f"rw [{name}]"), f"rw [{name}]")
        if context.facts and definition.own:
            yield Suggestion(cost + 0.4, f"unfold {name} at *")
