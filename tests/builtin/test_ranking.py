"""What weights do to the built-in prover, and how commands find them."""

import json

import pytest
from support.commands import json_lines, tacwright, write_records
from support.weights import stump

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.critic import Guided, critic_features
from tacwright.builtin.learnt import statement_digest
from tacwright.builtin.ranking import Ranking
from tacwright.builtin.trees import Forest
from tacwright.builtin.weights import SHIPPED, GiveUpRule, Weights, read_weights, weights_hash
from tacwright.core.errors import InputError
from tacwright.core.goal import Barred, Goal
from tacwright.core.problem import Problem
from tacwright.core.settings import LEARNT_FILE
from tacwright.core.states import State
from tacwright.search.frontier import FrontierEntry, Likelihood
from tacwright.server.workspace import Workspace

GOAL = Goal("eq", "Eq", (), (), (), (), False, ("Nat",), False, (), (), (), True, 3)
EASY = "theorem t (a b : Nat) (h : a < b) : a < b + 1 := by"


def favouring(rule):
    tree = stump(f"rule {rule}", 3.0, otherwise=-3.0)
    return Weights(success=(tree,), rules=("grind", "omega", "simp"))


FOR_GRIND = favouring("grind")


def corrected(weights, *suggestions, tactics=()):
    context = RuleContext(GOAL, frozenset(tactics), Barred(), ())
    found = Ranking(weights).corrected(context, suggestions)
    return [(round(one.cost, 3), round(one.cost + one.detour, 3)) for one in found]


def test_shifts_are_bounded_and_only_progress_bears_on_the_goals_that_are_left():
    weights = Weights(
        success=(stump("verb simp", 0.5), stump("verb ext", -9.0)),
        time=(stump("shape eq", 1.0),),
        progress=(stump("verb ext", 0.25),),
        rules=("simp",),
    )
    simp, ext = (
        Suggestion(1.0, "simp", detour=1.0, rule="simp"),
        Suggestion(1.0, "ext", rule="simp"),
    )
    untried = Suggestion(1.0, "simp", rule="grind")
    assert corrected(weights, simp, ext, untried) == [(0.779, 2.5), (4.25, 1.25), (1.0, 1.0)]
    assert corrected(weights, simp, tactics=["norm_num"]) == [(1.0, 2.0)]


