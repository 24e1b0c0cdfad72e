"""Tactics that follow from the shape of the target and of the hypotheses."""

from collections.abc import Iterator

from tacwright.models.builtin.induction import (
    ELEMENT_NAMES,
    arms_of,
    field_names,
    induction_cost,
    inductions,
    is_recursive,
    lateness,
)
from tacwright.models.builtin.scene import Idea, Scene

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


def structure(scene: Scene) -> Iterator[Idea]:
    yield from _target(scene)
    yield from _facts(scene)
    yield from _chains(scene)
    yield from _splits(scene)
    yield from inductions(scene)
    yield from _unfoldings(scene)


def _target(scene: Scene) -> Iterator[Idea]:
    goal, names = scene.goal, scene.names()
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
        yield Idea(cost, "intro " + " ".join(introduced))
    match goal.shape:
        case "and" | "structure":
            yield Idea(0.7, "constructor")
        case "iff":
            yield Idea(1.5, "constructor")
        case "or":
            yield Idea(1.6, "left")
            yield Idea(1.6, "right")
        case "inductive" | "recursive":
            yield Idea(2.0, "constructor")
        case "function_eq":
            yield Idea(0.6, f"funext {names.fresh(*ELEMENT_NAMES)}")
        case "eq" | "variable_eq":
            yield Idea(2.8, "ext")
            yield Idea(3.0, "congr 1")
            yield Idea(4.5, "symm")
            yield Idea(3.2, "rw [Bool.eq_iff_iff]")
            for kind in dict.fromkeys(v.head for v in scene.variables if v.in_target):
                if (tactic := _EXTENSIONALITY.get(kind)) and tactic not in scene.path:
                    yield Idea(2.6, tactic, origin="extensionality")
        case "exists":
            for rank, witness in enumerate([*goal.witnesses, "0", "1", "[]", "2"]):
                yield Idea(1.5 + 0.2 * rank, f"refine ⟨{witness}, ?_⟩")
            for rank, witness in enumerate(_derived(scene)):
                yield Idea(2.4 + 0.1 * rank, f"refine ⟨{witness}, ?_⟩")
            yield Idea(1.0, "exact ⟨_, rfl⟩")
            yield Idea(1.0, "exact ⟨_, by assumption⟩")
            yield Idea(2.5, "constructor")
    if goal.shape not in ("false", "forall", "not") and scene.facts:
        yield Idea(4.5, "exfalso")
        yield Idea(4.5, f"apply Classical.byContradiction\nintro {scene.names().fresh('h')}")


def _derived(scene: Scene) -> Iterator[str]:
    """Witnesses that the goal does not mention, but that are one step from its variables."""
    for variable in scene.variables[::-1][:3]:
        name = variable.name
        match variable.head:
            case "Nat" | "Int":
                yield from (f"{name} + 1", f"{name} - 1")
            case "List":
                yield f"{name}.length"
            case "Array":
                yield f"{name}.size"


def _facts(scene: Scene) -> Iterator[Idea]:
    for rank, fact in enumerate(scene.facts[:8]):
        late, name, names = 0.15 * rank, fact.name, scene.names([fact.name])
        match fact.shape:
            case "and":
                yield Idea(
                    0.9 + late, f"obtain ⟨{names.fresh(name)}, {names.fresh(name)}⟩ := {name}"
                )
            case "exists":
                witness = names.fresh("k", "w") if fact.head == "Dvd.dvd" else names.fresh("w", "v")
                yield Idea(1.2 + late, f"obtain ⟨{witness}, {name}⟩ := {name}")
            case "or":
                yield Idea(1.0 + late, f"rcases {name} with {name} | {name}")
            case "variable_eq":
                yield Idea(0.8 + late, f"subst {name}")
            case "structure" | "inductive":
                yield Idea(1.8 + late, f"cases {name}")
            case "recursive":
                yield Idea(2.4 + late, f"cases {name}")
                yield Idea(induction_cost(scene) + late, f"induction {name}")
        if fact.shape in ("eq", "variable_eq", "function_eq", "iff", "forall"):
            yield Idea(1.8 + late, f"rw [{name}]")
            yield Idea(2.6 + late, f"rw [← {name}]")
            yield Idea(2.2 + late, scene.call("simp", [name]), detour=1.0)
            yield Idea(3.0 + late, scene.call("simp", [f"← {name}"]), detour=1.0)
        if fact.shape in ("forall", "hidden_forall", "not"):
            yield Idea(1.4 + late, f"apply {name}")
            for order, other in enumerate([*(f for f in scene.facts if f is not fact)][:3]):
                yield Idea(2.6 + late + 0.2 * order, f"specialize {name} {other.name}")
            for order, other in enumerate(scene.variables[::-1][:3]):
                yield Idea(3.4 + late + 0.2 * order, f"specialize {name} {other.name}")


