"""Our own routes, and that no route runs a request's code."""

from dataclasses import replace

import pytest
from support.commands import PATIENCE
from support.stock import stock_complaints

from tacwright.core.errors import InputError
from tacwright.lean.pool import ImportFailure
from tacwright.lean.releases import kernel_note
from tacwright.server.http.imports import ImportRules
from tacwright.server.http.service import pose

SWAP = "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by"
WRITES = 'IO.FS.writeFile "EFFECT" ""'
HOSTILE = {
    "eval": (f"#eval {WRITES}", SWAP),
    "guard": (f"#guard unsafe (unsafeIO ({WRITES})).toBool", SWAP),
    "computed eval": (
        f'macro "#go" : command => do\n  let act ← `({WRITES})\n'
        '  pure ⟨.node .none `Lean.Parser.Command.eval #[Lean.mkAtom "#eval", act]⟩\n#go',
        SWAP,
    ),
    "cast": ("axiom a : Nat = Bool\n#guard cast a 1", SWAP),
    "in the statement": ("", 'theorem t (h : include_str "EFFECT" = "") : True := by'),
    "before the statement": ("", f"#eval {WRITES}\n{SWAP}"),
    "prelude": ("prelude\nimport Init.Prelude", SWAP),
}


def step(server, state, tactic, **options):
    return server.post(
        f"/api/states/{state}/step", tactic=tactic, **{"timeout": PATIENCE, **options}
    )


def test_it_names_its_lean_and_what_is_known_of_its_kernel(server, context):
    version = context.program.toolchain.version
    assert (kernel_note(version) or "") in server.greeting
    records = [{"formal_statement": SWAP, "proof": "exact h.symm"}, {}]
    results = server.post("/api/verify", records=records, timeout=PATIENCE)["results"]
    verdicts = [*results, server.check("example : True := trivial")["verdict"]]
    assert [verdict["lean_version"] for verdict in verdicts] == [version] * 3


def test_verify_keeps_the_statement_apart_from_the_proof(server):
    lemma = "theorem open_problem : 2 < 1 := sorry"
    records = [
        {"id": "right", "header": lemma, "formal_statement": SWAP, "proof": "exact h.symm"},
        {"formal_statement": "theorem t : 2 < 1", "proof": " ∨ True := .inr trivial"},
        {"header": lemma, "formal_statement": "theorem t : 2 < 1 :=", "proof": " open_problem"},
        {"formal_statement": "theorem t : Flase.elim := by", "proof": "trivial"},
        {"formal_statement": SWAP},
        {"code": "example (p) : p ∨ ¬p := Classical.em p"},
        {"statement": "theorem t : 1 = 2 := by sorry", "code": "theorem t : True := trivial"},
    ]
    results = server.post("/api/verify", records=records, timeout=PATIENCE)["results"]
    assert [(result["id"], result["outcome"], result["valid"]) for result in results] == [
        ("right", "proved", True),
        (2, "rejected", False),
        (3, "rejected", False),
        (4, "broken_statement", False),
        (5, "skipped", False),
        (6, "proved", True),
        (7, "rejected", False),
    ]
    assert "Classical.choice" in results[5]["axioms"]


def test_prove_gives_a_proof_that_stock_lean_accepts(server, context):
    header, statement = "abbrev two := 2\n", "theorem t (n : Nat) (h : two < n) : 1 < n"
    reply = server.post("/api/prove", header=header, formal_statement=statement, timeout=PATIENCE)
    assert reply["valid"], reply
    assert not stock_complaints(context, f"{header}{statement} := by{reply['proof']}")


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("theorem t : Classical.choice ⟨true⟩", "exhausted"),
        ("theorem t : 1 =", "broken_statement"),
        ("def n : Nat", "skipped"),
    ],
)
def test_prove_says_why_it_has_no_proof(server, statement, outcome):
    reply = server.post("/api/prove", formal_statement=statement, timeout=PATIENCE)
    assert (reply["outcome"], reply["proof"], reply["counterexample"]) == (outcome, None, None)


