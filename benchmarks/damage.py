"""Damages a proof in the ways that language models do. A proof is tactics at column 0."""

import re
import textwrap
from collections.abc import Callable
from random import Random

_LEMMA = re.compile(r"(?<![\w.'])(?:[A-Z]\w*\.)*(?!h|ih)[a-z][A-Za-z]*(?:_[A-Za-z]+)+(?![\w'.])")
_TACTIC_WORDS = re.compile(r"simp_|by_|fun_|rename_|all_|any_|norm_|split_|push_|exact_|ac_|termi")
_CLOSERS = ("omega", "simp", "rfl", "linarith", "aesop", "decide", "simp_all", "exact this")
_BRANCH = re.compile(r"( *)(?:· |\| .*?=>(?: |$))")


def wrong_name(proof: str, random: Random) -> str | None:
    """One lemma has its words in another order, one too few, or one too many."""
    names = [found for found in _LEMMA.finditer(proof) if not _TACTIC_WORDS.match(found[0])]
    if not names:
        return None
    found = random.choice(names)
    space, dot, last = found[0].rpartition(".")
    words = last.split("_")
    at = random.randrange(len(words) - 1)
    swapped = [*words[:at], words[at + 1], words[at], *words[at + 2 :]]
    longer = [*words, random.choice(["eq", "iff", "left", "self"])]
    changed = random.choice([swapped, longer, words[:-1] if len(words) > 2 else swapped])
    return f"{proof[: found.start()]}{space}{dot}{'_'.join(changed)}{proof[found.end() :]}"


def wrong_closer(proof: str, random: Random) -> str | None:
    """The last tactic of one branch is another."""
    lines, places = proof.split("\n"), []
    for number, line in enumerate(lines):
        branch = _BRANCH.match(line)
        start = branch.end() if branch else _margin(line)
        following = lines[number + 1] if number + 1 < len(lines) else None
        is_last = following is None or _margin(following) < start
        is_whole = line.count("[") == line.count("]") and line.count("(") == line.count(")")
        is_tactic = re.match(r"(simp|exact|rw|omega|rfl|grind|apply|assumption)", line[start:])
        if is_last and is_whole and is_tactic:
            places.append((number, start))
    if not places:
        return None
    number, start = random.choice(places)
    lines[number] = lines[number][:start] + random.choice(_CLOSERS)
    return "\n".join(lines)


def missing_case(proof: str, random: Random) -> str | None:
    """One alternative is left out, or the last of some bullets."""
    lines, spans = proof.split("\n"), []
    for first, line in enumerate(lines):
        if _BRANCH.match(line):
            later = range(first + 1, len(lines))
            stop = next((n for n in later if _margin(lines[n]) <= _margin(line)), len(lines))
            goes_on = stop < len(lines) and lines[stop].startswith(line[: _margin(line) + 1])
            if line.lstrip().startswith("|") or not goes_on:
                spans.append((first, stop))
    if not spans:
        return None
    first, stop = random.choice(spans)
    return "\n".join(lines[:first] + lines[stop:])


def lean_3(proof: str, random: Random) -> str | None:
    """All of it is in Lean 3's syntax, and has its lower-case namespaces."""
    text = re.sub(r"\bfun ([^=\n]*?) =>", r"λ \1,", proof)
    text = re.sub(r"\b(Nat|Int|List|Option|Or|And|Eq|Set)\.", lambda m: m[0].lower(), text)
    text = re.sub(r"\brw \[([^\[\],\n]+)\]", r"rw \1", text).replace("?_", "_")
    return f"begin\n{textwrap.indent(_sequence(text), '  ')}\nend"


def _sequence(block: str) -> str:
    steps = re.split(r"\n(?=[^\s|])", textwrap.dedent(block).strip("\n"))
    return ",\n".join(map(_step, steps))


def _step(step: str) -> str:
    if step.startswith("· "):
        return _braces(" " + step[1:])
    head, *arms = re.split(r"\n *(?=\| )", step)
    cases = [re.fullmatch(r"\| @?\w+([\w' ]*?) =>(.*)", arm, re.DOTALL) for arm in arms]
    is_flat = all(f"\n{arm}" in step for arm in arms)
    if is_flat and cases and all(cases) and re.fullmatch(r"(induction|cases) .* with", head):
        names = "".join(case[1] for case in cases if case)
        opening = f"{head}{names}" if names else head.removesuffix(" with")
        bodies = (case[2] if case[2][0] == "\n" else " " + case[2] for case in cases if case)
        return ",\n".join([opening, *map(_braces, bodies)])
    if found := re.fullmatch(r"(have .* : .*) := by\n((?s:.*))", step):
        return f"{found[1]},\n{_braces(found[2])}"
    return "refl" if step == "rfl" else step.replace("; ", ", ").replace(" <;>", ";")


def _braces(block: str) -> str:
    return "{" + textwrap.indent(_sequence(block), "  ")[1:] + " }"


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())


DAMAGES: dict[str, Callable[[str, Random], str | None]] = {
    "missing case": missing_case,
    "wrong name": wrong_name,
    "wrong closer": wrong_closer,
    "Lean 3": lean_3,
}