def test_the_shipped_weights_rank_but_never_give_up():
    shipped = read_weights(None)
    assert SHIPPED.stat().st_size < 1_000_000
    assert all((shipped.lemmas, shipped.success, shipped.progress, shipped.time))
    assert not (shipped.critic or shipped.patience)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x80\x04\x95", "it is not JSON"),
        (b"[" * 100_000, "it is not JSON"),
        (b"[]", "it names no format"),
        (b'{"format": 2}', "format 2, which needs a newer Tacwright"),
        (b'{"format": 1, "time": [{"features": []}]}', "time.0.features"),
        (b" " * 5_000_001, "larger than"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_name_and_a_way_out(tmp_path, content, cause):
    (tmp_path / "w.json").write_bytes(content)
    with pytest.raises(InputError, match=f"w.json: .*{cause}.*--no-learnt"):
        read_weights(tmp_path / "w.json")


def test_a_file_that_an_editor_has_saved_again_reads_the_same(tmp_path):
    text = json.dumps(json.loads(FOR_GRIND.text()), indent=1).replace("\n", "\r\n")
    (tmp_path / "w.json").write_text(text, "utf-8-sig", newline="")
    assert read_weights(tmp_path / "w.json") == FOR_GRIND


def test_the_critic_sees_all_open_goals():
    one, both = critic_features(["⊢ 1 = 1"]), critic_features(["⊢ 1 = 1", "h : p\n⊢ False"])
    assert (one["goals"], both["goals"], both["most hypotheses"]) == (1, 2, 1)
    assert "token False" in both.keys() - one.keys()


async def test_the_critic_steers_by_the_goals_beside_a_state_too():
    class Printer:
        async def goals(self, state):
            return (f"⊢ {state.key}",)

    root = State("p")
    good, bad, unseen = State("q", parent=root), State("r", parent=root), State("s", parent=root)
    patience = GiveUpRule(share=0.5, value=0.5)
    guide = Guided(Likelihood(), Forest([stump("token False", -2.0)]), patience)
    entries = [
        FrontierEntry(root, -1.0, 1, expanded=True),
        FrontierEntry(good, -1.0, 1, expanded=True),
        FrontierEntry(bad, -1.0, 1, (State("False"),), expanded=True),
        FrontierEntry(unseen, -1.0, 1, (State("False"),)),
    ]
    assert await guide.priorities(Printer(), entries, None) == pytest.approx([-1, -1, -1.8, -1])
    assert (guide.gives_up(0.4), guide.gives_up(0.5)) == (False, True)


@pytest.mark.parametrize("flags", [[], ["--no-learnt"], ["--without", "ranking"]])
def test_prove_uses_the_projects_weights_and_says_so(tmp_path, flags):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/A.lean").write_text(f"{EASY} sorry\n")
    proofs = []
    for weights in (FOR_GRIND, favouring("omega")):
        (tmp_path / LEARNT_FILE).write_text(weights.text())
        done = tacwright("prove", tmp_path / "src", "--json", *flags)
        proofs.append(json_lines(done.stdout)[0]["proof"])
        assert (LEARNT_FILE in done.stderr) == (flags != ["--no-learnt"])
    assert proofs == ([proofs[0]] * 2 if flags else ["grind", "omega"])


@pytest.mark.parametrize("flags", [[], ["--without", "giving-up"]])
def test_a_search_gives_up_where_the_critic_sees_no_hope(tmp_path, flags):
    weights = Weights(critic=(stump("goals", -1.0),), patience=GiveUpRule(share=0, value=0))
    (tmp_path / LEARNT_FILE).write_text(weights.text())
    (tmp_path / "A.lean").write_text(f"{EASY} sorry\n")
    done = tacwright("prove", tmp_path, "--json", "--without", "discovery", *flags)
    (hole,) = json_lines(done.stdout)
    assert hole["outcome"] == ("proved" if flags else "exhausted")
    assert ("the critic gave up" in hole["detail"]) == (not flags)


def test_eval_records_the_hash_warns_of_training_and_keeps_to_one_file(tmp_path):
    renamed = Problem("u", "", "theorem u (x y : Nat) (k : x < y) : x < y + 1 := by", "u")
    weights = FOR_GRIND.model_copy(update={"trained_on": (statement_digest(renamed),)})
    (file := tmp_path / LEARNT_FILE).write_text(weights.text())
    records = [{"statement": EASY}, {"statement": "theorem other : 1 < 2 := by"}]
    command = ("eval", write_records(tmp_path / "p.jsonl", records), "--json", "--run")
    done = tacwright(*command, tmp_path / "a")
    assert json_lines(done.stdout)[0]["settings"]["weights"] == weights_hash(file)
    assert "was trained on 1 of these 2 problems" in done.stderr
    file.write_text(FOR_GRIND.text())
    assert "the hash of the learnt weights" in tacwright(*command, tmp_path / "a").stderr
    plain = tacwright(*command, tmp_path / "b", "--no-learnt")
    assert json_lines(plain.stdout)[0]["settings"]["weights"] is None
    assert LEARNT_FILE not in plain.stderr


def test_mcp_notices_weights_that_appear_or_change_while_it_runs(tmp_path):
    workspace, seen = Workspace({}, print), []
    for weights in (None, Weights(), FOR_GRIND):
        if weights:
            (tmp_path / LEARNT_FILE).write_text(weights.text())
        seen.append(workspace.settings(tmp_path / "A.lean"))
    assert [bool(settings.learnt_weights) for settings in seen] == [False, True, True]
    assert len(set(seen)) == 3
    assert not Workspace({"learnt": False}, print).settings(tmp_path / "A.lean").learnt_weights