def test_prove_refutes_a_false_statement(server):
    reply = server.post(
        "/api/prove", formal_statement="example (n : Nat) : n < 2", timeout=PATIENCE
    )
    assert (reply["outcome"], reply["valid"], reply["proof"]) == ("disproved", False, None)
    assert reply["counterexample"] == {"n": "2"}


def test_an_endless_header_is_cut_off_by_the_requests_own_timeout(server):
    header = "example : True := by repeat skip"
    request = {"header": header, "formal_statement": SWAP, "timeout": 0.05}
    assert server.post("/api/prove", **request)["outcome"] == "timeout"
    assert server.post("/api/states", **request)["verdict"]["outcome"] == "timeout"


@pytest.mark.parametrize("ending", ["", " :=", " := by", " := sorry", " :=\n  by\n  sorry -- :=\n"])
def test_a_statement_may_end_in_any_usual_way(ending):
    statement = "theorem t (n : Nat := by exact 1) : n = nearby"
    assert pose("open Nat", statement + ending).statement == statement + " := by"


def test_a_statement_may_end_in_a_comment_but_not_in_a_proof(server):
    def verdict(statement):
        return server.post("/api/states", formal_statement=statement, timeout=PATIENCE)["verdict"]

    assert verdict("example : True -- easy") is None
    assert "no proof yet" in verdict("example : True := by trivial")["detail"]


def test_stepping_branches_survives_leans_death_and_ends_in_an_audit(server):
    opened = server.post("/api/states", formal_statement=SWAP, timeout=PATIENCE)
    assert opened["goals"] == ["p q : Prop\nh : p ∧ q\n⊢ q ∧ p"]
    split = step(server, opened["state"], "constructor")
    assert (split["status"], len(split["goals"])) == ("open", 2)
    failed = step(server, split["state"], "exact h.1")
    assert (failed["status"], failed["state"]) == ("error", None)
    assert "mismatch" in failed["message"]
    assert step(server, split["state"], "sorry")["status"] == "refused"
    assert step(server, split["state"], "repeat skip", timeout=0.05)["status"] == "timeout"
    half = step(server, split["state"], "  have hq := h.2\n  exact hq")
    for worker in server.workers():
        worker.kill()
    done = step(server, half["state"], "exact h.1")
    assert (done["status"], done["verdict"]["valid"]) == ("closed", True)
    assert done["proof"] == "\n  constructor\n  have hq := h.2\n  exact hq\n  exact h.1"
    assert step(server, opened["state"], "exact h.symm")["proof"] == "\n  exact h.symm"
    assert server.http.delete(f"/api/states/{split['state']}").status_code == 204
    gone = server.http.post(f"/api/states/{opened['state']}/step", json={"tactic": "skip"})
    assert gone.status_code == 404


def test_equal_states_of_a_statement_have_one_id(server):
    root, other = (
        server.post("/api/states", formal_statement=SWAP, timeout=PATIENCE)["state"] for _ in "ab"
    )
    held = server.figure("tacwright_states")
    split = step(server, root, "constructor")["state"]
    assert step(server, root, "apply And.intro")["state"] == split != root
    assert step(server, root, "skip")["state"] == root
    assert server.figure("tacwright_states") == held + 1
    # Another client's states are its own, to keep or to delete.
    assert step(server, other, "constructor")["state"] != split
    assert step(server, split, "all_goals simp [h]")["verdict"]["valid"]


def test_open_states_hold_no_worker(server):
    states = [
        server.post("/api/states", formal_statement=f"example : {n} < 9", timeout=PATIENCE)["state"]
        for n in range(4)
    ]
    assert server.check("example : True := trivial")["verdict"]["valid"]
    assert all(step(server, state, "decide")["verdict"]["valid"] for state in states)


