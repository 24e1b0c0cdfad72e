"""Small changes to a failing step that need no search. Lean decides which of them is right."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise

from tacwright.core.outline import Fault, ProofPart
from tacwright.repair.patches import Patch, ProofText

UNKNOWN = re.compile(
    r"(?:[Uu]nknown (?:identifier|constant)|environment does not contain) [`']([^`\s]+)[`']"
)
_DEPRECATED = re.compile(r"[`']([^`\s]+)[`'] has been deprecated[:,] [Uu]se [`']([^`\s]+)[`']")
_OTHER_ARM = re.compile(r"alternative name [`']([^`\s]+)[`']: Expected (.*)", re.IGNORECASE)
_MISMATCH = re.compile(r"type mismatch|tactic .apply. failed", re.IGNORECASE)
_NO_FIELD = re.compile(r"`([^`]+)` is not a field of structure")
_MISSING_FIELDS = re.compile(r"Fields missing: (.*)")
_NEEDLESS = re.compile(r"no goals|made no progress|(?:redundant|unused|invalid) alternative", re.I)
_RESPELT = (
    (r"\b(simp|simp_all|simpa|dsimp|grind) only\b", r"\1"),
    (r"\Asimp\b(?!.* at )", "simp_all"),
    (r"\Asimpa\b(.*?)\s+using\b", r"simpa\1 using!"),
    (r"\Aexact\b", "simpa using"),
    (r"\Asimpa\b.*?\susing\b", "exact"),
    (r"\A(?:rw|rewrite|simp_rw)\b", "simp only"),
    (r"\A(?:rw|simp only)\b", "erw"),
    (r"\Arwa\b", "rw"),
    (r"\Aunfold (\S+)", r"simp only [\1]"),
    (r"\A(?:exact|apply) (.*)", r"apply \1 <;> assumption"),
)
"""The nearest relatives of a tactic, the one that does most like it first."""
_LONGEST_LIST = 8


def doubted_name(
    text: ProofText, fault: Fault, path: Sequence[ProofPart]
) -> tuple[str, Fault] | None:
    """With its place: one that is unknown, or the head of a term that has the wrong type."""
    if found := UNKNOWN.search(fault.text):
        return found[1], fault
    term = path[-1] if path and _MISMATCH.match(fault.text) else None
    if fault.text.startswith("typeclass instance problem is stuck"):
        # If a call does not fit its expected type, the types in its arguments stay unknown.
        step = max((n for n, part in enumerate(path) if part.role == "tactic"), default=0)
        term = next((part for part in path[step:] if part.kind == "app"), None)
    while term and term.kind in ("exact", "refine", "apply", "app") and term.children:
        term = term.children[0]
    if term and (term.role == "name" or term.kind == "dotIdent"):
        return text.of(term), Fault(term.start, term.stop, fault.text)
    return None


def other_fields(text: ProofText, faults: Sequence[Fault]) -> Iterator[Patch]:
    """A field of a structure may have been renamed. The likeliest of the missing ones is first."""
    listed = (found[1] for fault in faults if (found := _MISSING_FIELDS.match(fault.text)))
    missing = [name for names in listed for name in re.findall("`([^`]+)`", names)]
    for fault in faults:
        if found := _NO_FIELD.match(fault.text):
            for name in get_close_matches(found[1], missing, cutoff=0):
                yield Patch(fault.start, fault.stop, name)


def renamings(text: ProofText, fault: Fault, old: str, near: Sequence[str]) -> Iterator[Patch]:
    """Where the name is written as a field, as in `h.trans`, only that changes."""
    written = text.between(fault.start, fault.stop)
    last = old.rpartition(".")[2]
    for new in near:
        if old.startswith("."):
            yield Patch(fault.start, fault.stop, f".{new.rpartition('.')[2]}")
        elif old in written:
            yield Patch(fault.start, fault.stop, written.replace(old, new, 1))
        elif last in written:
            head, _, tail = written.rpartition(last)
            shown = new.rpartition(".")[2] if head.endswith(".") or written == last else new
            yield Patch(fault.start, fault.stop, head + shown + tail)


def successor(text: ProofText, fault: Fault) -> Iterator[Patch]:
    """The name that Lean gives for a deprecated one, with no more of its namespace than before."""
    if found := _DEPRECATED.search(fault.text):
        old, new, written = found[1], found[2], text.between(fault.start, fault.stop)
        space = old.removesuffix(written)
        if space != old and space and new.startswith(space):
            yield Patch(fault.start, fault.stop, new.removeprefix(space))
        yield from renamings(text, fault, old, [new])
        yield Patch(fault.start, fault.stop, new)


def removals(text: ProofText, fault: Fault, path: Sequence[ProofPart]) -> Iterator[Patch]:
    """Of the argument, the arm or the step at fault, where the message says that it is needless."""
    for outer, part in reversed([*pairwise(path)]):
        siblings = [one for one in outer.children if one.role == part.role]
        is_step = part.role == "tactic" and outer.role == "block"
        is_needless = _NEEDLESS.search(fault.text.partition("\n")[0])
        if part.role == "argument" or (is_needless and (is_step or part.role == "arm")):
            if len(siblings) > 1:
                yield text.remove(part, siblings)
            elif part.role == "argument":
                yield from _without_list(text, part)
            if part.role != "argument":
                return


def other_arms(text: ProofText, fault: Fault) -> Iterator[Patch]:
    """A constructor may have been renamed."""
    if found := _OTHER_ARM.search(fault.text):
        written = text.between(fault.start, fault.stop)
        for name in re.findall(r"[`']([^`\s]+)[`']", found[2]):
            yield Patch(fault.start, fault.stop, written.replace(found[1], name, 1))


def variants(text: ProofText, path: Sequence[ProofPart], step: ProofPart | None) -> Iterator[Patch]:
    """Guesses, which are worth keeping only if all that follows them works."""
    inner = path[path.index(step) :] if step else path
    if call := next((part for part in reversed(inner) if part.kind == "app"), None):
        yield from _other_arguments(text, call)
    for part in reversed(inner):
        written = text.of(part)
        if part.role == "argument":
            turned = written.removeprefix("←").lstrip()
            yield Patch(part.start, part.stop, turned if turned != written else f"← {written}")
    if term := next(
        (p for p in inner if p.role in ("term", "name") and p.kind != "byTactic"), None
    ):
        written = text.of(term)
        yield Patch(
            term.start, term.stop, f"({written}).symm" if " " in written else f"{written}.symm"
        )
        yield Patch(term.start, term.stop, written.removesuffix(".symm"))
        if term.kind != "app":
            yield Patch(term.start, term.stop, f"{written} ..")
    if step is None:
        return
    for pattern, new in _RESPELT:
        yield Patch(step.start, step.stop, re.sub(pattern, new, text.of(step), count=1, flags=re.S))
    listed = [part for part in step.children if part.role == "argument"]
    for part in listed if 1 < len(listed) <= _LONGEST_LIST else ():
        yield text.remove(part, listed)


def _other_arguments(text: ProofText, call: ProofPart) -> Iterator[Patch]:
    """An argument may have become implicit or explicit."""
    head, *arguments = call.children
    yield Patch(head.stop, call.stop, "")
    for before, argument in pairwise([head, *arguments[:_LONGEST_LIST]]):
        yield Patch(before.stop, argument.stop, "")
        yield Patch(argument.start, argument.start, "_ ")
    yield Patch(call.stop, call.stop, " _")
    yield Patch(head.stop, call.stop, " ..")


def _without_list(text: ProofText, only: ProofPart) -> Iterator[Patch]:
    opening = re.search(r"\s*\[\s*\Z", text.before(only.start))
    closing = re.match(r"\s*\]", text.between(only.stop, text.line_stop(only.stop)))
    if opening and closing:
        yield Patch(only.start - len(opening[0]), only.stop + len(closing[0]), "")
