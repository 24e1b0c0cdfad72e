"""Asks Lake how a project's texts are elaborated, and again when its answer may have changed."""

import json
import os
import subprocess
import tempfile
import threading
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from tacwright.core.errors import Notify, SetupError
from tacwright.lean.artifacts import displaced, last_built
from tacwright.lean.header import imported_modules
from tacwright.lean.lakefile import Build, Package, name_parts, option_text
from tacwright.lean.toolchain import Toolchain
from tacwright.lean.watch import Watch, signature

LAKEFILES = ("lakefile.lean", "lakefile.toml")
_MANIFEST = "lake-manifest.json"
_LOADER = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_KEPT_ANSWERS = 8192


@dataclass(frozen=True, slots=True)
class FileSetup:
    module: str = "_stdin"
    options: tuple[tuple[str, str], ...] = ()
    dynlibs: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    """Each as the JSON that Lake gave."""
    artifacts: str = "{}"
    """As JSON, the files of each import that Lean would not find on the search path by itself."""

    @property
    def native_libraries(self) -> list[str]:
        plugins = map(json.loads, self.plugins)
        return [*self.dynlibs, *(p if isinstance(p, str) else p["path"] for p in plugins)]


@dataclass(frozen=True, slots=True)
class _Answer:
    setup: FileSetup
    warning: str
    build: int
    sources: int
    """With `build`, the stamps of the files as they were just before Lake was asked."""


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in LAKEFILES)


def _nearest_project(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if is_project(folder)), None)


def _absolute(path: Path) -> Path:
    """With its links as they are, but for those that a `..` leads out of."""
    parts = path.absolute().parts
    after = len(parts) - parts[::-1].index("..") if ".." in parts else 1
    return Path(os.path.realpath(Path(*parts[:after])), *parts[after:])


def _user_of(path: Path) -> Path | None:
    # By itself, a dependency would have Lake fetch its own dependencies all over again.
    users = (p.parent for p in path.parents if p.name == ".lake" and is_project(p.parent))
    return next(users, None) or _nearest_project(path)


def project_path(path: Path) -> Path:
    """The one name of a file. A link within a project is kept, since it is a module there."""
    path = _absolute(path)
    root = _user_of(path)
    return root.resolve() / path.relative_to(root) if root else Path(os.path.realpath(path))


def find_project(path: Path) -> Path | None:
    """The nearest Lake project that `path` lies in. A dependency's files are its user's."""
    return _user_of(project_path(path))


def split_search_path(joined: str) -> tuple[str, ...]:
    return tuple(entry for entry in joined.split(os.pathsep) if entry)


def is_built(folder: str, module: str) -> bool:
    """Under Lake's artifact cache, a build leaves a module's `.ilean` there, not its `.olean`."""
    stem = "/".join((folder, *name_parts(module)))
    # Unlike pathlib's, it does not raise for a name that is too long.
    return os.path.isfile(f"{stem}.olean") or os.path.isfile(f"{stem}.ilean")  # noqa: PTH113


