"""What never reaches Isabelle."""

import pytest
from support.isabelle import COMMANDS

from tacwright.isabelle import guard
from tacwright.isabelle.syntax import name_of, renamed

KNOWN = frozenset(COMMANDS.split())


def checked(proof):
    text = guard.plain_proof(proof)
    guard.require_proof(text, KNOWN)
    return text


@pytest.mark.parametrize(
    ("proof", "why"),
    [
        ("sorry", "`sorry`"),
        ("\\<proof>", "`\\<proof>`"),
        ('oops\nlemma t: "True" by simp', "`oops`"),
        ('by simp\naxiomatization where bad: "False"', "`axiomatization`"),
        ("by simp end", "`end`"),
        ("by simp invented_by_an_import", "`invented_by_an_import`"),
        ("proof - ML_prf ‹1› show ?thesis .. qed", "`ML_prf`"),
        ("by (tactic ‹Skip_Proof.cheat_tac @{context} 1›)", "'@{'"),
        ("by (tactic ‹all_tac›)", "`tactic`"),
        ('by ("raw_tactic" ‹all_tac›)', "`raw_tactic`"),
        ("by (solves ‹Pure.tactic ‹all_tac››)", "`tactic`"),
        ("using [[quick_and_dirty]] by simp", "`quick_and_dirty`"),
        ("using [[simproc_setup x]] by simp", "`simproc_setup`"),
        ("by simp (*", "not closed"),
        ("by simp (* (* *)", "not closed"),
        ('by simp "', "not closed"),
        ("by simp \\<open>", "not closed"),
        ("by simp {* x *}", "'{*'"),
        ('by (fact "(*") sorry (* *)', "`sorry`"),
        ('by (fact ‹"›) sorry (* " *)', "`sorry`"),
        ('(* " *) sorry (* " *)', "`sorry`"),
        ("by (fact `(*`) sorry (* *)", "`sorry`"),
        ('using "x \\<comment> ‹y›" by simp', "comment"),
        ('using "x ― ‹y›" by simp', "'―'"),
        ('using "\\092<comment>" by simp', "'\\\\'"),
        ("by \\<^marker>‹tag x› simp", "marker"),
        ("by simp\x05", "\\x05"),
        ("using ?x.sorry", "`sorry`"),
        ("using ?\\<alpha>b.sorry", "`sorry`"),
        ("by -?sorry", "`sorry`"),
        ("defer 1sorry", "`sorry`"),
        ('if "False" using that by simp', "must start"),
        ('by\\<alpha> if "False" using that by simp', "must start"),
        ('... if "False" by simp', "must start"),
        ("(* nothing *)", "must start"),
        ("by (metis foo)", "`metis`"),
        ("by (smt (verit) foo)", "`smt`"),
        ("by (simp; sos)", "`sos`"),
        ("by Meson.meson", "`meson`"),
    ],
)
def test_refused(proof, why):
    with pytest.raises(guard.Refused) as refusal:
        checked(proof)
    assert why in str(refusal.value)


@pytest.mark.parametrize(
    "proof",
    [
        "by(simp add: sorry_free ring.end metis_like)",
        'proof-\n  have "end = lemma" for x\\<^sub>1 by simp\n  then show ?term ..\nqed',
        "using \\<open>a \\<open>sorry\\<close> b\\<close> .",
        "..",
    ],
)
def test_allowed_as_it_is(proof):
    assert checked(proof) == proof


def test_comments_are_blanked_and_symbols_spelt_out():
    text = checked("(* sorry é\n(* metis *) *) using ‹∀α⇩1. P› ― ‹@{ML x}› by simp")
    assert text.count("\n") == 1
    assert " ".join(text.split()) == (
        "using \\<open>\\<forall>\\<alpha>\\<^sub>1. P\\<close> by simp"
    )


def test_sledgehammer_stands_for_the_papers_methods_in_order():
    names = "auto simp blast fastforce force eval presburger arith linarith"
    methods = [f"(({name}); fail)" for name in [*names.split(), "auto simp: field_simps"]]
    hammer = f"by ({' | '.join(methods)})+"
    written = 'using "sledgehammer" sledgehammer by sledgehammer'
    expected = f'using "sledgehammer" {hammer} {hammer}'
    assert guard.plain_proof(written, allow_native=True) == expected
    assert guard.plain_proof(written) == expected.replace("((eval); fail) | ", "")


@pytest.mark.parametrize(
    ("statement", "name", "new"),
    [
        ('lemma "P"', "", 'lemma n: "P"'),
        ('theorem a\\<^sub>1 [simp,\n OF x]: "P"', "a\\<^sub>1", 'theorem n:\n "P"'),
        ('lemma [simp]:"P"', "", 'lemma n:"P"'),
        ('lemma (in ring) r : "P"', "r", 'lemma (in ring) n: "P"'),
        ('lemma assumes [simp]: "P" shows "Q"', "", 'lemma n: assumes [simp]: "P" shows "Q"'),
        ("lemma fixes x :: nat shows Q", "", "lemma n: fixes x :: nat shows Q"),
    ],
)
def test_naming_leaves_the_claim_alone(statement, name, new):
    assert (name_of(statement), renamed(statement, "n")) == (name, new)
    guard.require_statement(statement, KNOWN)


@pytest.mark.parametrize(
    ("statement", "why"),
    [
        ('lemma a: "True" by simp lemma b: "P"', "`by`"),
        ('lemma (in end) a: "P"', "`end`"),
        ('definition "x = 1"', "must start"),
        ('lemma a: "P" and b: "Q"', "several"),
    ],
)
def test_a_statement_is_one_theorem(statement, why):
    with pytest.raises(guard.Refused, match=why):
        guard.require_statement(statement, KNOWN)


def test_a_header_may_add_no_axiom():
    guard.require_sound_header('lemma my_setup: "axiomatization" sorry (* ML *)', KNOWN)
    for header in ("axiomatization where f: False", "setup ‹I›", "overloading f (unchecked)", "(*"):
        with pytest.raises(guard.Refused):
            guard.require_sound_header(header, KNOWN)
