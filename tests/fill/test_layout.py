"""A script keeps its shape in any hole, and the text around it stays."""

import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tacwright.core.holes import Hole
from tacwright.core.layout import layouts, place
from tacwright.fill.source import Source

AROUND = [" := ", "by ", "\n", "\r\n", "  ", "· ", "⟨", ", ", "𝔞", "=> ", "-- é", "x" * 90]
surroundings = st.lists(st.sampled_from(AROUND), max_size=5).map("".join)
SCRIPTS = [["rfl"], ["intro 𝔥", "exact 𝔥"], ["cases n with", "| zero =>", "  rfl", "| _ => rfl"]]
holes = st.tuples(st.sampled_from(SCRIPTS), st.booleans(), st.integers(0, 3), surroundings)


@settings(max_examples=200)
@given(st.sampled_from(["", "\ufeff"]), surroundings, st.lists(holes, min_size=1, max_size=4))
def test_every_layout_keeps_the_scripts_columns_and_all_else(mark, opening, cases):
    kept = [mark + opening, *(rest for *_, rest in cases)]
    source = Source(Path("A.lean"), "sorry".join(kept))
    text, fills = source.text.encode(), []
    for found, (script, is_term, choice, _) in zip(re.finditer(b"sorry", text), cases, strict=True):
        hole = Hole(0, *found.span(), 0, 0, is_term, "t", None, (), None)
        ways = list(layouts(text, hole, script))
        fills.append(ways[choice % len(ways)])
    edits = place(text, reversed(fills))
    edited = source.edited(edits)

    assert [(e.start, e.stop) for e in edits] == [(f.hole.start, f.hole.stop) for f in fills]
    filled = [r"\r?\n".join(map(re.escape, edit.text.split("\n"))) for edit in edits]
    pairs = zip(map(re.escape, kept), [*filled, ""], strict=True)
    assert re.fullmatch("".join(around + proof for around, proof in pairs), edited)

    written = opening
    for fill, edit, rest in zip(fills, edits, kept[1:], strict=True):
        column = len((written + edit.before).rpartition("\n")[2])
        assert (" " * column + edit.tactics).split("\n") == [" " * column + x for x in fill.lines]
        written += edit.text + rest
