"""`verify` in CI: every declaration that fails, a baseline of sorries, and annotations."""

import pytest
from support.commands import json_lines, tacwright
from support.projects import lake_build, write_files

FILES = {
    "lakefile.toml": 'name = "a"\n[[lean_lib]]\nname = "A"\nglobs = ["A.+"]\n',
    "A/Base.lean": "namespace N\ntheorem later : 1 = 2 := sorry\n"
    "theorem mid : 2 = 1 := later.symm\n"
    "end N\nexample : False := sorry\ntheorem fine : 1 = 1 := rfl\n",
    "A/Use.lean": "import A.Base\ntheorem top : 2 = 1 := N.mid\n",
}


@pytest.fixture(scope="module")
def built(context, tmp_path_factory):
    project = write_files(tmp_path_factory.mktemp("ci"), FILES)
    lake_build(context, project, "A")
    return project


@pytest.fixture
def verify(built):
    def run(*flags, more=""):
        (built / "A/Use.lean").write_text(FILES["A/Use.lean"] + more, "utf-8")
        return tacwright("verify", "A", "--jobs", 1, "--timeout", 600, *flags, cwd=built)

    return run


def test_every_declaration_that_fails_is_named(verify):
    more = "theorem a : 0 = 1 := rfl\naxiom x : False\ntheorem b : False := x\n#exit\n"
    base, use = json_lines(verify("--json", more=more).stdout)
    assert [(one["declaration"], one["line"], one["assumes"]) for one in base["failures"]] == [
        ("N.later", 2, ["N.later"]),
        ("N.mid", 3, ["N.later"]),
        ("example", 5, ["example"]),
    ]
    assert [one["declaration"] for one in use["failures"]] == ["top", "a", "x", "b", ""]
    assert "    5:8: b: it rests on the axiom `x`\n" in verify(more=more).stdout


def test_a_baseline_excuses_its_own_sorries_and_nothing_else(verify, built):
    flags = "--baseline", "sorries.txt"
    assert verify(*flags).returncode == 2
    assert verify(*flags, "--update-baseline").returncode == 0
    assert (built / "sorries.txt").read_text().splitlines()[1:] == [
        "N.later in A/Base.lean",
        "example in A/Base.lean",
    ]
    done = verify(*flags, "--json", more="theorem more : 2 = 1 := top\n")
    assert done.returncode == 0
    assert {(row["outcome"], row["valid"]) for row in json_lines(done.stdout)} == {
        ("conditional", False)
    }
    namesakes = ("example : 0 = 1 := sorry", "theorem N.later.proof_1 : 0 = 1 := sorry")
    for more in (*namesakes, "def d : Nat := ()"):
        done = verify(*flags, "--json", more=more)
        assert done.returncode == 1
        assert [one["line"] for one in json_lines(done.stdout)[1]["failures"]] == [3]


def test_a_listed_declaration_may_have_a_sorry_but_no_axiom_or_error(verify, built):
    (built / "wide.txt").write_bytes(
        b"\xef\xbb\xbfN.later in A/Base.lean -- soon\r\nexample in A/Base.lean\r\n"
        b"t in A/Use.lean\r\nx in A/Use.lean\r\ngone"
    )
    for proof in ("⟨x, sorry⟩", "⟨rfl, sorry⟩"):
        more = f"axiom x : False\ntheorem t : False ∧ False := {proof}\n"
        done = verify("--baseline", "wide.txt", "--json", more=more)
        base, use = json_lines(done.stdout)
        assert (done.returncode, base["outcome"]) == (1, "conditional")
        assert [one["declaration"] for one in use["failures"]] == ["x", "t"]
        assert "no `sorry` was found for gone" in done.stderr


def test_annotations_name_the_place_and_keep_a_message_on_one_line(verify):
    done = verify("--github", more='theorem «a,b:c» : "100%" = "\\n::error::" := by\n  rfl\n')
    *lines, total = done.stdout.splitlines()
    assert lines[0] == "::error file=A/Base.lean,line=2,col=9,title=N.later::it uses `sorry`"
    assert lines[-1].startswith("::error file=A/Use.lean,line=3,col=9,title=«a%2Cb%3Ac»::4:2: ")
    assert "%0A" in lines[-1] and "100%25" in lines[-1]
    assert (len(lines), total, done.returncode) == (5, "0 of 2 records proved (2 rejected)", 1)