class Project:
    """It holds for one state of the lakefiles; see `is_outdated`. Threads may share it."""

    def __init__(self, root: Path, toolchain: Toolchain, notify: Notify, *, lenient: bool) -> None:
        """With `lenient`, a Lake that is too old for the worker's questions is asked less."""
        self.root = root
        self._toolchain, self._notify, self._lenient = toolchain, notify, lenient
        self._read = {root / n: signature(root / n) for n in (*LAKEFILES, "lean-toolchain")}
        variables = dict(line.partition("=")[::2] for line in self._lake("env").splitlines())
        self._read[root / _MANIFEST] = signature(root / _MANIFEST)  # Lake may just have made it.
        self.search_path, self._source_path = (
            tuple(str(root / entry) for entry in split_search_path(variables.get(name, "")))
            for name in ("LEAN_PATH", "LEAN_SRC_PATH")
        )
        self.loader = tuple((name, variables[name]) for name in _LOADER if variables.get(name))
        """The variables by which one native library finds another."""
        self._artifact_cache = root / variables.get("LAKE_CACHE_DIR", ".lake/cache")
        self._built = [path for path in self.search_path if path != str(toolchain.library)]
        self._package = cache(self._read_package)
        self._sources = Watch((".lean",), many=2000)
        self._answers: dict[tuple[Path | None, str], _Answer] = {}
        self._locks = [threading.Lock() for _ in range(16)]

    def is_outdated(self) -> bool:
        return any(signature(file) != seen for file, seen in list(self._read.items()))

    def source_folders(self) -> list[Path]:
        own = [self.root]
        with suppress(SetupError):  # An older Lake cannot tell.
            own += self._package(self.root).source_folders()
        others = map(Path, self._source_path)
        return own + [path for path in others if not path.is_relative_to(self._toolchain.prefix)]

    def look_at_sources(self) -> None:
        """An edit changes no verdict until it is built, but it does call for a warning."""
        roots = sorted({name.partition(".")[0] for path in self._built for name in _listed(path)})
        # What Lake has fetched is not for editing.
        folders = {Path(f) for f in self._source_path if ".lake" not in Path(f).parts}
        places = [f"{folder}/{root}" for folder in sorted(folders) for root in roots]
        self._sources.look([place + ending for place in places for ending in ("", ".lean")])

    def setup(self, file: Path | None, header: str, build: int, *, remind: bool) -> FileSetup:
        """For a text with the imports `header`, in `file` or in none. `build` stamps the imports.

        Imports that are out of date get a warning: once, or with `remind` each time.
        """
        if file is None and not any(map(self._may_be_own, imported_modules(header))):
            header = ""
        key = file, header
        with self._locks[hash(key) % len(self._locks)]:
            sources = self._sources.last(without=str(file)) if header else 0
            answer = self._answers.get(key)
            if answer is None or (answer.build, answer.sources) != (build, sources):
                known = answer.setup if answer and answer.build == build else None
                answer, remind = _Answer(*self._ask(file, header, known), build, sources), True
                if len(self._answers) >= _KEPT_ANSWERS:
                    self._answers.clear()
                self._answers[key] = answer
        if remind and answer.warning:
            self._notify(answer.warning)
        return answer.setup

    def built_without_sorry(self, files: Iterable[Path]) -> set[Path]:
        """Those that are up to date, and of which Lean gave no such warning when it built them."""
        modules = {}
        with suppress(SetupError):
            for file in files:
                build = self._declared(project_path(file))
                options = build.options | build.arguments.options
                is_silenced = "false" in map(options.get, ("warn.sorry", "weak.warn.sorry"))
                if build.module and not is_silenced and self._log_is_clean(build.module):
                    modules[build.module] = file
        found = self.up_to_date(modules) if modules else set()
        if found is None:
            found = {name for name in modules if name in (self.up_to_date([name]) or ())}
        return {file for module, file in modules.items() if module in found}

    def up_to_date(self, names: Iterable[str]) -> set[str] | None:
        """The modules that Lake finds for them. None if any would have to be built."""
        with suppress(SetupError, ValueError):
            answer = self._setup_file(None, "\n".join(f"import {name}" for name in names))
            return set(answer.get("importArts", ()))
        return None

    def _log_is_clean(self, module: str) -> bool:
        for folder in self._built:
            with suppress(OSError, ValueError, AttributeError):
                file = Path("/".join((folder, *name_parts(module))) + ".trace")
                trace = json.loads(file.read_bytes())
                # What Lake took from a cache has a synthetic trace, with no log.
                is_whole = trace.get("synthetic") is False and "log" in trace
                return is_whole and "declaration uses" not in json.dumps(trace["log"])
        return False

    def _may_be_own(self, module: str) -> bool:
        """False for one of Lean's own, of which Lake has nothing to say."""
        is_leans = is_built(str(self._toolchain.library), module)
        return not is_leans or any(is_built(folder, module) for folder in self._built)

    def _ask(
        self, file: Path | None, header: str, known: FileSetup | None
    ) -> tuple[FileSetup, str]:
        """With the warning, if any. `known` is an earlier answer about the same built files."""
        try:
            try:
                return self._merged(file, self._setup_file(file, header)), ""
            except SetupError:
                if linked := self._with_native_libraries(file, header):
                    return self._merged(file, linked), ""
                setup = known or self._as_last_built(file)
        except (SetupError, KeyError, ValueError):
            if not self._lenient:
                raise
            return self._older_setup(file), ""
        modules = imported_modules(header)
        folders = [*self._built, str(self._toolchain.library)]
        # An import that is not built at all is reported by Lean, which names it.
        if not all(any(is_built(folder, name) for folder in folders) for name in modules):
            return setup, ""
        place = file or f"a text that imports {', '.join(filter(self._may_be_own, modules))}"
        return setup, f"{place}: not all of its imports are up to date; run `lake build`"

    def _as_last_built(self, file: Path | None) -> FileSetup:
        cached = last_built(self._built, self._artifact_cache)
        return self._merged(file, self._setup_file(file, "") | {"importArts": cached})

    def _with_native_libraries(self, file: Path | None, header: str) -> dict[str, Any] | None:
        """None unless all that is missing are the shared libraries of precompiled imports.

        `lake build` leaves those out, and no advice to run it would help. `lake lean` links them.
        """
        own = [name for name in imported_modules(header) if self._may_be_own(name)]
        with suppress(SetupError):
            if own:
                self._lake("build", "--no-build", "--no-cache", *(f"+{name}" for name in own))
                return self._setup_file(file, header, build=True)
        return None

    def _setup_file(self, file: Path | None, header: str, *, build: bool = False) -> dict[str, Any]:
        """Without `build`, it fails if an import is not up to date."""
        name = str(file or self.root / "_stdin.lean")
        flags = ["--no-cache"] if build else ["--no-cache", "--no-build"]
        answer: dict[str, Any] = json.loads(
            self._lake("setup-file", name, "-", *flags, given=_header_json(header))
        )
        return answer

    def _merged(self, file: Path | None, answer: dict[str, Any]) -> FileSetup:
        """Lake's answer is for an editor. This adds what `lake build` would do otherwise."""
        module = answer["name"]
        options = {name: option_text(value) for name, value in answer.get("options", {}).items()}
        real = file and Path(os.path.realpath(file))
        # `lake setup-file` follows a link and so loses its module, which `lake build` does not.
        build = self._declared(file if file != real else None)
        if real and build.module is None and module != "_unknown":
            build = self._declared(real)
        else:
            module = build.module or FileSetup().module
            options = {
                n: build.options[n] for n in (*options, *build.options) if n in build.options
            }
        extra = build.arguments
        artifacts = displaced(answer.get("importArts", {}), self.search_path)
        return FileSetup(
            module=module,
            options=tuple((extra.options | options).items()),
            dynlibs=(*extra.dynlibs, *answer.get("dynlibs", ())),
            plugins=(*extra.plugins, *map(json.dumps, answer.get("plugins", ()))),
            artifacts=json.dumps(artifacts, sort_keys=True),
        )

    def _declared(self, file: Path | None) -> Build:
        if file is not None:
            for folder in (_nearest_project(file.parent), self.root):
                if folder and (build := self._package(folder).build(file)):
                    return build
        return self._package(self.root).outside()

    def _read_package(self, folder: Path) -> Package:
        self._read |= {folder / name: signature(folder / name) for name in LAKEFILES}
        if not (folder / "lakefile.lean").is_file():
            with suppress(OSError, ValueError):
                return Package(folder, tomllib.loads((folder / "lakefile.toml").read_text("utf-8")))
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "lakefile.toml")
            self._lake("translate-config", "toml", str(out), f"--dir={folder}")
            return Package.of_translation(folder, out.read_text("utf-8"))

    def _older_setup(self, file: Path | None) -> FileSetup:
        """For an older Lake, which reads no header and does not name the module."""
        path = file or self.root / "_stdin.lean"
        answer = json.loads(self._lake("setup-file", str(path), "--no-build"))
        inside = path.relative_to(self.root) if path.is_relative_to(self.root) else Path("_stdin")
        options = {name: option_text(v) for name, v in answer.get("setupOptions", {}).items()}
        setup = FileSetup(".".join(inside.with_suffix("").parts))
        with suppress(SetupError, OSError):
            options = self._declared(file).arguments.options | options
        return replace(setup, options=tuple(options.items()))

    def _lake(self, *arguments: str, given: str = "") -> str:
        try:
            done = subprocess.run(
                [self._toolchain.tool("lake"), *arguments],
                cwd=self.root,
                env=self._toolchain.environment(),
                input=given + "\n",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise SetupError(f"{self.root}: Lake cannot be run: {error}") from error
        if done.returncode:
            complaint = (done.stderr or done.stdout).strip()[-600:]
            raise SetupError(f"{self.root}: `lake {arguments[0]}` failed: {complaint}")
        return done.stdout


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []


def _header_json(header: str) -> str:
    """`header` is as `import_header` gives it."""
    lines = header.split("\n")
    imports = []
    for line in lines:
        before, is_import, name = line.partition("import ")
        if is_import:
            imports.append(
                {
                    "module": name.removeprefix("all "),
                    "importAll": name.startswith("all "),
                    "isExported": "module" not in lines or "public" in before,
                    "isMeta": "meta" in before,
                }
            )
    return json.dumps({"imports": imports, "isModule": "module" in lines})
