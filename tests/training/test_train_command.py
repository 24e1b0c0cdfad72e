"""`tacwright train`: what it takes as data, what it prints, and what it refuses."""

import json
import re
import subprocess
import sys
from dataclasses import asdict, replace

import pytest
from support.commands import write_records
from support.runs import make_run, problem
from support.training import STEPS
from typer.testing import CliRunner

from tacwright.cli.app import app
from tacwright.core.errors import InputError, TacwrightError
from tacwright.core.states import Failure
from tacwright.datasets.tables import write_rows
from tacwright.extraction.reader import FORMAT, MANIFEST, THEOREMS, table_path
from tacwright.extraction.reader import STEPS as STEP_TABLE
from tacwright.extraction.records import SPLITS, ExtractedTheorem, TacticStep
from tacwright.learning.examples import Comparison, Preference, TacticExample
from tacwright.learning.training.sources import gather
from tacwright.runs.trace import Trace, TracedEdge, TracedNode


def command(*arguments):
    done = CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def gathered(kind, *paths, validation=()):
    return gather(kind, paths, validation, 0, lambda _: None)


@pytest.fixture
def extraction(tmp_path):
    """Each split has a theorem of its name, whose proof has two branches."""
    folder = tmp_path / "extraction"
    for split in SPLITS:
        root, left, right = (f"⊢ {split} {name}" for name in ("root", "left", "right"))
        steps = [
            TacticStep(split, 0, root, "constructor", f"{left}\n\n{right}", (), -1, split),
            TacticStep(split, 1, left, "rfl", "no goals", ("constructor",), 0, split),
            TacticStep(split, 2, right, "exact it", "no goals", ("constructor",), 0, split, False),
        ]
        theorem = ExtractedTheorem(split, "M", "M.lean", 0, 1, split, "", "", root, split)
        write_rows(table_path(folder, STEP_TABLE, split), TacticStep, steps)
        write_rows(table_path(folder, THEOREMS, split), ExtractedTheorem, [theorem])
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT}))
    return folder


@pytest.fixture
def run(tmp_path):
    """Only `a` may be learnt from. The extraction holds out the theorem `validation`."""
    table = {"a": "PP", "unaudited": "uu", "validation": "P."}
    table[replace(problem("tested"), split="test")] = "P."
    edges = TracedEdge("bad", 0, 0, failure=Failure.ERROR), TracedEdge("good", 0, 0)
    traces = {
        (name, number): Trace((TracedNode((f"⊢ {name}",), edges=edges, best=1),), name=name)
        for name in ("a", "unaudited", "validation", "tested")
        for number in (0, 1)
    }
    return make_run(tmp_path / "run", table, traces=traces)


def test_only_audited_proofs_that_are_not_held_out_are_learnt(extraction, run):
    data = gathered("policy", extraction, run)
    assert data.train == [
        TacticExample("train", "⊢ train root", "constructor"),
        TacticExample("train", "⊢ train left", "rfl", ("constructor",)),
        TacticExample("a", "⊢ a", "good"),
    ]
    assert [step.state for step in data.validation] == ["⊢ validation root", "⊢ validation left"]
    assert Preference("a", "⊢ a", "good", "bad") in gathered("dpo", run).train
    assert "tested" in {step.theorem for step in gathered("dpo", run, validation=[run]).validation}


def test_the_critic_gets_the_cleaned_pairs_of_each_branch(extraction):
    assert gathered("critic", extraction).train == [
        Comparison("train", "⊢ train left", "⊢ train root"),
        Comparison("train", "⊢ train right", "⊢ train root"),
    ]


