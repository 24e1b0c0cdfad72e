"""Rewrites a goal into the forms that the closers know."""

import re
from collections.abc import Iterator

from tacwright.models.builtin.algebra.kinds import INTEGERS, kind_of
from tacwright.models.builtin.numbers.progress import progress
from tacwright.models.builtin.numbers.reading import Reading
from tacwright.models.builtin.scene import SLOW, Idea, Scene


def forms(scene: Scene, reading: Reading) -> Iterator[Idea]:
    unfoldings = list(_functions(scene, reading))
    yield from unfoldings
    yield from _definitions(scene, late=1.5 * len(unfoldings))
    yield from _existences(scene)
    yield from _normal_forms(scene)
    yield from _casts(scene, reading)
    yield from _differences(scene, reading)
    yield from _inverses(scene)


def _rules(scene: Scene) -> list[str]:
    """Hypotheses that say what a function or a set is."""
    return [
        fact.name
        for fact in reversed(scene.facts)
        if fact.shape == "forall" and re.search(" [=↔] ", scene.type_of(fact))
    ]


def _functions(scene: Scene, reading: Reading) -> Iterator[Idea]:
    """A function that is given outright can be replaced everywhere, and then forgotten."""
    given: dict[str, str] = {}
    for fact in reading.facts:
        bound, body = [], fact.term
        while body.head == "∀":
            bound.append(body.parts[0])
            body = body.parts[2]
        if bound and body.head == "=" and fact.proof == fact.name:
            call, value = body.parts
            outright = call.head in reading.types and list(call.parts) == bound
            if outright and not value.mentions(call.head):
                given.setdefault(call.head, fact.name)
    if given:
        rules = list(given.values())
        places = [fact.name for fact in reversed(scene.facts) if fact.name not in rules]
        tactic = f"simp only [{', '.join(rules)}]" + f" at {' '.join(places)} ⊢" * bool(places)
        read = reading.target and len(reading.facts) >= len(scene.facts)
        if read and all(call.parts for call in reading.having(*given)):
            tactic += f" <;> clear {' '.join(rules)}"
        yield progress(0.25, tactic)


def _existences(scene: Scene) -> Iterator[Idea]:
    for fact in scene.facts if scene.goal.nonlinear else ():
        if fact.head == "Exists":
            witness = scene.names([fact.name]).fresh("w", "v")
            yield progress(0.5, f"obtain ⟨{witness}, {fact.name}⟩ := {fact.name}")
            return


def _definitions(scene: Scene, late: float) -> Iterator[Idea]:
    rules = _rules(scene)
    if rules and not scene.times_used(f"[{', '.join(rules)}]"):
        others = [fact.name for fact in reversed(scene.facts) if fact.name not in rules]
        place = f" at {' '.join(others)} ⊢" if others else ""
        yield Idea(0.6 + late, f"simp only [{', '.join(rules)}]{place}", detour=-0.3)
        yield Idea(1.2 + late, f"norm_num [{', '.join(rules)}]{place}", SLOW)
    if sum(fact.shape == "variable_eq" for fact in scene.facts) > 1:
        yield progress(0.55, "subst_vars")


def _normal_forms(scene: Scene) -> Iterator[Idea]:
    text, everywhere = scene.text, " at *" * bool(scene.facts)
    if "‖" in text or "normSq" in text:
        laws = "Complex.norm_def, Complex.normSq_apply"
        yield Idea(1.0, f"norm_num [{laws}]{everywhere}", SLOW)
    if re.search(r"\(\S+ \+ 1\)(!|\.factorial)", text):
        yield progress(0.5, "simp only [Nat.factorial_succ]")
    if "Real.log" in text:
        laws = "Real.logb, Real.log_mul, Real.log_div, Real.log_pow, Real.log_rpow, ne_of_gt"
        yield Idea(1.6, f"simp (disch := positivity) only [{laws}]{everywhere}", SLOW)
    if "⌊" in text or "⌈" in text:
        yield Idea(1.6, "simp only [Int.floor_eq_iff, Int.ceil_eq_iff] at *")
    if scene.goal.nonlinear and not scene.times_used("ring_nf"):
        yield Idea(2.2, f"ring_nf{everywhere}", SLOW)
    if "↑" in text and not scene.times_used("push_cast"):
        pushed = f"push_cast{everywhere}"
        yield progress(0.35, pushed) if re.search(r"↑\(\S+ [+*^] ", text) else Idea(2.4, pushed)


def _casts(scene: Scene, reading: Reading) -> Iterator[Idea]:
    numbers = scene.goal.numbers
    if "NNReal" in numbers and not scene.times_used("NNReal.coe"):
        laws = "← NNReal.coe_inj, ← NNReal.coe_le_coe, ← NNReal.coe_lt_coe"
        yield progress(0.95, f"simp only [{laws}, ne_eq, gt_iff_lt] at *\npush_cast at *", SLOW)
    if "↑" in scene.text and reading.integers and scene.facts:
        if not scene.times_used("ify", "norm_cast"):
            yield Idea(1.6, "norm_cast at *", SLOW)
        whole = len(reading.integers) == len(reading.variables)
        if whole and "/" in scene.text and not scene.times_used("norm_cast"):
            cleared = "\n".join([*reading.opened()[0], "field_simp at *", "norm_cast at *"])
            yield Idea(1.2, cleared, SLOW, detour=-0.9)
        if reading.claim and reading.expander.ambient not in INTEGERS:
            yield from (Idea(1.2, cast) for cast in reading.casting([reading.claim]))
    finite = [v.name for v in scene.variables if v.head == "ZMod"]
    if finite:
        yield Idea(0.8, f"revert {' '.join(finite)}\ndecide +kernel", SLOW)


def _differences(scene: Scene, reading: Reading) -> Iterator[Idea]:
    """Subtraction is cut off at zero among the natural numbers, and not among the integers."""
    if not scene.goal.nonlinear or scene.times_used("zify"):
        return
    cut = [term.parts for term in reading.having("-") if kind_of(term, reading.types) == "ℕ"]
    powers = [t.parts[1] for t in reading.having("^") if t.parts[0].number == 2]
    if cut and not scene.times_used("lt_two_pow"):
        for exponent in [term for term in powers if not reading.is_closed(term)][:2]:
            law = f"Nat.lt_two_pow_self (n := {exponent.text})"
            yield Idea(1.1, f"have {scene.names().fresh('h')} := {law}", detour=-0.6)
    for cost, reason in ((1.5, "omega"), (2.3, "nlinarith")) if 0 < len(cut) < 4 else ():
        laws = [f"show {pair[-1].text} ≤ {pair[0].text} by {reason}" for pair in cut]
        yield Idea(cost, f"zify [{', '.join(laws)}] at *", SLOW)


def _inverses(scene: Scene) -> Iterator[Idea]:
    """What an equivalence and its inverse do to each other."""
    for variable in scene.variables:
        name = variable.name
        if (
            variable.head == "Equiv"
            and f"{name}.invFun" in scene.text
            and not scene.times_used("_inv")
        ):
            names = scene.names()
            lines = [
                f"have {names.fresh('h')} : ∀ x, {name}.{f} ({name}.{g} x) = x := {name}.{side}_inv"
                for f, g, side in (("toFun", "invFun", "right"), ("invFun", "toFun", "left"))
            ]
            yield Idea(0.7, "\n".join(lines))
            laws = (
                "Equiv.invFun_as_coe, Equiv.toFun_as_coe, Equiv.symm_apply_eq, Equiv.eq_symm_apply"
            )
            yield progress(0.6, f"simp only [{laws}, Equiv.apply_symm_apply] at *")
