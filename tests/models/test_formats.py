"""Each checkpoint is shown exactly the text that it was trained on."""

import json

import pytest

from tacwright.core.errors import InputError
from tacwright.core.models import Completion, Message, Rejection, Sampling, Written
from tacwright.core.outline import Fault
from tacwright.core.problem import Problem
from tacwright.models.format_choice import chosen_format, inferred_format, listed_formats
from tacwright.models.formats import CRITIC_FORMATS, PROOF_FORMATS, TACTIC_FORMATS

HEADER = (
    "import Mathlib\nimport Aesop\n\nset_option maxHeartbeats 0\n\n"
    "open BigOperators Real Nat Topology Rat\n\n"
)
OPEN = "Complete the following Lean 4 code:\n\n```lean4\n"
PLAN = (
    "Before producing the Lean 4 code to formally prove the given theorem, provide a detailed proof"
    " plan outlining the main proof steps and strategies.\nThe plan should highlight key ideas,"
    " intermediate lemmas, and proof structures that will guide the construction of the final"
    " formal proof."
)
STATEMENT = "theorem t {code} : 1 = 1 := by"
PROBLEM = Problem("t", HEADER, STATEMENT, "t", informal="One is {informal}.")
CODE = HEADER + "/-- One is {informal}.-/\n" + STATEMENT
GOALS = ("x : ℕ\n⊢ {name} = x", "⊢ True")
STATE = "x : ℕ\n⊢ {name} = x\n\n⊢ True"


def said(text):
    return Completion(text, None, 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bfs-prover", STATE + ":::"),
        ("reprover", STATE),
        (
            "internlm-step",
            "<|im_start|>user\n---\nNAME: t\n\n---\nPROOF_BEFORE: intro x\nconstructor\n\n---\n"
            f"STATE_BEFORE: {STATE}\n\n---\nTACTIC: <|im_end|>\n<|im_start|>assistant\n",
        ),
    ],
)
def test_tactic_prompts(name, expected):
    assert TACTIC_FORMATS[name].prompt(GOALS, "t", ("intro x", "constructor")) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stp", OPEN + HEADER + STATEMENT),
        ("deepseek-v1.5", OPEN + CODE + "\n"),
        ("deepseek-v2", (Message("user", OPEN + CODE + "\n  sorry\n```\n\n" + PLAN),)),
        ("goedel-v2", (Message("user", OPEN + CODE + " sorry```\n\n" + PLAN),)),
        (
            "kimina",
            (
                Message("system", "You are an expert in mathematics and Lean 4."),
                Message(
                    "user",
                    "Think about and solve the following problem step by step in Lean 4.\n"
                    "# Problem:One is {informal}.\n# Formal statement:\n```lean4\n"
                    + CODE
                    + "\n```\n",
                ),
            ),
        ),
    ],
)
def test_whole_proof_prompts(name, expected):
    assert PROOF_FORMATS[name].prompt(PROBLEM) == expected


def test_critic_prompts():
    assert CRITIC_FORMATS["plain"].prompt(GOALS) == STATE
    assert CRITIC_FORMATS["internlm-critic"].prompt(()) == (
        "<|im_start|>user\nWhich state is closer to 'no goals'?<|im_end|>\n"
        "<|im_start|>assistant\nno goals<|im_end|>\n"
    )
    assert CRITIC_FORMATS["internlm-critic"].last_token == 92527


def test_published_sampling():
    assert TACTIC_FORMATS["bfs-prover"].sampling == Sampling(4, 1.3, 1.0, 2048)
    assert TACTIC_FORMATS["internlm-step"].sampling == Sampling(32, 0.7, 1.0, 256, ("<|im_end|>",))
    assert TACTIC_FORMATS["reprover"].sampling.beam
    assert PROOF_FORMATS["stp"].sampling == Sampling(1, 1.0, 1.0, 1024, ("\n```",))
    assert PROOF_FORMATS["deepseek-v1.5"].sampling == Sampling(1, 1.0, 0.95, 2048, ("```",))


def test_reprover_marks_are_deleted():
    assert TACTIC_FORMATS["reprover"].read(said("rw [<a>add_comm</a>]")) == "rw [add_comm]"


@pytest.mark.parametrize(
    ("tactic", "kept"),
    [
        ("exact sorry", False),
        ("admit", False),
        ("native_decide", False),
        ("rcases f ?_ with h", False),
        ("cases' f\n  ?_", False),
        ("simpa using f ?_", False),
        ("simpa using f _", False),
        ("simpa using ⟨_,h⟩", False),
        ("simpa using add_comm", True),
        ("rcases h with ⟨_, h⟩", True),
        ("refine ⟨?_, ?_⟩", True),
    ],
)
def test_what_bfs_prover_discards(tactic, kept):
    assert TACTIC_FORMATS["bfs-prover"].read(said(f" {tactic}\n")) == (tactic if kept else "")


def test_a_training_target_reads_back():
    proof = "induction n with\n| zero => rfl\n| succ n h =>\n  omega"
    for format in TACTIC_FORMATS.values():
        assert format.read(said(format.target(proof))) == proof
    for format in PROOF_FORMATS.values():
        assert format.read(PROBLEM, said(format.target(PROBLEM, proof))) == proof
    for name in ("stp", "deepseek-v1.5"):
        format = PROOF_FORMATS[name]
        whole = format.prompt(PROBLEM) + format.target(PROBLEM, "rfl")
        assert whole.endswith(STATEMENT + "\n  rfl\n```")


