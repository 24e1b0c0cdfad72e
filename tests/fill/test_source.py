"""Nothing but the holes changes, and a file is replaced whole or not at all."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tacwright.core.errors import InputError
from tacwright.core.holes import Edit
from tacwright.fill.results import FileResult
from tacwright.fill.source import Source, lean_files

AWKWARD = ["\n", "\r\n", "\r", "\t", " ", "a", "é", "⊢", "𝔞", "\ufeff", "\x0c", "\x85", "\u2028"]
between_holes = st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
proofs = st.sampled_from(["rfl", "by\n  simp\n  · exact 𝔥", None])


def edits_of(source, replacements):
    holes = re.finditer(b"sorry", source.text.encode())
    return [
        Edit(*hole.span(), "", proof, "")
        for hole, proof in zip(holes, replacements, strict=True)
        if proof is not None
    ]


@settings(max_examples=400)
@given(st.booleans(), between_holes, st.lists(st.tuples(proofs, between_holes), max_size=5))
def test_nothing_but_the_holes_changes(marked, opening, holes):
    opening = "\ufeff" * marked + opening
    source = Source(Path("A.lean"), opening + "".join("sorry" + rest for _, rest in holes))
    edited = source.edited(edits_of(source, [proof for proof, _ in holes]))
    expected = re.escape(opening) + "".join(
        "\r?\n".join(map(re.escape, (proof or "sorry").split("\n"))) + re.escape(rest)
        for proof, rest in holes
    )
    assert re.fullmatch(expected, edited)


@pytest.mark.parametrize(
    ("original", "edited"),
    [
        ("sorry\r\nsorry\n", "a\r\nb\r\na\nb\n"),
        ("\ufeffsorry\r\nsorry", "\ufeffa\r\nb\r\na\r\nb"),
        ("sorry sorry", "a\nb a\nb"),
    ],
)
def test_new_lines_end_as_the_line_of_their_hole_does(original, edited):
    source = Source(Path("A.lean"), original)
    assert source.edited(edits_of(source, ["a\nb"] * 2)) == edited


@pytest.fixture
def file(tmp_path):
    (tmp_path / "A.lean").write_text("old")
    return tmp_path / "A.lean"


def test_a_write_replaces_the_file_in_one_step_and_keeps_its_mode(file):
    file.chmod(0o640)
    with file.open() as reader:
        Source(file, "old").write("new")
        assert reader.read() == "old"
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o640)
    assert list(file.parent.iterdir()) == [file]


def test_a_write_goes_through_a_link(file):
    link = file.with_name("Link.lean")
    link.symlink_to(file)
    Source(link, "old").write("new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")


def test_a_file_that_changed_or_went_is_not_written(file):
    with pytest.raises(InputError, match=r"A\.lean: not written, since it changed"):
        Source(file, "older").write("new")
    assert file.read_text() == "old"
    file.unlink()
    with pytest.raises(InputError, match=r"A\.lean: not written"):
        Source(file, "old").write("new")
    assert not list(file.parent.iterdir())


def test_a_full_disk_loses_nothing(file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        Source(file, "old").write("new")
    assert (file.read_text(), list(file.parent.iterdir())) == ("old", [file])


def test_a_read_only_file_is_not_written(file):
    file.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        Source(file, "old").write("new")
    assert file.read_text() == "old"


def test_a_folder_gives_its_lean_files_in_order(tmp_path):
    for name in ["b/C.lean", "A.lean", "lakefile.lean", ".lake/D.lean", ".#A.lean", "notes.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert lean_files(tmp_path) == [tmp_path / "A.lean", tmp_path / "b/C.lean"]


def test_a_diff_breaks_lines_only_where_patch_does():
    result = FileResult(path=Path("A.lean"), original="a\x0cb\r\nsorry", edited="a\x0cb\r\nrfl")
    assert result.diff() == (
        "--- A.lean\n+++ A.lean\n@@ -1,2 +1,2 @@\n a\x0cb\r\n"
        "-sorry\n\\ No newline at end of file\n+rfl\n\\ No newline at end of file\n"
    )
