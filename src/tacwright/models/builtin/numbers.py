"""Moves for goals about numbers: those that bring a goal within reach of the closers."""

import itertools
import math
import re
from collections.abc import Iterator

from tacwright.core.goal import Hypothesis
from tacwright.models.builtin.scene import PATIENT, SLOW, Idea, Scene
from tacwright.models.builtin.terms import absolutes, moduli, numerals, operands

_MOST_CASES = 20
_LONGEST_LISTING = 3_000
_MEMBERSHIP = re.compile(r"∀ \((\S+) : ([ℕℤ])\), \1 ∈ (\S+) ↔ (.*)")
_NUMBER_BINDER = re.compile(r" \(([^:()]+) : (?:[ℕℤℚℝℂ]|Nat|Int)\)")
_QUANTIFIED = re.compile(r"∀ (?:\((?P<names>[^:()]+) : [ℕℤℚℝℂNI]\w*\)|(?P<name>\S+) [<>≤≥])")


def numbers(scene: Scene) -> Iterator[Idea]:
    if not scene.goal.numbers:
        return
    yield from _counterexamples(scene)
    yield from _instances(scene)
    yield from _residues(scene)
    if "norm_num" not in scene.tactics:
        return
    yield from _definitions(scene)
    yield from _bounds(scene)
    yield from _finite_sets(scene)
    yield from _inductions(scene)
    yield from _radicals(scene)
    yield from _absolutes(scene)
    yield from _fractions(scene)
    yield from _equations(scene)
    yield from _normal_forms(scene)


def _integers(scene: Scene) -> list[Hypothesis]:
    return [variable for variable in scene.variables if variable.head in ("Nat", "Int")]


def _rules(scene: Scene) -> list[str]:
    """Hypotheses that say what a function or a set is."""
    return [
        fact.name
        for fact in reversed(scene.facts)
        if fact.shape == "forall" and re.search(" [=↔] ", scene.type_of(fact))
    ]


def _counterexamples(scene: Scene) -> Iterator[Idea]:
    target = scene.printed.target
    if not target.startswith("¬∀"):
        return
    arity, place = 0, len("¬∀")
    while binder := _NUMBER_BINDER.match(target, place):
        arity, place = arity + len(binder[1].split()), binder.end()
    values = list(dict.fromkeys([0, 1, 2, 3, *numerals(target)[:3], 5, 10]))
    rows = sorted(itertools.product(values[: 8 - min(arity, 6)], repeat=min(arity, 4)), key=sum)
    check = "norm_num" if "norm_num" in scene.tactics else "decide"
    for rank, row in enumerate(rows[:40] if arity else []):
        instance = " ".join(map(str, row))
        yield Idea(0.5 + 0.04 * rank, f"exact fun h => absurd (h {instance}) (by {check})")


def _instances(scene: Scene) -> Iterator[Idea]:
    """What a hypothesis about all numbers says of the first few."""
    for rank, fact in enumerate(f for f in scene.facts if f.shape == "forall"):
        printed = scene.type_of(fact)
        bound = _QUANTIFIED.match(printed)
        if bound is None or scene.times_used(f":= {fact.name} "):
            continue
        arity = len((bound["names"] or "x").split())
        premise = " (by norm_num)" if "norm_num" in scene.tactics else " (by decide)"
        premise *= bool(bound["name"]) or " → " in printed
        mentioned = [n for n in numerals(scene.text) if n > 2][:4]
        for late, points in enumerate([[0, 1, 2], [1, 2, 4], list(range(9)), mentioned]):
            rows = [f"{a} {b}" for a in points[:2] for b in points[:2]] if arity == 2 else points
            if rows and arity <= 2:
                names = scene.names()
                lines = [f"have {names.fresh('h')} := {fact.name} {row}{premise}" for row in rows]
                yield Idea(1.9 + 0.4 * late + 0.3 * rank, "\n".join(lines), SLOW)


def _residues(scene: Scene) -> Iterator[Idea]:
    """A claim modulo a small number needs checking only for each remainder."""
    text = scene.text
    if "[MOD" in text or "[ZMOD" in text:
        yield Idea(0.7, "simp only [Nat.ModEq, Int.ModEq] at *")
    if not scene.goal.nonlinear:
        return
    for variable in _integers(scene)[:2]:
        kind, name = variable.head, scene.names().fresh("h")
        laws = [f"{kind}.{law}_{'mod' if kind == 'Nat' else 'emod'}" for law in ("add", "mul")]
        laws += ["Nat.pow_mod", "Nat.dvd_iff_mod_eq_zero"] if kind == "Nat" else []
        laws += ["Int.sub_emod", "Int.pow_succ", "Int.dvd_iff_emod_eq_zero"] * (kind == "Int")
        yield Idea(2.2, scene.call("simp", ["*", *laws]), SLOW, detour=2.0)
        for modulus in [m for m in moduli(scene.printed.target) if 1 < m <= _MOST_CASES][:2]:
            cases = " ∨ ".join(f"{variable.name} % {modulus} = {r}" for r in range(modulus))
            split = f"obtain {' | '.join([name] * modulus)} : {cases} := (by omega)"
            closer = scene.call("simp", [name, *laws])
            yield Idea(2.0, f"{split} <;>\n  {closer}", PATIENT, detour=2.0)


