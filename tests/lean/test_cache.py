"""A folder of the cache is whole or absent, whatever happens to the process that makes it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.commands import wait_until

from tacwright.core.errors import SetupError
from tacwright.lean.cache import make_once

STALLS_HALFWAY = """
import sys
from pathlib import Path
from tacwright.lean.cache import make_once

def make(staging):
    (staging / "first").touch()
    print("halfway", flush=True)
    input()
    (staging / "second").touch()

make_once(Path(sys.argv[1]), make, print)
"""


@contextmanager
def halfway(folder):
    """Another process that is making `folder`. It finishes when it is sent a line."""
    command = [sys.executable, "-c", STALLS_HALFWAY, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as maker:
        try:
            assert maker.stdout.readline() == b"halfway\n"
            yield maker
        finally:
            maker.kill()


def make_whole(staging):
    (staging / "whole").touch()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_what_is_made_is_not_made_again(tmp_path):
    make_once(tmp_path / "made", make_whole, print)
    assert names(make_once(tmp_path / "made", pytest.fail, pytest.fail)) == ["whole"]


def test_ctrl_c_leaves_nothing(tmp_path):
    def interrupted(staging):
        make_whole(staging)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_once(tmp_path / "made", interrupted, print)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_the_work_of_a_killed_process_is_thrown_away(tmp_path):
    with halfway(tmp_path / "made") as maker:
        maker.kill()
    assert not (tmp_path / "made").exists()
    assert names(make_once(tmp_path / "made", make_whole, print)) == ["whole"]
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["made"]


@pytest.mark.parametrize("survives", [True, False])
def test_a_second_process_waits_for_the_first_and_takes_over_if_it_dies(tmp_path, survives):
    notes = []
    with ThreadPoolExecutor(1) as thread, halfway(tmp_path / "made") as maker:
        second = thread.submit(make_once, tmp_path / "made", make_whole, notes.append)
        wait_until(lambda: notes)
        assert "Waiting" in notes[0]
        assert not (tmp_path / "made").exists()
        if survives:
            maker.communicate(b"\n")
    assert names(second.result()) == (["first", "second"] if survives else ["whole"])


def test_a_cache_that_cannot_be_written_says_how_to_move_it(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="TACWRIGHT_CACHE"):
        make_once(tmp_path / "file" / "made", make_whole, print)
