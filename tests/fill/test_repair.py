"""`prove --repair`, on real Lean."""

import pytest
from support.commands import json_lines, tacwright
from support.projects import lake_build, write_files
from support.stock import stock_complaints

from tacwright import prove_async

TREE = """inductive Tree where
  | leaf
  | node (l r : Tree)
  | wrap (t : Tree)
def Tree.size : Tree → Nat
  | .leaf => 1
  | .node l r => l.size + r.size
  | .wrap t => t.size
theorem new_name (a : Nat) : a ≤ a * a := Nat.le_mul_self a
@[deprecated new_name (since := "2026-01-01")] theorem old_name (a : Nat) : a ≤ a := Nat.le_refl a
"""
CASES = {
    "a missing case": (
        "(t : Tree) : 0 < t.size := by\n  induction t with\n  | leaf => decide -- easy\n"
        "  | node l r hl hr =>\n    simp only [Tree.size]\n    omega",
        "",
    ),
    "a missing equation": (
        ": ∀ t : Tree, t.size = t.size + 0\n  | .leaf => rfl\n  | .node _ _ => rfl",
        "",
    ),
    "a renamed constructor": (
        "(t : Tree) : t.size + 0 = t.size := by\n  cases t with\n  | leaf => rfl\n"
        "  | node l r => exact Nat.add_zero _\n  | box t => exact Nat.add_zero _",
        "box",
    ),
    "a renamed lemma": (
        "(xs ys : List Nat) : (xs ++ ys).length = ys.length + xs.length := by\n"
        "  rw [List.append_length]\n  exact Nat.add_comm _ _",
        "[List.append_length]",
    ),
    "a deprecated lemma": ("(a : Nat) : a ≤ a * a := by\n  exact old_name a", "old_name"),
    "an argument that is now implicit": (
        "(a b : Nat) (h : a ≤ b) : a < b + 1 := by\n  exact Nat.lt_succ_of_le a h",
        "a ",
    ),
    "a step with no goal": ("(a : Nat) : a + 0 = a := by\n  simp\n  rfl", "\n  rfl"),
    "a goal that is left": (
        "(a b : Nat) (h : a < b) : a ≤ b ∧ b ≠ 0 := by\n  constructor\n  · exact Nat.le_of_lt h",
        "",
    ),
    "one of two branches": (
        "(a b : Nat) (h : a < b) : a ≤ b ∧ b ≠ 0 := by\n  constructor\n  · contradiction\n"
        "  · exact Nat.ne_of_gt (Nat.zero_lt_of_lt h)",
        "contradiction",
    ),
    "a part of a term": ("(p q : Prop) (hp : p) (hq : q) : p ∧ q := ⟨hp, hp⟩", "hp⟩"),
    "a tactic that is gone": (
        "(a b : Nat) : a + b = b + a := by\n  have h : a = a := rfl\n  linarith [h]",
        "linarith [h]",
    ),
    "a proof that breaks off": ("(a : Nat) : a = a := by\n  exact", "exact"),
    "a step in the middle": (
        "(p q : Prop) (h : p → q) (hq : ¬q) : ¬p := by\n  right\n  exact hq (h (by assumption))",
        "right",
    ),
}


@pytest.fixture
def repair(context, tmp_path):
    async def run(text, *places, **options):
        (tmp_path / "A.lean").write_bytes(text.encode())
        options = {"repair": True, "timeout": 600, "jobs": 1, **options}
        (result,) = await prove_async(*(f"{tmp_path}/A.lean{p}" for p in places or [""]), **options)
        return result

    return run


async def test_each_kind_of_breakage_gets_the_smallest_change(context, repair):
    texts = [f"theorem t{n} {text}\n\n" for n, (text, _) in enumerate(CASES.values())]
    result = await repair(TREE + "".join(texts))
    assert dict(zip(CASES, (hole.replaces for hole in result.holes), strict=True)) == {
        name: replaced for name, (_, replaced) in CASES.items()
    }
    assert {(hole.outcome, hole.complete) for hole in result.holes} == {("proved", True)}
    assert all(hole.broken for hole in result.holes) and result.lean_errors == ()
    assert stock_complaints(context, result.edited) == []
    assert "[List.length_append]" in result.edited and "exact new_name a" in result.edited


