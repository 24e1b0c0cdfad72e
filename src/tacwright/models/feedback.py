"""Tells a model what was wrong with its proof."""

from collections.abc import Sequence
from textwrap import indent

from tacwright.core.drafts import Mistake, Review
from tacwright.core.outline import Fault
from tacwright.core.problem import Problem
from tacwright.models.context import fenced, paragraphs, shortened

_MESSAGE_TOKENS, _GOAL_TOKENS, _CODE_TOKENS = 500, 700, 200
_GOEDEL_ERRORS, _GOEDEL_LINES_BEFORE, _GOEDEL_LINES_SHOWN = 8, 4, 6


def feedback(review: Review) -> str:
    """Each error with its place and its goal, and then each gap that is still open."""
    open_ = [mistake for mistake in review.mistakes if not mistake.mended]
    parts = [_error(number, mistake) for number, mistake in enumerate(open_, 1)]
    if mended := [mistake for mistake in review.mistakes if mistake.mended]:
        lines = (f"- `{_brief(_blamed(m))}`: {_brief(m.fault.text)}" for m in mended)
        parts.append("\n".join(["These errors have been mended for you:", *lines]))
    shown = {mistake.goal for mistake in open_}
    for gap in review.gaps:
        goals = "\n\n".join(gap.hole.goals)
        said = f"The `sorry` on line {gap.hole.line} is still open"
        if gap.refutation:
            said = f"The goal of the `sorry` on line {gap.hole.line} is FALSE: {gap.refutation}"
        elif gap.doubt:
            said += f", and its goal is probably false: {gap.doubt}"
        elif gap.hole.obstacle:
            said += f": {gap.hole.obstacle.detail}"
        again = goals in shown
        parts.append(f"{said}. Its goal is above." if again else f"{said}.\n{_goal(goals)}")
    return paragraphs(*parts)


def summary(review: Review) -> str:
    """In one line."""
    errors = (
        f"`{_brief(_blamed(m))}` gave: {_brief(m.fault.text)}"
        for m in review.mistakes
        if not m.mended
    )
    gaps = (
        f"`{_brief(gap.hole.goals[0].rpartition('⊢')[2], whole=True)}` "
        + (f"is false ({gap.refutation})" if gap.refutation else "stayed open")
        for gap in review.gaps
        if gap.is_own or gap.refutation
    )
    return "; ".join([*gaps, *errors][:3])


def _error(number: int, mistake: Mistake) -> str:
    text, fault = mistake.script.encode(), mistake.fault
    start = text.rfind(b"\n", 0, fault.start) + 1
    stop = (text + b"\n").find(b"\n", fault.stop)
    marked = b"%s<error>%s</error>%s" % (
        text[start : fault.start],
        text[fault.start : fault.stop],
        text[fault.stop : stop],
    )
    line, column = text.count(b"\n", 0, start) + 1, len(text[start : fault.start].decode())
    # What `grind` knew is pages long, and follows the goal that it was left with.
    message = shortened(fault.text.partition("\n[grind] ")[0].strip(), _MESSAGE_TOKENS)
    parts = [
        f"Error {number}, at line {line}, column {column}:",
        fenced(shortened(marked.decode(), _CODE_TOKENS)),
        fenced(message, ""),
    ]
    if mistake.goal:
        parts += ["The goal before that step:", _goal(mistake.goal)]
    if mistake.near:
        parts += ["These names do exist:", fenced("\n".join(mistake.near))]
    return "\n".join(parts)


def _goal(text: str) -> str:
    return fenced(shortened(text, _GOAL_TOKENS), "")


def _blamed(mistake: Mistake) -> str:
    return mistake.script.encode()[mistake.fault.start : mistake.fault.stop].decode()


def _brief(text: str, *, whole: bool = False) -> str:
    line = " ".join((text if whole else text.strip().partition("\n")[0]).split())
    return line if len(line) <= 120 else f"{line[:119]}…"


def goedel_errors(problem: Problem, proof: str, faults: Sequence[Fault]) -> str:
    """The errors as Goedel-Prover-V2's authors lay them out for its correction turn."""
    statement = f"{problem.header}{problem.statement.strip()}\n"
    code, written = statement + indent(proof, "  ", lambda _: True), proof.encode()

    def position(byte: int) -> int:
        before = written[:byte].decode()
        return len(statement) + len(before) + 2 * (before.count("\n") + 1)

    shown = []
    for number, fault in enumerate(faults[:_GOEDEL_ERRORS], 1):
        start, stop = position(fault.start), position(fault.stop)
        if fault.text.startswith("unsolved goals") and not fault.start:
            start = len(statement) - len("by\n")
        excerpt = _excerpt(code[:start], code[start:stop], code[stop:])
        shown.append(
            f"\nError {number}:\n\nCorresponding Code:\n```lean4\n{excerpt}\n\n```\n"
            f"\nError Message: {fault.text}\n"
        )
    more = len(faults) - _GOEDEL_ERRORS
    return "".join(shown) + f"\n... [Omitted {more} more errors] ...\n" * (more > 0)


def _excerpt(before: str, blamed: str, after: str) -> str:
    *inner, last = blamed.split("\n")
    if len(inner) > _GOEDEL_LINES_SHOWN:
        inner = inner[:_GOEDEL_LINES_SHOWN]
        margin = " " * (len(inner[-1]) - len(inner[-1].lstrip(" ")))
        inner += ["", f"{margin}... --[Truncated]-- ..."]
    above = "\n".join(before.split("\n")[-_GOEDEL_LINES_BEFORE - 1 :])
    below = "\n".join(after.split("\n")[:2])
    return "".join([above, "<error>", "\n".join([*inner, last]), "</error>", below])
