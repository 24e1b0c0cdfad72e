"""Shorter and plainer forms of a proof's first steps. They go by the text, and may be wrong."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tacwright.core.script import OPEN_ARM, script
from tacwright.core.states import Proof
from tacwright.search.tidy.syntax import WIDTH, TacticCall, split_have, split_list

_LISTING = re.compile(
    r"\b(?:simp_all|simpa|simp|grind|rw|norm_num|n?linarith|field_simp)(?: only)? \["
    r"|\bsolve_by_elim(?: \(maxDepth := \d+\))? \["
    r"|\baesop \(add (?:simp|unsafe) \["
)
_PLAINER = [
    (re.compile(pattern), plainer)
    for pattern, plainer in (
        (r" generalizing(?: (?!with\b)[^\s<]+)+", ""),
        (r" <;> assumption\Z", ""),
        (r"\bsimp_all\b", "simp"),
        (r" \+\w+", ""),
        (r" \(maxDepth := \d+\)", ""),
        (r" at \*", ""),
        (r"(?<=\baesop) \(add \w+ \[[^]]*\]\)", ""),
        (r"\Aapply (\S+)\Z", r"exact \1"),
    )
]
_JOINABLE = [
    (re.compile(first), re.compile(second), joined)
    for first, second, joined in (
        (r"rw \[(.*)\]", r"rw \[(.*)\]", "rw [{}, {}]"),
        (r"intro (.*)", r"intro (.*)", "intro {} {}"),
        (r"unfold ([^ ]*)", r"(simp|simp_all|grind)", "{1} [{0}]"),
        (r"apply (\S*)", r"exact (\S*)", "exact {} {}"),
        (r"refine ⟨(.*), \?_⟩", r"exact (.*)", "exact ⟨{}, {}⟩"),
        (r"refine ⟨(.*), \?_⟩", r"(rfl)", "exact ⟨{}, {}⟩"),
    )
]


def without_first_step(proof: Proof) -> Iterator[Proof]:
    """This is also what drops a `have` that nothing uses."""
    below = [*proof.children, *(grandchild for c in proof.children for grandchild in c.children)]
    yield from sorted(below, key=lambda part: part.size)


def joined(proof: Proof) -> Iterator[Proof]:
    """The first step as one with the next, or with all of its branches."""
    if len(proof.children) == 1:
        child = proof.children[0]
        for first, second, both in _JOINABLE:
            if (one := first.fullmatch(proof.tactic)) and (two := second.fullmatch(child.tactic)):
                yield replace(child, tactic=both.format(one[1], two[1]))
        return
    head = proof.tactic.partition(" with\n")[0] if OPEN_ARM in proof.tactic else proof.tactic
    for closer in _common_closers(proof.children) if "\n" not in head else ():
        fits = len(head) + len(closer) < WIDTH - 5
        if fits or len(closer) < WIDTH:
            yield Proof(f"{head} <;> {closer}" if fits else f"{head} <;>\n  {closer}")


def _common_closers(branches: tuple[Proof, ...]) -> Iterator[str]:
    """Tactics of one line that may do the work of every branch."""
    scripts = [script(branch) for branch in branches]
    if any(len(lines) > 1 for lines in scripts):
        is_straight = all(line[:1].isalpha() and " := " not in line for line in scripts[0])
        if is_straight and all(lines == scripts[0] for lines in scripts):
            yield f"({'; '.join(scripts[0])})"
        return
    closers = sorted({lines[0] for lines in scripts}, key=lambda closer: (len(closer), closer))
    yield from closers
    calls = [call for closer in closers if (call := TacticCall.read(closer))]
    items = [item for call in calls for item in call.items]
    yield from (call.with_items(items).text for call in calls)


def merged_simp(proof: Proof) -> Iterator[Proof]:
    """A `simp` and the last step, which follows it, as one."""
    simp = TacticCall.read(proof.tactic)
    if not simp or not simp.is_flexible or len(proof.children) != 1 or proof.children[0].children:
        return
    last = proof.children[0].tactic
    simpa = replace(simp, name="simpa", place="").text
    if last == "assumption" and not simp.place:
        yield Proof(simpa)
    elif re.fullmatch(r"exact .*", last):
        yield Proof(f"{simpa} using {last.removeprefix('exact ')}")
    if call := TacticCall.read("grind" if last == "omega" else last):
        both = call.with_items([*simp.items, *call.items])
        yield Proof(both.text)
        if call.name == "simp":
            yield Proof(replace(both, name="simp_all", place="").text)


def plainer(proof: Proof) -> Iterator[Proof]:
    """The first step with fewer lemmas or options. The steps inside a `have` get their own turn."""
    if not split_have(proof.tactic):
        yield from (replace(proof, tactic=tactic) for tactic in _plainer(proof.tactic))


def _plainer(tactic: str) -> Iterator[str]:
    for listing in _LISTING.finditer(tactic):
        items, end = split_list(tactic, listing.end())
        start, rest = tactic[: listing.end()], tactic[end:]
        half = len(items) // 2
        shorter = [[], items[:half], items[half:]] if half > 1 else [[]]
        if half > 3:
            # Of a long list only a few are needed, and they may lie in both halves.
            part = len(items) // 4
            shorter += [items[:i] + items[i + part :] for i in range(0, len(items), part)][::-1]
        shorter += [items[:i] + items[i + 1 :] for i in reversed(range(len(items)))]
        for kept in shorter if items else []:
            yield start + ", ".join(kept) + rest if kept else start.removesuffix(" [") + rest[1:]
    for pattern, replacement in _PLAINER:
        if pattern.search(tactic):
            yield pattern.sub(replacement, tactic)