def _definitions(scene: Scene) -> Iterator[Idea]:
    rules = _rules(scene)
    if rules and not scene.times_used(f"[{', '.join(rules)}]"):
        others = [fact.name for fact in reversed(scene.facts) if fact.name not in rules]
        place = f" at {' '.join(others)} ⊢" if others else ""
        yield Idea(0.6, f"simp only [{', '.join(rules)}]{place}")
        yield Idea(1.2, f"norm_num [{', '.join(rules)}]{place}", SLOW)
    if sum(fact.shape == "variable_eq" for fact in scene.facts) > 1:
        yield Idea(0.6, "subst_vars")


def _bounds(scene: Scene) -> Iterator[Idea]:
    """An integer that the hypotheses confine can be tried at each value."""
    if not scene.facts or scene.times_used("interval_cases") > 1:
        return
    closer = "omega" if scene.goal.numbers in (("Nat",), ("Int",), ("Nat", "Int")) else "norm_num"
    for rank, variable in enumerate(_integers(scene)[:3]):
        name, late = variable.name, 0.3 * rank
        if not any(name in fact.mentions for fact in scene.facts):
            continue
        yield Idea(1.6 + late, f"interval_cases {name} <;> {closer}", PATIENT)
        yield Idea(2.0 + late, f"interval_cases {name} <;> simp_all +decide", PATIENT, detour=2.0)
        if len(scene.variables) == 1 and variable.head == "Nat":
            yield Idea(1.4, f"revert {name}\ndecide +kernel", SLOW)
        if not scene.goal.nonlinear:
            continue
        for cost, limit in ((2.4, 20), (3.0, 100)):
            names = scene.names()
            lines = [f"have {names.fresh('h')} : {name} ≤ {limit} := by nlinarith"]
            if variable.head == "Int":
                squares = f"sq_nonneg ({name} + {limit})"
                lines.append(
                    f"have {names.fresh('h')} : -{limit} ≤ {name} := by nlinarith [{squares}]"
                )
            lines.append(f"interval_cases {name} <;> {closer}")
            yield Idea(cost + late, "\n".join(lines), PATIENT)


def _finite_sets(scene: Scene) -> Iterator[Idea]:
    """A set that is given by a condition can be listed, once its members have a bound."""
    limit = max([*numerals(scene.text), 10]) + 1
    for fact in scene.facts:
        given = _MEMBERSHIP.fullmatch(scene.type_of(fact))
        if given is None or limit > _LONGEST_LISTING:
            continue
        member, kind, name, condition = given.groups()
        span = f"Finset.range {limit}" if kind == "ℕ" else f"Finset.Icc (-{limit}) {limit}"
        laws = f"{fact.name}, Finset.mem_filter, Finset.mem_range, Finset.mem_Icc, iff_and_self"
        holds = scene.names().fresh("h")
        divides = f"exact (Nat.le_of_dvd (by norm_num) {holds}).trans_lt (by decide +kernel)"
        for rank, bound in enumerate(["grind", "nlinarith", divides]):
            lines = [
                f"obtain rfl : {name} = ({span}).filter (fun {member} => {condition}) := by",
                f"  ext {member}",
                f"  simp only [{laws}]",
                f"  intro {holds}",
                f"  {bound}",
            ]
            yield Idea(1.0 + 0.1 * rank, "\n".join(lines), SLOW)


def _inductions(scene: Scene) -> Iterator[Idea]:
    """From a least value on."""
    for fact in scene.facts if not scene.times_used("induction") else ():
        least = re.fullmatch(r"\d+ ≤ (\S+)", scene.type_of(fact))
        if least and any(v.name == least[1] and v.head == "Nat" for v in scene.variables):
            bound = f"{least[1]} {fact.name}"
            yield Idea(
                1.8,
                f"induction {least[1]}, {fact.name} using Nat.le_induction with\n"
                f"| base => ?_\n| succ {bound} {scene.names().fresh('ih')} => ?_",
            )


