"""What a Lake package declares and `lake setup-file` does not tell: the arguments that `lake build`
gives Lean, and the modules whose files are symbolic links."""

import argparse
import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacwright.core.errors import SetupError

Name = tuple[str, ...]
Table = Mapping[str, Any]

ERROR_KINDS = "weak.tacwright.errorKinds"
"""The option that carries `lean -E` to the worker. A Lean that does not know it passes it over."""
_STRING_OR_DOTTED_KEY = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w.-])((?:[\w-]+\.)+[\w-]+)(?= = )')


@dataclass(frozen=True, slots=True)
class LeanArguments:
    """Those of `lean` that can change a verdict."""

    options: dict[str, str]
    dynlibs: tuple[str, ...]
    plugins: tuple[str, ...]
    """Each as the JSON that Lake would give."""


@dataclass(frozen=True, slots=True)
class Build:
    """How Lake builds one file."""

    module: str | None
    """None for a text in no library, which gets what `lake lean` would give it."""
    options: dict[str, str]
    arguments: LeanArguments


class Package:
    def __init__(self, folder: Path, table: Table) -> None:
        """`table` is a lakefile.toml that Lake has accepted."""
        self._folder, self._table = folder, table

    @classmethod
    def of_translation(cls, folder: Path, text: str) -> "Package":
        """From what `lake translate-config` wrote."""
        try:
            return cls(folder, tomllib.loads(quoted_keys(text)))
        except tomllib.TOMLDecodeError as error:
            raise SetupError(f"{folder}: Lake's account of its lakefile: {error}") from None

    def outside(self) -> Build:
        table = self._table
        return Build(None, _options(table), self._arguments(table.get("moreLeanArgs", ())))

    def build(self, file: Path) -> Build | None:
        """None if no library or executable has the file. Links are not followed."""
        package = self._table
        # Of two targets that have a module, Lake takes the later.
        for kind in ("lean_lib", "lean_exe"):
            for target in reversed(package.get(kind, ())):
                module = self._module(file, target)
                if module and (_is_in_library if kind == "lean_lib" else _is_root)(module, target):
                    tables = (package, target)
                    debug = any(table.get("buildType") == "debug" for table in tables)
                    options = {"debugAssertions": "true"} if debug else {}
                    words = [
                        word
                        for key in ("weakLeanArgs", "moreLeanArgs")
                        for table in tables
                        for word in table.get(key, ())
                    ]
                    options |= _options(package) | _options(target)
                    return Build(spelt(module), options, self._arguments(words))
        return None

    def source_folders(self) -> list[Path]:
        targets = (*self._table.get("lean_lib", ()), *self._table.get("lean_exe", ()))
        return list(map(self._sources, targets))

    def _sources(self, target: Table) -> Path:
        return Path(self._folder, self._table.get("srcDir", ""), target.get("srcDir", ""))

    def _module(self, file: Path, target: Table) -> Name | None:
        folder = self._sources(target)
        for sources in (folder, folder.resolve()):
            if file.is_relative_to(sources):
                return file.relative_to(sources).with_suffix("").parts
        return None

    def _arguments(self, words: Sequence[str]) -> LeanArguments:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        for flags in (["-D"], ["-E", "--error"], ["-l", "--load-dynlib"], ["-p", "--plugin"]):
            parser.add_argument(*flags, dest=flags[0][1], action="append", default=[])
        try:
            found, _ = parser.parse_known_args(words)
        except argparse.ArgumentError as error:
            raise SetupError(
                f"{self._folder}: the lakefile's arguments for Lean: {error}"
            ) from None
        options = dict(setting.partition("=")[::2] for setting in found.D)
        if found.E:
            options[ERROR_KINDS] = " ".join(found.E)
        plugins = (
            json.dumps({"path": path, "initFn": function} if function else path)
            for path, _, function in (plugin.partition("=") for plugin in found.p)
        )
        return LeanArguments(options, tuple(found.l), tuple(plugins))


def quoted_keys(translation: str) -> str:
    """Lake writes the options `a` and `a.b` as keys that TOML takes together only in quotes."""
    return _STRING_OR_DOTTED_KEY.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], translation)


def option_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def name_parts(name: str) -> Name:
    return tuple(part.strip("«»") for part in re.findall(r"«[^»]*»|[^.]+", name))


def spelt(name: Name) -> str:
    return ".".join(part if part.isidentifier() else f"«{part}»" for part in name)


def _options(table: Table) -> dict[str, str]:
    def flat(value: object, name: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from flat(inner, f"{name}.{key}" if name else key)
        else:
            yield name, option_text(value)

    given = table.get("leanOptions", {})
    if isinstance(given, list):
        given = dict(
            (p[0], p[1]) if isinstance(p, list) else (p["name"], p["value"]) for p in given
        )
    return dict(flat(given, ""))


def _is_root(module: Name, executable: Table) -> bool:
    return module == name_parts(executable.get("root", executable["name"]))


def _is_in_library(module: Name, library: Table) -> bool:
    roots = library.get("roots", [library["name"]])
    globs = library.get("globs", roots)
    globs = [globs] if isinstance(globs, str) else globs

    def is_globbed(name: Name) -> bool:
        return any(_matches(name_parts(glob), name) for glob in globs)

    above = (root for root in map(name_parts, roots) if module[: len(root)] == root)
    return is_globbed(module) or any(map(is_globbed, above))


def _matches(glob: Name, name: Name) -> bool:
    *stem, last = glob
    if last not in ("*", "+"):
        return name == glob
    return name[: len(stem)] == tuple(stem) and (last == "*" or len(name) > len(stem))
