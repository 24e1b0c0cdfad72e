"""The user's cache, in which a folder is either whole or absent."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from tacwright.core.errors import Notify, SetupError


def cache_folder() -> Path:
    chosen = os.environ.get("TACWRIGHT_CACHE")
    return (
        Path(chosen).expanduser().absolute()
        if chosen
        else platformdirs.user_cache_path("tacwright")
    )


def subgoal_folder() -> Path:
    """It can be set apart, so that a measurement starts from nothing and still finds Lean."""
    chosen = os.environ.get("TACWRIGHT_SUBGOAL_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else cache_folder()


def make_once(folder: Path, make: Callable[[Path], None], notify: Notify) -> Path:
    """Has `make` fill a staging folder, which then becomes `folder`, unless that exists already."""
    if folder.is_dir():
        return folder
    staging = folder.with_name(folder.name + ".partial")
    lock = FileLock(folder.with_name(folder.name + ".lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            notify(f"Waiting for another process that is making {folder}")
            lock.acquire()
        try:
            if not folder.is_dir():
                shutil.rmtree(staging, ignore_errors=True)  # Left by a process that was killed.
                staging.mkdir(exist_ok=True)
                make(staging)
                staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            lock.release()
    except OSError as error:
        raise SetupError(
            f"{folder}: cannot be made: {error}. Set TACWRIGHT_CACHE to a folder that has room."
        ) from error
    return folder
