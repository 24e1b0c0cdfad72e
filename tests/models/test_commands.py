"""`prove` and `eval` with models in each role, on real Lean."""

import re

from support.commands import json_lines, tacwright, write_records
from support.servers import HANG_UP, Choice, ScriptedServer, error

KEY = "key-0123456789abcdef"
SWAP = "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p"


def prove(tmp_path, text, *flags, env=None):
    (tmp_path / "A.lean").write_text(text)
    options = ["--json", "--jobs", 1, "--timeout", 600]
    done = tacwright("prove", "A.lean", *options, *flags, cwd=tmp_path, env=env)
    return done, json_lines(done.stdout)


def test_a_policy_from_the_projects_file_finds_a_proof(tmp_path):
    faults = iter([error(503, "busy")])

    def script(request):
        if request.prompt.endswith("⊢ q ∧ p:::"):
            return next(faults, ["nonsense", "constructor", "sorry"])
        return ["exact h.1", "exact h.2"]

    with ScriptedServer(script, flavour="vllm", models=("BFS-Prover-V2-7B",)) as server:
        (tmp_path / "tacwright.toml").write_text(f'policy = "{server.spec()}"\nwidth = 3')
        done, [hole] = prove(tmp_path, f"{SWAP} := by\n  sorry\n")
    assert (done.returncode, hole["outcome"]) == (0, "proved")
    assert re.fullmatch(r"constructor\W+exact h.2\W+exact h.1", hole["proof"].strip())
    assert server.requests[0].prompt == "p q : Prop\nh : p ∧ q\n⊢ q ∧ p:::"
    assert {request.count for request in server.requests} == {3}


def test_a_critic_overrules_the_policys_favourite(tmp_path):
    def policy(request):
        if "∨" in request.prompt.rpartition("⊢")[2]:
            return [Choice("left", (-0.1,)), Choice("right", (-9.0,))]
        return "exact h"

    def critic(request):
        return 1.0 if request.prompt.endswith("⊢ q") else -1.0

    with ScriptedServer(policy) as one, ScriptedServer(critic, flavour="sglang") as other:
        roles = ["--policy", one.spec(), "--critic", other.spec(), "--strategy", "critic"]
        text = "example (p q : Prop) (h : q) : p ∨ q := by\n  sorry\n"
        _, [hole] = prove(tmp_path, text, *roles, "--format", "bfs-prover", "--expansions", 2)
    assert hole["outcome"] == "proved" and "right" in hole["proof"]


def test_whole_proofs_are_judged_against_the_original_and_repaired(tmp_path):
    replies = {
        "mended": ["theorem mended : True := by\n  exact (0 : Nat)", "exact ⟨h.2, h.1⟩"],
        "term": ["theorem term (p : Prop) (h : p) : p ∧ p :=\n  ⟨h,\n    h⟩"],
        "helped": [
            "lemma aux {a : Prop} (x : a) :\n  a ∧ a := by\n  exact ⟨x, x⟩\n\n"
            "theorem helped (p : Prop) (h : p) : p ∧ p := by\n  exact aux h"
        ],
        "arms": ["theorem arms : ∀ b : Bool, (!!b) = b\n  | true => rfl\n  | false => by decide"],
        "wrong": ["theorem wrong : 1 = 1 := by\n  rfl"] * 2,
    }
    text = (
        f"{SWAP.replace('swap', 'mended')} := by\n  sorry\n"
        "theorem term (p : Prop) (h : p) : p ∧ p := sorry\n"
        "theorem helped (p : Prop) (h : p) : p ∧ p := by sorry\n"
        "theorem arms : ∀ b : Bool, (!!b) = b := by sorry\n"
        "theorem wrong : 1 = 2 := by\n  sorry\n"
    )

    def script(request):
        name = re.findall(r"^theorem (\w+)", request.messages[1]["content"], re.MULTILINE)[-1]
        return f"<think>So.</think>\n```lean4\n{replies[name][len(request.messages) // 4]}\n```"

    with ScriptedServer(script) as server:
        flags = ["--prover", server.spec(), "--format", "chat", "--repairs", 1]
        done, holes = prove(tmp_path, text, *flags, "--expansions", 1)
    assert done.returncode == 1
    assert [hole["outcome"] == "proved" for hole in holes] == [True, True, True, True, False]
    for hole, mark in zip(holes, ["⟨h.2, h.1⟩", "⟨h,", "aux h", "| true => rfl"], strict=False):
        assert mark in hole["proof"]
    assert any("mismatch" in request.messages[-1]["content"] for request in server.requests)


def test_a_server_that_goes_down_is_never_not_proved(tmp_path):
    def script(_):
        server.stop()
        return HANG_UP

    with ScriptedServer(script) as server:
        flags = ["--policy", server.spec(), "--format", "chat"]
        done, holes = prove(tmp_path, f"{SWAP} := sorry\n", *flags, env={"TACWRIGHT_PATIENCE": "1"})
    assert done.returncode == 2
    assert f"the server at {server.url} has been failing" in done.stderr
    assert not {hole["outcome"] for hole in holes} & {"exhausted", "timeout"}


def test_no_secret_reaches_a_run_folder_or_the_terminal(tmp_path):
    records = [{"name": "swap", "header": "", "formal_statement": f"{SWAP} := by"}]
    command = ["eval", write_records(tmp_path / "a.jsonl", records), "--jobs", 1, "--format", "stp"]
    with ScriptedServer(lambda _: "\n  exact h.symm", key=KEY) as server:
        flags = ["--run", tmp_path / "a", "--prover", server.spec()]
        keyed = tacwright(*command, *flags, env={"TACWRIGHT_API_KEY": KEY})
        embedded = server.spec().replace("//", f"//user:{KEY}@")
        refused = tacwright(*command, "--run", tmp_path / "b", "--prover", embedded)
    assert refused.returncode == 2 and "TACWRIGHT_API_KEY" in refused.stderr
    [report] = json_lines(tacwright("report", tmp_path / "a", "--json").stdout)
    assert report["proved"] == 1
    assert KEY not in keyed.stdout + keyed.stderr + refused.stdout + refused.stderr
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]
