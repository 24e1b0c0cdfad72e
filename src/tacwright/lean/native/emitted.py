"""Reads the C files that a project's build has emitted, and chooses those worth compiling."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tacwright.lean.lakefile import spelt

_DECLARATION = re.compile(
    rb"^(LEAN_EXPORT |extern )?(?:const )?(?:lean_object ?\*|u?int\d+_t|size_t|double|float) (\w+)"
    rb"(?:\(.*\);|;| = .*)$",
    re.M,
)
_INITIALIZER = re.compile(
    rb"^(LEAN_EXPORT )?lean_object\* ((?:\w+?_)??initialize_\w+)\(uint8_t", re.M
)
_BODIES = re.compile(rb"^(?:LEAN_EXPORT|static) [^=\n]*\) ?\{$", re.M)
_OF_A_PACKAGE, _OF_LEAN = "lp_", ("l_", "lean_")
_OF_TACTICS = ("l_Lean_Meta_", "l_Lean_Elab_Tactic_")
_STUB = "lean_object* {}(uint8_t builtin) {{ return lean_io_result_mk_ok(lean_box(0)); }}\n"


@dataclass(frozen=True, slots=True)
class Emitted:
    """One module's C file."""

    module: str
    olean: Path
    source: Path
    defines: frozenset[str]
    uses: frozenset[str]
    initializer: str
    imports: tuple[str, ...]
    """Their initializers."""

    @property
    def has_tactics(self) -> bool:
        return any(symbol.startswith(_OF_TACTICS) for symbol in self.uses)

    @property
    def has_externs(self) -> bool:
        """Lean emits only a wrapper for an `@[extern]`, and any name for an `@[export]`."""
        return any(
            not symbol.startswith(_OF_A_PACKAGE)
            or symbol.removesuffix("___boxed") not in self.defines
            for symbol in self.defines
        )

    @property
    def foreign(self) -> set[str]:
        return {symbol for symbol in self.uses if not symbol.startswith((_OF_A_PACKAGE, *_OF_LEAN))}


def emitted_in(search_path: Iterable[str]) -> Iterator[Emitted]:
    for folder in map(Path, search_path):
        if folder.parts[-2:] != ("lib", "lean"):
            continue
        code = folder.parents[1] / "ir"
        for source in sorted(code.rglob("*.c")):
            stem = source.relative_to(code).with_suffix("")
            if (olean := folder / f"{stem}.olean").is_file():
                yield _read(spelt(stem.parts), olean, source)


def _read(module: str, olean: Path, source: Path) -> Emitted:
    text = source.read_bytes()
    bodies = _BODIES.search(text)
    defines, uses = set[str](), set[str]()
    for mark, symbol in _DECLARATION.findall(text, 0, bodies.start() if bodies else len(text)):
        (defines if mark == b"LEAN_EXPORT " else uses).add(symbol.decode())
    calls = [(own, name.decode()) for own, name in _INITIALIZER.findall(text)]
    whole = [(own, name) for own, name in calls if name.startswith("initialize_")]
    return Emitted(
        *(module, olean, source, frozenset(defines)),
        uses=frozenset(uses - defines - {name for _, name in calls}),
        initializer=next((name for own, name in whole if own), ""),
        imports=tuple(name for own, name in whole if not own),
    )


def standalone(code: bytes) -> bytes:
    """Without its calls to its imports' initializers, which Lean runs itself, in order."""
    calls = _INITIALIZER.findall(code)
    others = {name for _, name in calls} - {name for own, name in calls if own}
    return code + "".join(_STUB.format(name.decode()) for name in sorted(others)).encode()


def worth_compiling(emitted: Iterable[Emitted]) -> Mapping[Emitted, list[str]]:
    """The modules that have tactics, and all whose code they call, each with those that it calls.

    Foreign code is left out with its callers: Lean's interpreter could not have run it.
    """
    modules = {each.initializer: each for each in emitted}
    definers = defaultdict(list)
    for module in modules.values():
        for symbol in module.defines:
            definers[symbol].append(module)
    foreign = {symbol for each in modules.values() if each.has_externs for symbol in each.foreign}

    @cache
    def beneath(initializer: str) -> set[str]:
        found, waiting = set[str](), [initializer]
        while waiting:
            new = (set(modules[waiting.pop()].imports) & modules.keys()) - found
            found |= new
            waiting += new
        return found

    @cache
    def callees(initializer: str) -> list[Emitted] | None:
        """None if it cannot be compiled."""
        module, found = modules[initializer], {}
        if module.has_externs or module.uses & foreign:
            return None
        for symbol in (symbol for symbol in module.uses if symbol.startswith(_OF_A_PACKAGE)):
            homes = definers[symbol]
            if len(homes) > 1:  # Modules that are never imported together may share a name.
                homes = [home for home in homes if home.initializer in beneath(initializer)]
            if not homes or callees(homes[0].initializer) is None:
                return None
            found[homes[0].module] = homes[0]
        return list(found.values())

    chosen: dict[Emitted, list[str]] = {}
    waiting = [module for module in modules.values() if module.has_tactics]
    while waiting:
        if (module := waiting.pop()) not in chosen and (
            called := callees(module.initializer)
        ) is not None:
            chosen[module] = sorted(each.module for each in called)
            waiting += called
    return chosen