def test_a_repair_shows_each_try_and_its_error():
    tries = (Rejection("simp", "no {progress}"), Rejection("omega", "x" * 100_000))
    chat = PROOF_FORMATS["chat"].prompt(PROBLEM, tries)
    assert [m.role for m in chat] == ["system", "user", "assistant", "user", "assistant", "user"]
    assert CODE in chat[1].content
    assert STATEMENT + "\n  simp" in chat[2].content
    assert "no {progress}" in chat[3].content
    assert len(chat[5].content) < 13_000


def test_goedel_gets_its_authors_correction_turn():
    problem = Problem("t", "import Mathlib\n\n", "theorem t (a : ℕ) : a = a := by")
    proof = Written("have h : a ≤ a := by\n  bad α\nexact h\ndone")
    proof.reply = "<think>Hm.</think> The whole reply"
    start = len(proof[: proof.index("bad")].encode())
    faults = (Fault(start, start + 6, "unknown"), Fault(0, len(proof.encode()), "unsolved goals"))
    first, reply, report = PROOF_FORMATS["goedel-v2"].prompt(
        problem, [Rejection(proof, "", faults)]
    )
    assert "a = a := by sorry```\n\nBefore producing" in first.content
    assert reply.content == proof.reply
    assert report.content == (
        "The proof (Round 0) is not correct. Following is the compilation error message, where we "
        "use <error></error> to signal the position of the error.\n\n"
        "\nError 1:\n\nCorresponding Code:\n```lean4\nimport Mathlib\n\n"
        "theorem t (a : ℕ) : a = a := by\n  have h : a ≤ a := by\n    <error>bad α</error>\n"
        "  exact h\n\n```\n\nError Message: unknown\n"
        "\nError 2:\n\nCorresponding Code:\n```lean4\nimport Mathlib\n\n"
        "theorem t (a : ℕ) : a = a := <error>by\n  have h : a ≤ a := by\n    bad α\n  exact h\n"
        "  done</error>\n\n```\n\nError Message: unsolved goals\n"
        "\n\nBefore producing the Lean 4 code to formally prove the given theorem, provide a "
        "detailed analysis of the error message."
    )


@pytest.mark.parametrize(
    ("model", "format"),
    [
        ("ByteDance-Seed/BFS-Prover-V2-7B", "bfs-prover"),
        ("/cache/models--ByteDance-Seed--BFS-Prover-V2-32B/snapshots/8c713e/", "bfs-prover"),
        ("BFS-Prover-V2-7B.Q4_K_M.gguf", "bfs-prover"),
        ("internlm/internlm2_5-step-prover", "internlm-step"),
        ("internlm/internlm2_5-step-prover-critic", "internlm-critic"),
        ("kaiyuy/leandojo-lean4-tacgen-byt5-small", "reprover"),
        ("kfdong/STP_model_Lean_0320", "stp"),
        ("deepseek-ai/DeepSeek-Prover-V1.5-RL", "deepseek-v1.5"),
        ("deepseek-ai/DeepSeek-Prover-V2-7B", "deepseek-v2"),
        ("Goedel-LM/Goedel-Prover-V2-8B", "goedel-v2"),
        ("AI-MO/Kimina-Prover-Distill-8B", "kimina"),
        ("/models/bfs-prover/llama", None),
        ("x" * 5000, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_known_names(model, format):
    assert inferred_format([model]) == format


def test_a_checkpoints_metadata_beats_its_name(tmp_path):
    folder = tmp_path / "BFS-Prover-tuned"
    folder.mkdir()
    (folder / "tacwright.json").write_text(json.dumps({"version": 1, "format": "stp", "more": 1}))
    assert inferred_format([str(folder)]) == "stp"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "cannot be read"),
        ("[]", "version"),
        ('{"version": 2, "format": "stp"}', "version"),
        ('{"version": 1, "format": ["stp"]}', "`format` must be one of"),
    ],
)
def test_bad_metadata_is_named(tmp_path, text, cause):
    (tmp_path / "tacwright.json").write_text(text)
    with pytest.raises(InputError, match=f"tacwright.json: .*{cause}"):
        inferred_format([str(tmp_path)])


def test_which_models_the_flag_applies_to():
    assert chosen_format("policy", "m", "bfs-prover", ["chat"], True) == "chat"
    assert chosen_format("policy", "m", "bfs-prover", ["chat"], False) == "bfs-prover"
    listed = listed_formats("kimina, chat")
    assert chosen_format("prover", "m", None, listed, False) == "kimina"
    assert chosen_format("policy", "m", None, listed, False) == "chat"
    assert chosen_format("critic", "m", None, ["bfs-prover"], False) == "plain"


def test_a_format_must_exist_and_suit_its_role():
    with pytest.raises(InputError, match=r"--format bfs: no such format; there are bfs-prover"):
        listed_formats("bfs")
    with pytest.raises(InputError, match=r"--policy m: .*cannot be told.*give --format"):
        chosen_format("policy", "m", None, [], True)
    with pytest.raises(InputError, match="--policy m: kimina is a format for --prover"):
        chosen_format("policy", "m", "kimina", [], True)
    with pytest.raises(InputError, match="--critic m: stp is a format for --prover"):
        chosen_format("critic", "m", None, ["stp"], True)
