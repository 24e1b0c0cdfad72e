"""Finds the object that `python:module:name` stands for."""

import importlib
import os
import pickle
import re
import sys
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path

from tacwright.core.errors import InputError, ModelUnavailable
from tacwright.core.plugin import PREFIX, Plugin
from tacwright.core.tables import suggestion

_NAME = re.compile(rf"{PREFIX}([\w-]+(?:\.[\w-]+)*):(\w+(?:\.\w+)*)")
_OURS = str(Path(__file__).parent)
_TRACEBACK_CHARACTERS = 8_000


def load(plugin: Plugin, role: str) -> object:
    """A class is instantiated, with no arguments. An error here stops the run before it starts."""
    try:
        found = plugin.given if plugin.given is not None else _fetch(plugin, role)
        return found() if isinstance(found, type) else found
    except (InputError, ModelUnavailable):
        raise
    except (Exception, SystemExit) as error:
        raise ModelUnavailable(f"--{role} {plugin}: loading it {raised(error)}") from error


def raised(error: BaseException) -> str:
    """The end of a sentence about an error in a user's code, and then its traceback."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith((_OURS, "<frozen importlib"))
        and frame.filename != importlib.__file__
    ]
    summary = "".join(report.format_exception_only()).strip().splitlines()[-1]
    text = f"raised {summary[:400]}\n{''.join(report.format())[-_TRACEBACK_CHARACTERS:]}"
    return text.rstrip().encode(errors="backslashreplace").decode()


def portable(plugin: Plugin, role: str, dumps: Callable[[object], bytes]) -> Plugin:
    """`plugin` for another process. It must have been loaded in this one."""
    sent = Plugin(plugin)
    module = sys.modules.get(plugin.split(":")[1])
    if module and module.__spec__ and (file := getattr(module, "__file__", None)):
        depth = module.__spec__.name.count(".") + hasattr(module, "__path__")
        sent.folders = (str(Path(file).absolute().parents[depth]),)
    if plugin.given is not None:
        try:
            sent.packed = dumps(plugin.given)
        except Exception as error:
            raise InputError(
                f"{role}: the object cannot be sent to the cluster ({error}); put it in a module, "
                f"and name it as {PREFIX}module:name"
            ) from error
    return sent


def _fetch(plugin: Plugin, role: str) -> object:
    # They come first for this import alone, so that a file there never stands in for a library
    # that Tacwright itself imports later.
    folders = [f for f in (*plugin.folders, os.fspath(Path.cwd())) if f not in sys.path]
    sys.path[:0] = folders
    importlib.invalidate_caches()
    try:
        return pickle.loads(plugin.packed) if plugin.packed else _import(plugin, role)
    finally:
        for folder in folders:
            sys.path.remove(folder)
        sys.path += folders


def _import(plugin: Plugin, role: str) -> object:
    place = f"--{role} {plugin}"
    if not (parts := _NAME.fullmatch(plugin)) or parts[1].endswith(".py"):
        raise InputError(
            f"{place}: write {PREFIX}module:name, as in {PREFIX}my_search:{role} for the function "
            f"`{role}` of my_search.py"
        )
    try:
        module = importlib.import_module(parts[1])
    except ModuleNotFoundError as error:
        if not f"{parts[1]}.".startswith(f"{error.name}."):
            raise
        raise ModelUnavailable(
            f"{place}: there is no module `{parts[1]}` in {Path.cwd()}, on PYTHONPATH, "
            "or among the installed packages"
        ) from None
    try:
        return reduce(getattr, parts[2].split("."), module)
    except AttributeError:
        where = getattr(module, "__file__", None) or parts[1]
        raise ModelUnavailable(
            f"{place}: {where} has no `{parts[2]}`{suggestion(parts[2], dir(module))}"
        ) from None