@pytest.mark.parametrize(("header", "statement"), HOSTILE.values(), ids=HOSTILE)
def test_no_route_runs_a_header_or_a_statement(server, tmp_path, header, statement):
    header, statement = (t.replace("EFFECT", str(tmp_path / "effect")) for t in (header, statement))
    posed = {"header": header, "formal_statement": statement}
    text = f"{header}\n{statement} simp_all"
    records = [{**posed, "proof": "simp_all"}, {"header": text, "code": ""}]
    verdicts = [
        *server.post("/api/verify", records=records, timeout=PATIENCE)["results"],
        server.post("/api/prove", **posed, timeout=PATIENCE),
        server.post("/api/states", **posed, timeout=PATIENCE)["verdict"],
        server.check(text.replace("axiom a : Nat = Bool", "theorem a : Nat = Bool := sorry")),
    ]
    for verdict in verdicts:
        assert not verdict.get("verdict", verdict)["valid"]
        assert "refused" in str(verdict) or "axiom `a`" in str(verdict), verdict
    assert not list(tmp_path.iterdir())


def test_no_step_runs_code(server, tmp_path):
    state = server.post("/api/states", formal_statement=SWAP, timeout=PATIENCE)["state"]
    writes = WRITES.replace("EFFECT", str(tmp_path / "effect"))
    tactic = f"have : (unsafe (unsafeIO ({writes})).toBool) := by native_decide"
    assert step(server, state, tactic)["status"] == "refused"
    assert not list(tmp_path.iterdir())


def test_only_libraries_that_are_offered_can_be_imported(context, tmp_path):
    library = tmp_path / "library"
    (library / "Mine").mkdir(parents=True)
    for file in (library / "Mine" / "A.olean", library / "Mined.olean", tmp_path / "Out.olean"):
        file.touch()
    context = replace(context, search_path=(str(library), *context.search_path))
    rules, narrow = ImportRules(context, []), ImportRules(context, ["Mine"])
    assert rules.check("import Mined -- one\nimport Std\nexample") == "import Mined\nimport Std"
    assert narrow.check("module\npublic import Mine.A") == "module\npublic import Mine.A"
    paths = [f"«{tmp_path / 'Out'}»", "«..».Out"]
    for name in ["Lake", "Nowhere", "Mine", "", "x" * 9999, "∀", *paths]:
        with pytest.raises(ImportFailure, match="does not offer"):
            rules.check(f"import {name}")
    for name in ("Mined", "Std"):
        with pytest.raises(ImportFailure, match="does not offer"):
            narrow.check(f"import {name}")
    with pytest.raises(ImportFailure, match="limit is 64"):
        rules.check("import Std\n" * 65)
    with pytest.raises(InputError, match="--imports Mien"):
        ImportRules(context, ["Mien"])


def test_a_refused_import_starts_no_worker(server):
    before = server.workers()
    for number in range(5):
        assert "does not offer" in server.check(f"import Nowhere{number}")["verdict"]["detail"]
    assert server.workers() == before


def test_the_schema_has_every_route(server):
    schema = server.http.get("/api/openapi.json").json()
    assert set(schema["paths"]) == {
        *("/api/check", "/verify", "/health", "/metrics", "/api/verify", "/api/prove"),
        *("/api/states", "/api/states/{state}", "/api/states/{state}/step"),
    }
    assert "endPos" in schema["components"]["schemas"]["Sorry"]["properties"]
    assert "/api/openapi.json" in server.http.get("/docs").text


def test_metrics_count_requests_and_verdicts(server):
    names = [
        'tacwright_requests_total{route="/api/check",status="200"}',
        'tacwright_verdicts_total{outcome="proved",work="check"}',
    ]
    before = list(map(server.figure, names))
    server.check("example : True := trivial")
    assert list(map(server.figure, names)) == [count + 1 for count in before]
    assert server.figure("tacwright_worker_memory_bytes") > 0
