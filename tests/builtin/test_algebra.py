"""The calculations behind the built-in policy's moves on numbers."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tacwright.builtin.algebra.certificates import Sign, refute
from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.formulas import parse
from tacwright.builtin.algebra.ideals import Ideal, rational_roots
from tacwright.builtin.algebra.polynomials import TooLarge
from tacwright.builtin.algebra.squares import tight_points
from tacwright.builtin.algebra.values import value_of


def polynomial(text):
    return Expander("ℝ").expand(parse(text), "ℝ")


def outline(term):
    return f"({term.head} {' '.join(map(outline, term.parts))})" if term.parts else term.head


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - -c ^ 2 ^ n", "(- (- a b) (- (^ c (^ 2 n))))"),
        ("|f x - |y|| ≤ ⌊√↑n⌋₊", "(≤ (abs (- (f x) (abs y))) (floor₊ (√ (↑ n))))"),
        ("(n + 1).gcd m = Nat.lcm n ! m", "(= (gcd (+ n 1) m) (lcm (factorial n) m))"),
        ("n.divisors.card ≡ x₁⁻¹ [MOD 7]", "(≡ (card (divisors n)) (⁻¹ x₁) 7)"),
        ("∀ n ≥ 2, ¬p n ∨ q", "(∀ n _ (→ (≥ n 2) (∨ (¬ (p n)) q)))"),
        ("∑ k ∈ Finset.range n, 2 * k + 1", "(+ (∑ k (range n) (* 2 k)) 1)"),
        ("p.1 x = 2.5", "(= (_ (_ p) x) (/ 25 10))"),
        ("IsLeast {n | 3 ∣ n} 0", "(IsLeast (setOf n _ (∣ 3 n)) 0)"),
    ],
)
def test_formulas_group_as_in_lean(text, expected):
    assert outline(parse(text)) == expected


@given(st.lists(st.sampled_from([*"x2()|{}-^/∀∑,∈√↑!=∧.", "⁻¹", "[MOD", "≡", " ", "f ", ".gcd"])))
def test_any_text_is_read_or_declined(pieces):
    term = parse("".join(pieces))
    if term is not None:
        assert term.text in "".join(pieces)
        value_of(term, {"x": "ℕ", "f": "ℕ"}, {"x": 3})


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("x - 9 + x / 2", "ℕ", 3),
        ("x - 9 + -x / 2", "ℤ", -6),
        ("x - 9 + x / 2", "ℝ", Fraction(3, 2)),
        ("x / 0 + x % 0", "ℤ", 7),
        ("Nat.Prime x ∧ (x ∣ 20 → x = 1)", "ℕ", True),
        ("⌊√(x + 1)⌋", "ℝ", 2),
        ("x ^ x ^ x ^ x", "ℕ", None),
        ("(1 / x) ^ 999999999", "ℝ", None),
        ("g x", "ℕ", None),
    ],
)
def test_values_follow_the_type(text, kind, expected):
    assert value_of(parse(text), {"x": kind}, {"x": 7}) == expected


def test_terms_are_multiplied_out():
    assert str(polynomial("(x - y / 2) ^ 2 - 3")) == "x ^ 2 - x * y + 1 / 4 * y ^ 2 - 3"
    assert str(Expander("ℤ").expand(parse("3 ^ (2 * n + 1) + (n - 1)"), "ℕ")) == (
        "3 * ((3 : ℤ) ^ n) ^ 2 + (↑(n - 1) : ℤ)"
    )
    with pytest.raises(TooLarge):
        polynomial("(x + y) ^ 1000")


def test_a_system_is_reduced_to_one_unknown():
    ideal = Ideal(map(polynomial, ["x ^ 2 + y ^ 2 - 25", "2 * x - y - 2"]))
    assert rational_roots(ideal.least_equation(polynomial("x"))) == ([Fraction(-7, 5), 3], [1])
    assert Ideal([polynomial("x * y - 1")]).least_equation(polynomial("x")) is None


def test_roots_keep_their_repeats_and_the_rest():
    roots, rest = rational_roots([Fraction(c) for c in (0, 1, -2, 2, -2, 1)])
    assert (roots, rest) == ([0, 1, 1], [1, 0, 1])


def test_a_certificate_names_the_products_that_it_needs():
    signs = [Sign(polynomial(p), True) for p in ("a * b * (a + b) - a ^ 3 - b ^ 3", "a", "b")]
    products = refute(signs, [], [], []).products
    assert {(chosen, str(square.primitive())) for chosen, square in products if square} == {
        ((1,), "a - b"),
        ((2,), "a - b"),
    }
    assert refute(signs[:2], [], [], []) is None


def test_the_case_of_equality_is_found():
    slack, equation = polynomial("x * y - 18"), polynomial("x + 2 * y - 12")
    assert tight_points(slack, [equation], [polynomial("x")]) == [{"x": 6, "y": 3}]
