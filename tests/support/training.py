"""Small data for the trainers, and ways to look at what they made."""

import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tacwright.datasets.tables import write_rows
from tacwright.learning.examples import Comparison, Preference, TacticExample
from tacwright.learning.settings import Training
from tacwright.learning.training import train

STEPS = [
    TacticExample("a", "⊢ True", "trivial", weight=3.0),
    TacticExample("b", "n : Nat\n⊢ n + 0 = n", "rfl", weight=0.5),
    TacticExample("c", "a b : Nat\n⊢ a + b = b + a", "exact Nat.add_comm a b"),
    TacticExample("d", "p : Prop\nh : p\n⊢ p", "exact h", weight=2.0),
    TacticExample("e", "xs : List α\n⊢ xs ++ [] = xs", "simp"),
]
PREFERENCES = [
    Preference(step.theorem, step.state, step.tactic, wrong)
    for step in STEPS[:3]
    for wrong in ("omega", "intro x")
]
COMPARISONS = [
    Comparison("a", "no goals", STEPS[0].state),
    Comparison("a", STEPS[0].state, STEPS[1].state),
    Comparison("a", STEPS[0].state, STEPS[2].state),
    Comparison("b", STEPS[3].state, STEPS[4].state, "sibling"),
]
ROUNDING = 1e-4 * torch.cuda.is_available()
"""Between two equal trainings. A GPU adds up in any order, and a CPU in one."""
_KINDS = {Preference: "dpo", Comparison: "critic"}


async def trained(out, examples, base, *, format=None, launcher=(), notify=None, **settings):
    """The kind of training follows from the examples. `validation` is examples too."""
    record = type(examples[0])
    kind, data = _KINDS.get(record, "policy"), out.with_name(f"{out.name}.parquet")
    write_rows(data, record, examples)
    validation = None
    if held_out := settings.pop("validation", None):
        validation = out.with_name(f"{out.name}.validation.parquet")
        write_rows(validation, record, held_out)
    return await train(
        kind,
        data,
        base,
        out,
        format or ("plain" if kind == "critic" else "bfs-prover"),
        Training(**{"rate": 1e-3, **settings}),
        launcher=launcher,
        notify=notify or (lambda _: None),
        validation=validation,
    )


def weights(folder):
    return load_file(f"{folder}/model.safetensors")


def distance(one, other):
    """The largest difference of a weight between two folders."""
    one, other = weights(one), weights(other)
    assert one.keys() == other.keys()
    return max(torch.dist(one[name], other[name], float("inf")).item() for name in one)


def logged(folder, tag):
    """As TensorBoard shows it."""
    return [event.value for event in EventAccumulator(str(folder / "logs")).Reload().Scalars(tag)]


def has_snapshot(folder):
    return any(folder.glob(".unfinished/step-*"))