def _radicals(scene: Scene) -> Iterator[Idea]:
    """All that the closers need to know of a square root is its sign and its square."""
    radicands = operands(scene.text, "√")[:3]
    if not radicands or scene.times_used("Real.sq_sqrt"):
        return
    for term in radicands:
        if term.isdigit() and (root := math.isqrt(int(term))) ** 2 == int(term):
            proof = "rw [Real.sqrt_eq_iff_mul_self_eq] <;> norm_num"
            yield Idea(0.5, f"simp only [show √{term} = {root} by {proof}] at *")
    for cost, reason in ((1.3, "positivity"), (2.0, "nlinarith")):
        names, lines = scene.names(), []
        for term in radicands:
            lines += [
                f"have {names.fresh('h')} : √{term} ^ 2 = {term} := Real.sq_sqrt (by {reason})",
                f"have {names.fresh('h')} : 0 ≤ √{term} := Real.sqrt_nonneg _",
            ]
        yield Idea(cost, "\n".join(lines), SLOW)
    if scene.printed.target.startswith("√"):
        yield Idea(1.2, "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]")


def _absolutes(scene: Scene) -> Iterator[Idea]:
    terms = absolutes(scene.text)[:3]
    if not terms or scene.times_used("abs_cases"):
        return
    yield Idea(1.4, "simp only [abs_lt, abs_le, lt_abs, le_abs] at *")
    splits = " <;> ".join(f"cases abs_cases ({term})" for term in terms)
    yield Idea(1.5, f"{splits} <;> {'nlinarith' if scene.goal.nonlinear else 'linarith'}", PATIENT)


def _fractions(scene: Scene) -> Iterator[Idea]:
    if not {"Real", "Rat", "Complex"} & set(scene.goal.numbers) or scene.times_used("field_simp"):
        return
    divisors = [term for term in operands(scene.text, "/ ") if not term.isdigit()][:4]
    if not divisors:
        return
    yield Idea(1.5, "field_simp at *", SLOW)
    names = scene.names()
    lines = [f"have {names.fresh('h')} : {term} ≠ 0 := by grind" for term in divisors]
    yield Idea(2.0, "\n".join([*lines, "field_simp at *"]), PATIENT)
    if scene.goal.shape in ("le", "lt"):
        law = f"div_{scene.goal.shape}_div_iff₀"
        yield Idea(1.8, f"rw [{law} (by positivity) (by positivity)]")


def _equations(scene: Scene) -> Iterator[Idea]:
    goal = scene.goal
    if "Complex.I" in scene.text and not scene.times_used("Complex."):
        yield Idea(1.0, f"have {scene.names().fresh('h')} := Complex.I_sq\ngrind", SLOW)
        yield Idea(1.5, "norm_num [Complex.ext_iff, pow_succ] at *", SLOW)
    if goal.shape not in ("eq", "variable_eq") or not goal.nonlinear or not scene.facts:
        return
    if not scene.times_used("le_antisymm") and "Complex" not in goal.numbers:
        yield Idea(2.4, "apply le_antisymm")
    for fact in [f for f in scene.facts if " ≠ " in scene.type_of(f) and f.shape == "not"][:2]:
        cancel = f"apply mul_left_cancel₀ (sub_ne_zero.mpr {fact.name})"
        if not scene.times_used(cancel):
            yield Idea(2.6, cancel)


def _normal_forms(scene: Scene) -> Iterator[Idea]:
    text, everywhere = scene.text, " at *" * bool(scene.facts)
    if "∑" in text or "∏" in text:
        steps = "Finset.sum_range_succ, Finset.prod_range_succ, Finset.sum_Icc_succ_top"
        if "+ 1)" in text:
            yield Idea(0.2, f"simp only [{steps}, Nat.le_add_left]")
        yield Idea(1.8, f"norm_num [{steps}]{everywhere}", PATIENT, detour=0.5)
    if re.search(r"\(\S+ \+ 1\)!", text):
        yield Idea(0.8, "simp only [Nat.factorial_succ]")
    if "Real.log" in text:
        laws = "Real.logb, Real.log_mul, Real.log_div, Real.log_pow, Real.log_rpow, ne_of_gt"
        yield Idea(1.6, f"simp (disch := positivity) only [{laws}]{everywhere}", SLOW)
    if "⌊" in text or "⌈" in text:
        yield Idea(1.6, "simp only [Int.floor_eq_iff, Int.ceil_eq_iff] at *")
    if scene.goal.nonlinear and not scene.times_used("ring_nf"):
        yield Idea(2.2, f"ring_nf{everywhere}", SLOW)
    if "↑" in text and not scene.times_used("push_cast"):
        yield Idea(2.4, f"push_cast{everywhere}")
