"""`verify` on what models write: whole replies, several samples of a problem, and pass@k."""

import json
from pathlib import Path

import pytest
from support.commands import json_lines, tacwright, write_records
from support.holes import audit_proof

from tacwright.core.outcomes import Outcome
from tacwright.datasets.fields import OTHER_STATEMENTS, STATEMENTS
from tacwright.datasets.records import Malformed, judge, parse_records, read_records
from tacwright.evaluation.estimates import SampleTally

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
T = "theorem t (a b : Nat) : a + b = b + a"
RIGHT = f"Commute.\n```lean4\n{T} := by\n  omega\n```\nThat is all."
WEAKENED = "```lean4\ntheorem t : True := by\n  exact True.intro\n```"


@pytest.fixture
def outcomes(pool, context):
    async def audit(record):
        return await audit_proof(pool, context, record.trusted, record.untrusted)

    async def of(records):
        return [(await judge(record, audit)).outcome for record in records]

    return of


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (RIGHT, "proved"),
        (f"<think>\n```lean4\n{T} := by\n  sorry\n```\n</think>\n{RIGHT}", "proved"),
        (
            f"```lean\nlemma h (a b : Nat) : b + a = a + b := by omega\n{T} := (h a b).symm\n```",
            "proved",
        ),
        ("  skip\n  omega\n```\nThis follows at once.", "proved"),
        ("omega\n```", "proved"),
        ("\n  omega\n\ntheorem next : False := by\n  sorry", "proved"),
        ("Here:\n```\nomega\n```", "proved"),
        (
            [{"role": "user", "content": WEAKENED}, {"role": "assistant", "content": RIGHT}],
            "proved",
        ),
        (WEAKENED, "rejected"),
        (f"```lean4\naxiom c : False\n{T} := c.elim\n```", "rejected"),
        (f"```lean4\n{T} := by\n  sorry\n```", "rejected"),
        ("I cannot prove this.", "rejected"),
        ("", "rejected"),
    ],
)
async def test_a_reply_is_judged_against_the_records_own_statement(outcomes, reply, outcome):
    record = {"formal_statement": f"{T} := by\n", "reply": reply}
    assert await outcomes(parse_records([record])) == [outcome]


ARMS = "theorem z : ∀ n : Nat, 0 + n = n\n  | 0 => rfl\n  | k + 1 => {}\n"
USE = "theorem t (a : Nat) : 0 + a = a := by\n  exact z a\n"


@pytest.mark.parametrize(
    ("blocks", "outcome"),
    [
        ([ARMS.format("by omega") + USE], "proved"),
        ([ARMS.format("congrArg Nat.succ (z k)") + USE], "proved"),
        ([ARMS.format("z (k + 1)") + USE], "rejected"),
        ([ARMS.format("by omega"), USE], "proved"),
        (
            ["theorem id (h : p) : p := as_in_the_library", USE.replace("z a", "id (by omega)")],
            "proved",
        ),
    ],
    ids=["arms", "recursive", "circular", "earlier block", "quoted"],
)
async def test_a_replys_helper_lemmas_are_kept(outcomes, blocks, outcome):
    reply = "Then:\n".join(f"```Lean 4\n{block}\n```\n" for block in blocks)
    record = {"formal_statement": USE.partition("\n")[0], "reply": reply}
    assert await outcomes(parse_records([record])) == [outcome]


async def test_other_fields_are_replies_only_on_request(outcomes):
    records = [
        {"statement": T, name: RIGHT} for name in ("completion", "Response", "proof", "code")
    ]
    assert await outcomes(parse_records(records, replies=True)) == ["proved"] * 4
    (unasked,) = parse_records(records[:1])
    assert isinstance(unasked, Malformed) and "pass --replies" in unasked.cause