async def test_it_widens_past_a_wrong_turn_and_keeps_the_comments(context, repair):
    statement = "/-- Either. -/\ntheorem t (a : Nat) (h : 3 < a) :\n    a = 0 ∨ 2 < a := by\n"
    kept = "  have _kept : a = a := rfl\n"
    result = await repair(f"{statement}{kept}  left -- the first\n  /- then -/\n  decide\n")
    assert result.edited.startswith(f"{statement}{kept}  -- the first\n  /- then -/\n")
    assert "left" not in result.edited and stock_complaints(context, result.edited) == []


async def test_what_cannot_be_mended_stays_and_nothing_that_rests_on_it_is_proved(repair):
    unmended = (
        "theorem wrong (n : Nat) : n + 1 = n := by\n  omega\n"
        'theorem unstated : Foo.bar = 1 := rfl\ndef data : Nat := by exact "x"\n'
        "theorem about : data = 1 := gone\n"
        "axiom magic : False\ntheorem cheats : 0 = 1 := by\n  exact magic.elim\n  rfl\n"
    )
    result = await repair(unmended + "theorem uses : 0 + 1 = 0 := by\n  exact wrong 0 0\n")
    assert [hole.outcome for hole in result.holes] == [
        *("disproved", *["broken_statement"] * 3, "rejected", "conditional")
    ]
    assert result.holes[0].counterexample == {"n": "0"} and "magic" in result.holes[4].detail
    assert (result.holes[5].assumes, result.holes[5].complete) == (("wrong",), False)
    assert result.edited.startswith(unmended)


async def test_proofs_inside_definitions_are_mended_and_no_value_changes(context, repair):
    text = (
        "def third (xs : Array Nat) (h : 3 < xs.size) : Nat := xs[2]'(by rfl)\n"
        "def halve (n : Nat) : Nat := if h : n < 2 then 0 else halve (n / 2) + 1\n"
        "termination_by n\ndecreasing_by exact h\n"
        "structure S where\n  f : Nat → Nat\n  l : ∀ a, f a = a\n  r : ∀ a, f a ≤ a\n"
        "def s : S where\n  f := id\n  l a := Nat.rec rfl (fun _ _ => by done) a\n"
        "  r a := Nat.le_refl a\n"
    )
    result = await repair(text)
    assert [(hole.outcome, hole.replaces) for hole in result.holes] == [
        ("proved", "rfl)"),
        ("proved", "exact h"),
        ("proved", "done)"),
    ]
    assert stock_complaints(context, result.edited) == []


async def test_a_renamed_field_is_followed_if_it_is_a_proof(context, repair):
    text = (
        "structure S where\n  f : Nat → Nat\n  f_id : ∀ a, f a = a\n  f_le : ∀ a, f a ≤ a\n"
        "def s : S where\n  f := id\n  le a := Nat.le_refl a\n  f_id' a := rfl\n"
    )
    data = "def t : S where\n  g := id\n  f_id _ := rfl\n  f_le _ := Nat.le_refl _\n"
    result = await repair(text + data)
    assert [hole.outcome for hole in result.holes] == ["proved", "broken_statement"]
    assert result.edited == text.replace("f_id'", "f_id").replace("  le a", "  f_le a") + data


async def test_a_definition_of_the_wrong_type_gives_way_to_its_namesake(repair):
    text = (
        "def Step.early (n : Nat) : Int := n\ndef Step.earlyNat (n : Nat) : Nat := n * 1234\n"
        "theorem t : ∃ n : Nat, n = 2468 := by\n  refine ⟨?_, ?_⟩\n  exact Step.early 2\n  rfl\n"
    )
    text += (
        "def Box (α : Type) := α\ndef Box.holding (n : Nat) : Box Int := (n : Int)\n"
        "def Box.holdingNat (n : Nat) : Box Nat := n * 1234\n"
        "theorem u : ∃ b : Box Nat, b = (2468 : Nat) := by\n"
        "  refine ⟨?_, ?_⟩\n  exact .holding 2\n  rfl\n"
    )
    mended = text.replace("early 2", "earlyNat 2").replace(".holding 2", ".holdingNat 2")
    assert (await repair(text)).edited == mended


