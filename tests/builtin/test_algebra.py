"""The calculations behind the built-in policy's moves on numbers."""

from fractions import Fraction

import pytest
from support.holes import last_hole

from tacwright.builtin.algebra.arithmetic import moduli, numerals
from tacwright.builtin.algebra.certificates import Sign, refute
from tacwright.builtin.algebra.expansion import Expander
from tacwright.builtin.algebra.ideals import Ideal, rational_roots
from tacwright.builtin.algebra.squares import completed_squares, tight_points
from tacwright.builtin.algebra.values import value_of


@pytest.fixture
def trees(pool, context):
    """Has Lean elaborate terms whose variables have one type."""

    async def read(*texts, kind="Rat"):
        sides = " ".join(f"(_ : ({text}) = ({text}))" for text in texts)
        source = (
            f"example (a b x y : {kind}) (n : Nat) (f : {kind} → {kind}) {sides} : True := sorry"
        )
        async with last_hole(pool, context, source) as session:
            stated = (await session.describe(session.root)).terms.hypotheses.values()
        return [term.args[0] for term in stated if term.head == "="]

    return read


@pytest.fixture
def polynomials(trees):
    async def read(*texts):
        return [*map(Expander("Rat").polynomial, await trees(*texts))]

    return read


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("x - 9 + x / 2", "Nat", 3),
        ("x - 9 + -x / 2", "Int", -6),
        ("x - 9 + x / 2 + 0.25", "Rat", Fraction(7, 4)),
        ("x / 0 + x % 0", "Int", 7),
        ("((x - 9 : Nat) : Int) - 9 + (1 - 2 : Nat)", "Nat", -9),
        ("x.gcd 21 = 7 ∧ (x ∣ 20 → x = 1)", "Nat", True),
        ("if x < 5 then x else 2 * x", "Nat", 14),
        ("x ^ x ^ x ^ x", "Nat", None),
        ("(1 / x) ^ 999999999", "Rat", None),
        ("f x", "Nat", None),
        ("x + 3", "Fin 8", None),
    ],
)
async def test_values_follow_the_type(trees, text, kind, expected):
    (term,) = await trees(text, kind=kind)
    assert value_of(term, {"x": 7}) == expected


async def test_terms_are_multiplied_out(trees, polynomials):
    square, huge = await polynomials("(x - y / 2) ^ 2 - 3", "(x + y) ^ 1000")
    assert str(square) == "x ^ 2 - x * y + 1 / 4 * y ^ 2 - 3"
    assert huge is None
    (natural,) = await trees("3 ^ (2 * n + 1) + (n - 1)")
    assert str(Expander("Int").polynomial(natural)) == "3 * ((3 : ℤ) ^ n) ^ 2 + (↑(n - 1) : ℤ)"


async def test_a_conditional_is_one_unknown(polynomials):
    (found,) = await polynomials("2 * (if x < 0 then x * x else y - 1) + x")
    assert found.degree == 1
    assert found.variables == {"(if x < 0 then x * x else y - 1)", "x"}


async def test_numerals_and_moduli_are_found(trees):
    (term,) = await trees(
        "(x + 2) / (y - 1) = 3 % 7 ∧ 12 ∣ x * 10000000000 ∧ x % y = 0", kind="Nat"
    )
    assert moduli(term.subterms()) == [7, 12]
    assert numerals(term.subterms()) == [2, 1, 3, 7, 12, 0]


@pytest.mark.parametrize(
    ("text", "squares"),
    [
        ("12 * x - (4 * x ^ 2 + 9)", ["2 * x - 3"]),
        ("x ^ 2 + 2 * y ^ 2 + 1 - (2 * x * y + 2 * y)", ["x - y", "y - 1"]),
        ("x / 2 - x * x", ["4 * x - 1"]),
        ("x ^ 3 - x", []),
        ("x / 0 - x ^ 2", ["x"]),
    ],
)
async def test_squares_are_completed(polynomials, text, squares):
    assert [*map(str, completed_squares(*await polynomials(text)))] == squares


async def test_a_system_is_reduced_to_one_unknown(polynomials):
    x, hyperbola, *system = await polynomials(
        "x", "x * y - 1", "x ^ 2 + y ^ 2 - 25", "2 * x - y - 2"
    )
    assert rational_roots(Ideal(system).least_equation(x)) == ([Fraction(-7, 5), 3], [1])
    assert Ideal([hyperbola]).least_equation(x) is None


def test_roots_keep_their_repeats_and_the_rest():
    roots, rest = rational_roots([Fraction(c) for c in (0, 1, -2, 2, -2, 1)])
    assert (roots, rest) == ([0, 1, 1], [1, 0, 1])


async def test_a_certificate_names_the_products_that_it_needs(polynomials):
    signs = [Sign(p, True) for p in await polynomials("a * b * (a + b) - a ^ 3 - b ^ 3", "a", "b")]
    products = refute(signs, [], [], []).products
    assert {(chosen, str(square.primitive())) for chosen, square in products if square} == {
        ((1,), "a - b"),
        ((2,), "a - b"),
    }
    assert refute(signs[:2], [], [], []) is None


async def test_the_case_of_equality_is_found(polynomials):
    slack, equation, x = await polynomials("x * y - 18", "x + 2 * y - 12", "x")
    assert tight_points(slack, [equation], [x]) == [{"x": 6, "y": 3}]