def _chains(scene: Scene) -> Iterator[Idea]:
    """A hypothesis as the first or the last link of a transitive chain."""
    goal = scene.goal
    if goal.shape in ("eq", "variable_eq", "iff") or scene.times_used("trans", "lt_of_l") > 1:
        return
    number = next((f"{kind}." for kind in ("Int", "Nat") if kind in goal.numbers), "")
    prefix = "" if "norm_num" in scene.tactics else number
    for rank, fact in enumerate(scene.facts[:4]):
        if laws := _TRANSITIVITY.get((goal.head, fact.head)):
            first, last = (prefix + law for law in laws)
        elif fact.head == goal.head and fact.shape in ("other", "exists", "recursive"):
            first = last = ".trans"
        else:
            continue
        cost = 2.2 + 0.2 * rank + scene.is_arithmetic
        yield Idea(cost, f"refine {first} {fact.name} ?_", origin="chain")
        yield Idea(cost, f"refine {last} ?_ {fact.name}", origin="chain")


def _splits(scene: Scene) -> Iterator[Idea]:
    goal = scene.goal
    if goal.splittable:
        yield Idea(0.8, "split")
    for rank, fact in enumerate(f for f in scene.facts if f.splittable):
        yield Idea(1.4 + 0.3 * rank, f"split at {fact.name}")
    hypothesis = scene.names().fresh("h")
    for rank, condition in enumerate(goal.conditions):
        if not scene.times_used(f": {condition}"):
            yield Idea(1.8 + 0.3 * rank, f"by_cases {hypothesis} : {condition}")
    for rank, term in enumerate(goal.scrutinees):
        if not scene.times_used(f": {term}"):
            yield Idea(2.0 + 0.3 * rank, f"cases {hypothesis} : {term}")
    for variable in (v for v in scene.variables if v.head not in _NEVER_OPENED):
        late = lateness(scene, variable) + 0.7 * scene.times_used(f"cases {variable.name} ")
        constructors = variable.constructors
        if len(constructors) == 1 and constructors[0].fields:
            names = scene.names([variable.name])
            fields = ", ".join(field_names(variable, constructors[0], names))
            yield Idea(2.0 + late, f"obtain ⟨{fields}⟩ := {variable.name}")
        elif constructors:
            cost = (
                3.2 if variable.head in ("Nat", "Int") else 2.3 if is_recursive(variable) else 1.2
            )
            yield Idea(
                cost + late, f"cases {variable.name}{arms_of(scene, variable, induct=False)}"
            )
        if variable.head in ("Nat", "Int") and "interval_cases" in scene.tactics and scene.facts:
            yield Idea(2.5 + late, f"interval_cases {variable.name}")
    numbers = [v for v in scene.variables if v.head in ("Nat", "Int") and v.in_target][-3:]
    if not scene.times_used("by_cases"):
        for index, number in enumerate(numbers):
            yield Idea(4.0, f"by_cases {hypothesis} : {number.name} = 0")
            for other in numbers[index + 1 :]:
                if other.head == number.head:
                    yield Idea(4.0, f"by_cases {hypothesis} : {number.name} ≤ {other.name}")


def _unfoldings(scene: Scene) -> Iterator[Idea]:
    for rank, definition in enumerate(d for d in scene.goal.definitions if d.distance < 2):
        name = definition.name
        cost = (
            (1.6 if definition.own else 3.6)
            + 0.15 * rank
            + 1.5 * scene.times_used(f"unfold {name}")
        )
        cost += 0.8 * definition.recursive
        if definition.distance == 0:
            yield Idea(cost, f"unfold {name}")
            if definition.recursive:
                yield Idea(cost + 1.5 * scene.times_used(f"rw [{name}]"), f"rw [{name}]")
        if scene.facts and definition.own:
            yield Idea(cost + 0.4, f"unfold {name} at *")