async def test_goedels_outputs_are_held_to_their_statement(outcomes):
    assert await outcomes(read_records(FAULTS / "model_output.json")) == ["proved"]
    (sample,) = json.loads((FAULTS / "model_output.json").read_bytes())
    bent = {**sample, "full_code": "theorem tri : True := by\n  exact True.intro"}
    records = list(parse_records([bent, {**sample, "full_code": "None"}]))
    assert await outcomes(records) == ["rejected"] * 2
    assert {(record.id, record.problem) for record in records} == {("tri_g0", "tri")}


@pytest.mark.parametrize("name", [*STATEMENTS[1:], *OTHER_STATEMENTS])
async def test_code_is_held_to_a_statement_under_any_name(outcomes, name):
    records = [
        {name: "theorem t : 1 = 2 := by sorry", "code": "theorem t : True := trivial"},
        {name: f"{T} := by sorry", "code": f"import Init\n\n{T} := by\n  omega"},
    ]
    assert await outcomes(parse_records(records)) == ["rejected", "proved"]
    bare, blank = parse_records([{**records[0], name: text} for text in ("1 = 2", "")])
    assert f"both `code` and `{name}`" in bare.cause and not blank.is_proof


async def test_goedels_outputs_may_have_code_too(outcomes):
    (sample,) = json.loads((FAULTS / "model_output.json").read_bytes())
    texts = sample["full_code"], "theorem tri : True := True.intro"
    records = parse_records([{**sample, "code": text} for text in texts])
    assert await outcomes(records) == ["proved", "rejected"]


async def test_formalmaths_answers_continue_its_prompt(outcomes):
    prompt = f"\nComplete the following Lean 4 code:\n```lean4\nimport Init\n\n{T} := by\n"
    row = {"theorem_names": "t", "autoformalization": prompt, "answers": ["  omega\n```", "  rfl"]}
    records = list(parse_records([row], replies=True))
    assert [record.id for record in records] == ["t", "t"]
    assert await outcomes(records) == ["proved", "rejected"]


async def test_a_null_among_samples_is_an_empty_reply(outcomes):
    row = {"formal_statement": T, "responses": ["omega", None, RIGHT]}
    assert await outcomes(parse_records([row], replies=True)) == ["proved", "rejected", "proved"]


async def test_minictxs_own_proofs_are_checked(outcomes):
    assert await outcomes(read_records(FAULTS / "layout_minictx.jsonl")) == ["proved"]


def test_pass_at_k_leaves_out_what_was_not_judged():
    tally = SampleTally()
    for problem, outcome in [
        ("a", "proved"),
        ("b", "rejected"),
        (None, "proved"),
        ("b", "crashed"),
    ]:
        tally.add(problem, Outcome(outcome))
    assert tally.pass_at_k() == {}
    for outcome in ("rejected", "timeout", "rejected"):
        tally.add("a", Outcome(outcome))
    rates = {k: (rate.rate, rate.problems) for k, rate in tally.pass_at_k().items()}
    assert rates == {1: (pytest.approx(1.25 / 3, abs=1e-6), 3), 2: (0.5, 1), 4: (1.0, 1)}


def test_the_command_gives_pass_at_k_when_ids_repeat(context, tmp_path):
    samples = [("name", "a", RIGHT), ("name", "a", WEAKENED), *[("problem_id", "b", "")] * 2]
    records = [
        {key: name, "formal_statement": T, "completion": said} for key, name, said in samples
    ]
    file = write_records(tmp_path / "r.jsonl", records)
    done = tacwright("verify", file, "--replies", "--json", "--jobs", 1)
    rows = [(row["id"], row["valid"]) for row in json_lines(done.stdout)]
    assert (done.returncode, rows) == (1, [("a", True), ("a", False), ("b", False), ("b", False)])
    figures = [part.split()[:4] for part in done.stderr.splitlines()[-1].split("; ")[1:]]
    assert figures == [["pass@1", "25.0%", "of", "2"], ["pass@2", "50.0%", "of", "2"]]