def test_files_are_taken_as_they_are(tmp_path):
    write_rows(tmp_path / "a.parquet", TacticExample, STEPS)
    records = [asdict(STEPS[0]), {"State": "s", "tactic": "t", "weight": None, "other": {}}]
    data = gathered("policy", tmp_path / "a.parquet", write_records(tmp_path / "b.jsonl", records))
    assert data.train == [*STEPS, STEPS[0], TacticExample("", "s", "t")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"state": "s"}', "needs `state` and `tactic`, or `prompt` and `completion`; this one"),
        ('{"state": "s", "tactic": 3}', "`tactic` must be a string, not a number"),
        ('{"state": " ", "tactic": "t"}', "`state` is empty"),
        (r'{"state": "\ud800", "tactic": "t"}', "`state` is not UTF-8"),
        ('{"state": "s", "tactic": "t", "weight": -1}', "`weight` must be 0 or more"),
        ('{"state": "s", "tactic": "t", "weight": "1"}', "`weight` must be a number"),
        ('{"state": "s", "tactic": "t", "before": "a"}', "`before` must be a list"),
        ('{"state": "s", "tactic": "t", "before": [1]}', "`before` has an item that must be"),
        ('{"prompt": "p", "completion": "c"}', "One training takes one kind"),
        ('{"state": ', "not JSON"),
    ],
)
def test_a_bad_row_is_named(tmp_path, line, cause):
    path = tmp_path / "data.jsonl"
    path.write_text(f'{{"state": "s", "tactic": "t"}}\n{line}\n')
    with pytest.raises(InputError, match=f"data.jsonl:2: .*{re.escape(cause)}"):
        gathered("policy", path)


def test_the_three_trainers_follow_each_other(extraction, run, tmp_path):
    policy = tmp_path / "policy"
    shape = ["--scratch", "--hidden", 12, "--layers", 1, "--format", "internlm-step"]
    first = json.loads(command("policy", extraction, run, *shape, "--out", policy, "--json"))
    assert (first["examples"], first["validation_examples"], first["too_long"]) == (3, 2, 0)
    assert first["validation_loss"] > 0
    again = command("policy", extraction, run, *shape, "--out", policy, "--json")
    assert json.loads(again) == first

    said = command("critic", extraction, "--base", policy, "--out", tmp_path / "critic")
    assert re.search(r"2 examples .*\n.*2 held-out examples, .*% in the right order", said)
    last = json.loads(command("dpo", run, "--base", policy, "--out", tmp_path / "dpo", "--json"))
    assert (last["format"], last["examples"]) == ("internlm-step", 2)
    settings = json.loads((tmp_path / "dpo/training.json").read_text())["settings"]
    assert [settings[name] for name in ("batch", "rate", "final_rate", "beta")] == pytest.approx(
        [16, 5e-6, 5e-7, 10]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("policy DATA", "give --base MODEL, or --scratch"),
        ("policy DATA --scratch --base x", "not both"),
        ("policy DATA --base x --layers 2", "--layers shapes a new model"),
        ("policy DATA --scratch --hidden 100", "--hidden must be a multiple of twice --heads"),
        ("policy DATA --scratch --lora 4", "LoRA adapts a trained model"),
        ("policy DATA --scratch --batch 0", "--batch: .*, not 0"),
        ("policy DATA --scratch --rate nan", "--rate: .*, not nan"),
        ("policy DATA --scratch --final-rate 1", "--final-rate must not be above --rate"),
        ("policy DATA --scratch --format nope", "--format nope: no such format"),
        ("policy DATA --scratch --format stp", "the format stp does not suit"),
        ("policy DATA --base ./nowhere", "./nowhere: there is no such folder"),
        ("policy DATA/steps --scratch", "neither a finished extraction nor a run"),
        ("policy DATA/nothing --scratch", "nothing: cannot be read"),
        ("dpo DATA --base x", "DPO needs tactics that Lean refused"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing(extraction, tmp_path, arguments, cause):
    words = [word.replace("DATA", str(extraction)) for word in arguments.split()]
    with pytest.raises(TacwrightError, match=cause):
        command(*words, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_named_without_importing_torch():
    code = (
        "import sys; sys.modules['peft'] = None\n"
        "from tacwright.cli import main\n"
        "try: main()\n"
        "finally: assert 'torch' not in sys.modules"
    )
    arguments = ["train", "policy", "data", "--scratch", "--out", "out"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 2
    assert "needs peft. Install the trainers with `pip install 'tacwright[train]'`" in done.stderr