async def test_places_are_those_of_the_file_as_it_was_read_and_its_bytes_stay(context, repair):
    lines = [
        "\ufeff-- α",
        "theorem one (a : Nat) : a + 0 = a := by",
        *("  simp", "  rfl", "  rfl"),
        "theorem two (a : Nat) : a ≤ a + 1 := by",
        *("  have : a = a := by contradiction", "  sorry"),
        "theorem three : 1 < 2 := by\tdone".replace("\t", " "),
    ]
    result = await repair("\r\n".join(lines), ":4", ":6", write=True)
    assert [(h.line, h.declaration, h.outcome, bool(h.broken)) for h in result.holes] == [
        (4, "one", "proved", True),
        (7, "two", "proved", True),
        (8, "two", "proved", False),
    ]
    written = result.path.read_bytes().decode()
    assert written.startswith("\r\n".join([*lines[:3], lines[5]])) and written.endswith(lines[-1])
    assert written.count("\n") == written.count("\r\n")
    assert [error.line for error in result.lean_errors] == [9]


async def test_without_the_flag_a_broken_proof_is_left_alone(repair):
    result = await repair("theorem t : 1 = 1 := by\n  done\n", ":2", repair=False)
    assert (result.holes, result.edited) == ((), result.original)
    assert result.error.endswith("For a proof with an error, add --repair")


def test_a_project_that_does_not_build_is_mended_in_one_run(context, tmp_path):
    files = {
        "lakefile.toml": 'name = "a"\n[[lean_lib]]\nname = "A"\nglobs = ["A.+"]\n',
        "A/Use.lean": "import A.Base\ntheorem more : two ≤ 3 := by\n  rw [two_eq]\n  done\n",
        "A/Base.lean": "def two := 2\ntheorem two_eq : two = 2 := by\n  omega\n"
        "theorem never : two = 3 := by\n  omega\n",
    }
    arguments = "prove", "A", "--repair", "--write", "--json", "--jobs", 1, "--timeout", 600
    done = tacwright(*arguments, cwd=write_files(tmp_path, files))
    assert [(row["declaration"], row["outcome"]) for row in json_lines(done.stdout)] == [
        ("two_eq", "proved"),
        ("never", "disproved"),
        ("more", "proved"),
    ]
    base = tmp_path / "A/Base.lean"
    base.write_text(base.read_text().partition("theorem never")[0])
    lake_build(context, tmp_path, "A")


async def test_other_declarations_and_the_meaning_of_definitions_are_never_touched(repair):
    kept = [
        "\n\n  theorem b (n : Nat) : 0 + n = n := by\n    omega\n\n  def important : Nat := 42\n",
        "def price (n : Nat) : Nat := n + 1) * 2\n",
        "theorem s : 1 = 1 := by\n  first\n  | exact (gone\nwhere\n  helper : 2 = 2 := rfl\n",
        "theorem w : 1 = 1 := gone\nwhere\n  helper : 2 = 2 := rfl\n",
        "variable (n : Nat) (h : 0 < n)\ndef q : n + 0 = n := gone h\n",
    ]
    result = await repair("theorem a (n : Nat) : n + 0 = n := by\n  exact gone n" + "".join(kept))
    assert result.edited.startswith(
        f"theorem a (n : Nat) : n + 0 = n := by\n  rfl{kept[0]}{kept[1]}"
    )
    assert result.edited.count("where\n  helper : 2 = 2 := rfl\n") == 2
    assert result.edited.endswith(kept[-1]) and "`h` is an argument" in result.holes[-1].detail


@pytest.mark.parametrize("lemmas", [False, True])
async def test_a_repair_has_its_own_verdict_however_the_text_around_it_moves(repair, lemmas):
    text = (
        "theorem open_ : False := sorry\n"
        "def twice : List Nat → List Nat\n  | [] => []\n  | a :: as => twice as ++ [a]\n"
        "theorem a (xs : List Nat) : twice (twice xs) = xs := by sorry\n"
        "theorem b : 1 = 1 := by sorry\n"
        "theorem c : 1 < 2 ∧ 2 < 3 ∧ False := ⟨gone, sorry, open_⟩\n"
    )
    result = await repair(text, lemmas=lemmas)
    (mended,) = (hole for hole in result.holes if hole.broken)
    assert (mended.outcome, mended.assumes, mended.complete) == ("conditional", ("open_",), False)
    assert any(hole.lemmas for hole in result.holes) == lemmas
