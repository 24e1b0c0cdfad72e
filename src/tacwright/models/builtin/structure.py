"""Tactics that follow from the shape of the target and of the hypotheses."""

from collections.abc import Iterator

from tacwright.core.goal import Constructor, Hypothesis
from tacwright.models.builtin.scene import Idea, Names, Scene

_ELEMENT_NAMES = ("x", "y", "z", "a", "b")


def structure(scene: Scene) -> Iterator[Idea]:
    yield from _target(scene)
    yield from _facts(scene)
    yield from _splits(scene)
    yield from _inductions(scene)
    yield from _unfoldings(scene)


def _target(scene: Scene) -> Iterator[Idea]:
    goal, names = scene.goal, scene.names()
    if goal.binders:
        introduced = [
            names.fresh(name)
            if name
            else names.fresh("h")
            if is_proof
            else names.fresh(*_ELEMENT_NAMES)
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
            yield Idea(0.6, f"funext {names.fresh(*_ELEMENT_NAMES)}")
        case "eq" | "variable_eq":
            yield Idea(2.8, "ext")
            yield Idea(3.0, "congr 1")
            yield Idea(4.5, "symm")
            yield Idea(3.2, "rw [Bool.eq_iff_iff]")
        case "exists":
            for rank, witness in enumerate([*goal.witnesses, "0", "1", "[]", "2"]):
                yield Idea(1.5 + 0.2 * rank, f"refine ⟨{witness}, ?_⟩")
            yield Idea(1.0, "exact ⟨_, rfl⟩")
            yield Idea(1.0, "exact ⟨_, by assumption⟩")
            yield Idea(2.5, "constructor")
    if goal.shape not in ("false", "forall", "not") and scene.facts:
        yield Idea(4.5, "exfalso")
        yield Idea(4.5, f"apply Classical.byContradiction\nintro {scene.names().fresh('h')}")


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
                yield Idea(_induction_cost(scene) + late, f"induction {name}")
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
    for variable in scene.variables:
        late = _lateness(scene, variable) + 0.7 * scene.times_used(f"cases {variable.name} ")
        constructors = variable.constructors
        if len(constructors) == 1 and constructors[0].fields:
            names = scene.names([variable.name])
            fields = ", ".join(_field_names(variable, constructors[0], names))
            yield Idea(2.0 + late, f"obtain ⟨{fields}⟩ := {variable.name}")
        elif constructors:
            cost = (
                3.2 if variable.head in ("Nat", "Int") else 2.3 if _is_recursive(variable) else 1.2
            )
            yield Idea(cost + late, f"cases {variable.name}{_arms(scene, variable, induct=False)}")
        if variable.head in ("Nat", "Int") and "interval_cases" in scene.tactics and scene.facts:
            yield Idea(2.5 + late, f"interval_cases {variable.name}")
    numbers = [v for v in scene.variables if v.head in ("Nat", "Int") and v.in_target][-3:]
    if not scene.times_used("by_cases"):
        for index, number in enumerate(numbers):
            yield Idea(4.0, f"by_cases {hypothesis} : {number.name} = 0")
            for other in numbers[index + 1 :]:
                if other.head == number.head:
                    yield Idea(4.0, f"by_cases {hypothesis} : {number.name} ≤ {other.name}")


def _inductions(scene: Scene) -> Iterator[Idea]:
    base = _induction_cost(scene)
    for variable in filter(_is_recursive, scene.variables):
        cost = base + _lateness(scene, variable)
        if variable.head == "Nat":
            counts_terms = f"Finset.range {variable.name}," in scene.printed.target
            cost += -1.0 if counts_terms else 0.8
        arms = _arms(scene, variable, induct=True)
        yield Idea(cost + 0.1, f"induction {variable.name}{arms}")
        others = [
            other.name
            for other in scene.variables
            if other.name not in (variable.name, *variable.mentions)
            and other.head != "[anonymous]"
            and variable.name not in other.mentions
            and (other.constructors or other.in_target)
        ]
        if others:
            yield Idea(
                cost + 0.3, f"induction {variable.name} generalizing {' '.join(others)}{arms}"
            )
    for definition in scene.goal.definitions:
        if not definition.branches:
            continue
        late = (0.0 if definition.own else 1.2) + 0.3 * definition.distance
        calls = [definition.name] if len(definition.calls) == 1 else definition.calls
        for rank, call in enumerate(calls):
            if definition.recursive:
                yield Idea(base - 0.2 + late + 0.3 * rank, f"fun_induction {call}")
            cost = 3.0 if definition.recursive else 1.6
            yield Idea(
                cost + late + 0.3 * rank + scene.times_used("fun_cases"), f"fun_cases {call}"
            )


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


def _induction_cost(scene: Scene) -> float:
    return 1.5 + 3.0 * scene.times_used("induction")


def _lateness(scene: Scene, variable: Hypothesis) -> float:
    if variable.in_target:
        return 0.0
    return 0.7 if any(variable.name in fact.mentions for fact in scene.facts) else 3.0


def _is_recursive(variable: Hypothesis) -> bool:
    return any(field.recursive for c in variable.constructors for field in c.fields)


def _arms(scene: Scene, variable: Hypothesis, *, induct: bool) -> str:
    """`with` and an alternative for each constructor, naming all that it brings in."""
    if not any(constructor.fields for constructor in variable.constructors):
        return ""
    lines = [" with"]
    for constructor in variable.constructors:
        names = scene.names([variable.name])
        bound = _field_names(variable, constructor, names)
        if induct:
            bound += [names.fresh("ih") for field in constructor.fields if field.recursive]
        lines.append(" ".join(["|", constructor.name, *bound, "=> ?_"]))
    return "\n".join(lines)


def _field_names(variable: Hypothesis, constructor: Constructor, names: Names) -> list[str]:
    only_child = sum(field.recursive for field in constructor.fields) == 1
    return [
        names.fresh(variable.name)
        if field.recursive and only_child
        else names.fresh(*_ELEMENT_NAMES)
        if field.name in ("", "head", "val", "fst", "snd")
        else names.fresh(field.name)
        for field in constructor.fields
    ]
