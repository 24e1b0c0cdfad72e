"""Training in child processes."""

import asyncio
import subprocess
import sys

import psutil
import pytest
from support.commands import has_ended, wait_until
from support.training import STEPS, trained

from tacwright.core.errors import SetupError
from tacwright.learning.training import NothingToLearn


def scripted(code):
    """A launcher whose child does its work with `code`, and so needs no torch."""
    return [
        sys.executable,
        "-c",
        "import os, subprocess, sys, time\n"
        "from tacwright.learning.training import NothingToLearn, launch\n"
        f"def work(job, watch): {code}\n"
        "sys.exit(launch.as_child(sys.argv[-1], work))",
    ]


async def test_cancelling_ends_the_launcher_and_its_workers(llama, tmp_path):
    worker = "subprocess.Popen(['sleep', '900'], start_new_session=True)"
    launcher = scripted(f"watch.notify(str({worker}.pid)); time.sleep(900)")
    said = asyncio.Queue()
    task = asyncio.create_task(
        trained(tmp_path / "out", STEPS, llama.folder, launcher=launcher, notify=said.put_nowait)
    )
    child = psutil.Process(int(await asyncio.wait_for(said.get(), 300)))
    parent = child.parent()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    wait_until(lambda: has_ended(child) and has_ended(parent), 60)


def test_children_end_when_their_parent_is_killed():
    code = (
        "import asyncio, functools, pathlib, sys\n"
        "from tacwright.learning.training import Training, TrainingJob, launch\n"
        "job = TrainingJob('policy', pathlib.Path(), None, '', pathlib.Path(), '', Training())\n"
        "asyncio.run(launch.in_children(sys.argv[1:], job, functools.partial(print, flush=True)))"
    )
    launcher = scripted("watch.notify(str(os.getpid())); time.sleep(900)")
    with subprocess.Popen(
        [sys.executable, "-c", code, *launcher], stdout=subprocess.PIPE
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    wait_until(lambda: has_ended(child), 60)


@pytest.mark.parametrize(
    ("launcher", "error", "message"),
    [
        (scripted("raise NothingToLearn('none fits')"), NothingToLearn, "^none fits$"),
        ([sys.executable, "-c", "1 / 0"], SetupError, "(?s)status 1.*ZeroDivisionError"),
        ([sys.executable, "-c", "pass"], SetupError, "without having trained"),
        (["no-such-launcher"], SetupError, "no-such-launcher cannot be run"),
    ],
)
async def test_a_failure_reaches_the_caller(llama, tmp_path, launcher, error, message):
    with pytest.raises(error, match=message):
        await trained(tmp_path / "out", STEPS, llama.folder, launcher=launcher)
