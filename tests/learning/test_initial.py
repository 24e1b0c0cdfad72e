import json
from random import Random

from tacwright.core.problem import Problem
from tacwright.datasets.tables import write_rows
from tacwright.extraction.reader import (
    FORMAT,
    MANIFEST,
    STEPS,
    THEOREMS,
    open_extraction,
    table_path,
)
from tacwright.extraction.records import SPLITS, ExtractedTheorem, TacticStep
from tacwright.learning.initial import InitialData, types_in
from tacwright.learning.sets import Statements
from tacwright.learning.training.sources import gather


def extraction(folder, *rows):
    """Each row is a name, a split, a claim, and the digest of its type."""
    for split in SPLITS:
        own = [row for row in rows if row[1] == split]
        theorems = [
            ExtractedTheorem(
                name, "M", "M.lean", 0, 1, split, f"theorem {name} : {claim} := by", "", "", key
            )
            for name, _, claim, key in own
        ]
        steps = [
            TacticStep(name, 0, claim, "simp", "no goals", (), -1, split)
            for name, _, claim, _ in own
        ]
        write_rows(table_path(folder, THEOREMS, split), ExtractedTheorem, theorems)
        write_rows(table_path(folder, STEPS, split), TacticStep, steps)
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT}))
    return open_extraction(folder)


def test_a_rewording_is_barred_even_if_the_held_out_name_tells_nothing(tmp_path):
    rows = ("aux", "test", "a < b", "1"), ("reworded", "train", "b > a", "1")
    both = [
        extraction(tmp_path / "one", *rows),
        extraction(tmp_path / "two", ("aux", "test", "p", "2"), ("other", "train", "q", "3")),
    ]
    for name in ("aux", "unknown"):
        barred = Statements(types_in(both))
        barred.add(Problem(name, "", f"theorem {name} : a < b := by", name))
        initial = InitialData(both, barred, None, Random(0))
        assert [example.theorem for example in initial.examples()] == ["other"]


def test_train_leaves_out_a_type_that_another_extraction_holds_out(tmp_path):
    extraction(tmp_path / "one", ("held", "test", "a < b", "1"))
    extraction(tmp_path / "two", ("reworded", "train", "b > a", "1"), ("other", "train", "q", "2"))
    data = gather("policy", [tmp_path / "one", tmp_path / "two"], [], 0, print)
    assert [example.theorem for example in data.train] == ["other"]
