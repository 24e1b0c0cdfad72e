"""Induction, and the alternatives that it shares with case splits."""

import re
from collections.abc import Iterator

from tacwright.core.goal import Constructor, Hypothesis
from tacwright.models.builtin.scene import Idea, Names, Scene

ELEMENT_NAMES = ("x", "y", "z", "a", "b")


def inductions(scene: Scene) -> Iterator[Idea]:
    base = induction_cost(scene)
    yield from _other_orders(scene, base)
    yield from _on_terms(scene, base)
    for variable in filter(is_recursive, scene.variables):
        cost = base + lateness(scene, variable)
        if variable.head == "Nat":
            counts_terms = f"Finset.range {variable.name}," in scene.printed.target
            cost += -1.0 if counts_terms else 0.8
        arms = arms_of(scene, variable, induct=True)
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
        functions = [v.name for v in scene.variables if v.head == "[anonymous]" and v.in_target]
        if functions and "fun " in scene.printed.target:
            every = " ".join(others + functions)
            yield Idea(cost + 1.2, f"induction {variable.name} generalizing {every}{arms}")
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


def _other_orders(scene: Scene, base: float) -> Iterator[Idea]:
    """Numbers by all smaller ones, and lists from their far end."""
    for variable in (v for v in scene.variables if v.in_target):
        name, names = variable.name, scene.names()
        if variable.head == "Nat" and any(d.own and d.recursive for d in scene.goal.definitions):
            arm = f"| ind {name} {names.fresh('ih')} => ?_"
            yield Idea(base + 2.0, f"induction {name} using Nat.strongRecOn with\n{arm}")
        if variable.head == "List":
            turn = f"obtain ⟨{name}, rfl⟩ : ∃ r, {name} = List.reverse r :="
            turn += f" ⟨_, (List.reverse_reverse {name}).symm⟩"
            step = f"induction {name}{arms_of(scene, variable, induct=True)}"
            yield Idea(base + 2.2, f"{turn}\n{step}")


def _on_terms(scene: Scene, base: float) -> Iterator[Idea]:
    """A variable that occurs only as `s.toList`, say, stands for any list at all."""
    target = scene.printed.target
    for variable in scene.variables:
        uses = re.findall(rf"(?<![\w'.]){re.escape(variable.name)}(?![\w'])(\.[a-z]\w*)?", target)
        if len(set(uses)) == 1 and uses[0]:
            names = scene.names()
            rest, first, hypothesis = names.fresh("xs"), names.fresh("x"), names.fresh("ih")
            yield Idea(
                base + 0.6,
                f"generalize {variable.name}{uses[0]} = {rest}{' at *' * bool(scene.facts)}\n"
                f"induction {rest} with\n| nil => ?_\n| cons {first} {rest} {hypothesis} => ?_",
            )


def induction_cost(scene: Scene) -> float:
    return 1.5 + 3.0 * scene.times_used("induction")


def lateness(scene: Scene, variable: Hypothesis) -> float:
    if variable.in_target:
        return 0.0
    return 0.7 if any(variable.name in fact.mentions for fact in scene.facts) else 3.0


def is_recursive(variable: Hypothesis) -> bool:
    return any(field.recursive for c in variable.constructors for field in c.fields)


def arms_of(scene: Scene, variable: Hypothesis, *, induct: bool) -> str:
    """`with` and an alternative for each constructor, naming all that it brings in."""
    if not any(constructor.fields for constructor in variable.constructors):
        return ""
    lines = [" with"]
    for constructor in variable.constructors:
        names = scene.names([variable.name])
        bound = field_names(variable, constructor, names)
        if induct:
            bound += [names.fresh("ih") for field in constructor.fields if field.recursive]
        lines.append(" ".join(["|", constructor.name, *bound, "=> ?_"]))
    return "\n".join(lines)


def field_names(variable: Hypothesis, constructor: Constructor, names: Names) -> list[str]:
    only_child = sum(field.recursive for field in constructor.fields) == 1
    return [
        names.fresh(variable.name)
        if field.recursive and only_child
        else names.fresh(*ELEMENT_NAMES)
        if field.name in ("", "head", "val", "fst", "snd")
        else names.fresh(field.name)
        for field in constructor.fields
    ]
