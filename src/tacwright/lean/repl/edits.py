"""Audits a document with some of its holes replaced, as the text that will be written."""

from dataclasses import dataclass, replace

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.process import Reply
from tacwright.lean.repl import rules
from tacwright.lean.repl.document import ReplCommand, ReplDocument
from tacwright.lean.repl.link import ProbeChannel
from tacwright.lean.repl.reader import Point, Reader, Span, account, accounts
from tacwright.lean.repl.rules import Allowed, of_error, rejected

_SCRATCH = "scratch"


@dataclass(frozen=True, slots=True)
class _Placed:
    old: Span
    whole: Span
    tactics: Span
    """`whole` and `tactics` are bytes of the new text."""


def _splice(text: bytes, edits: list[Reply]) -> tuple[bytes, list[_Placed]]:
    result, placed, done = bytearray(), [], 0
    for edit in edits:
        result += text[done : edit["start"]]
        marks = [len(result)]
        for piece in ("before", "tactics", "after"):
            result += edit[piece].encode()
            marks.append(len(result))
        done = edit["stop"]
        placed.append(_Placed((edit["start"], done), (marks[0], marks[3]), (marks[1], marks[2])))
    return bytes(result + text[done:]), placed


def _moved(placed: list[_Placed], byte: int) -> int:
    """Where a byte of the old text that lies outside all edits has moved to."""
    earlier = [edit for edit in placed if edit.old[1] <= byte]
    return byte + (earlier[-1].whole[1] - earlier[-1].old[1] if earlier else 0)


def _new_error(original: ReplCommand, errors: list[Reply]) -> Reply | None:
    """The first of `errors` that the command did not have as it was written."""
    known = [_first_line(error) for error in original.errors]
    for error in errors:
        if _first_line(error) not in known:
            return error
        known.remove(_first_line(error))
    return None


def _first_line(error: Reply) -> str:
    return str(error["text"]).strip().partition("\n")[0].rstrip()


def _changed_signature(original: ReplCommand, constants: list[Reply]) -> str | None:
    """A definition takes in the section variables that its body uses, so a proof can alter it."""
    arities = {constant["name"]: constant["arity"] for constant in constants}
    for old in original.constants:
        if not rules.is_internal(old) and arities.get(old["name"], old["arity"]) != old["arity"]:
            return rules.shown(old)
    return None


async def judge_run(link: ProbeChannel, run: Reply, ledger: str | None, allow: Allowed) -> Verdict:
    """Judges the term that some tactics gave for their goal, and the constants that they added."""
    if "failed" in run:
        return rejected(run["failed"])
    return rules.judge(await account(link, run["exhibit"], ledger, native=allow.native), allow)


async def _judge_command(
    link: ProbeChannel,
    reader: Reader,
    point: Point,
    original: ReplCommand,
    parsed: Reply,
    edits: list[_Placed],
    allow: Allowed,
) -> tuple[list[Verdict], bool] | Verdict:
    """A verdict on each edit and whether the whole command passes; or one that fails them all."""
    if error := _new_error(original, parsed["errors"]):
        return of_error(Outcome.REJECTED, error)
    ran = await reader.run(point, _SCRATCH, [e.whole for e in edits], [e.tactics for e in edits])
    if "refused" in ran:
        return rejected(ran["refused"])
    errors = parsed["errors"] + ran["errors"]
    if error := _new_error(original, errors):
        return of_error(Outcome.REJECTED, error)
    if name := _changed_signature(original, ran["constants"]):
        return rejected(f"it changes the signature of `{name}`")
    verdicts = []
    for index, edit in enumerate(edits):
        runs = [run for number, run in ran["runs"] if number == index]
        inside = [e for e in errors if edit.tactics[0] <= reader.offset(e) < edit.tactics[1]]
        if inside:
            verdicts.append(of_error(Outcome.REJECTED, inside[0]))
        elif not runs:
            verdicts.append(rejected("Lean does not reach it"))
        else:
            judged = [await judge_run(link, run, point.ledger, allow) for run in runs]
            verdicts.append(rules.together(judged))
    found = await accounts(link, ran, point.ledger, _SCRATCH, native=allow.native)
    whole = rules.together([rules.judge(each, allow) for each in found])
    if errors:
        return verdicts, False
    # A recursive proof has no term of its own, but passes with its declaration.
    return [whole if whole.passed and not v.passed else v for v in verdicts], whole.valid


async def audit(link: ProbeChannel, document: ReplDocument, request: Reply) -> Reply:
    text, placed = _splice(document.reader.data, request["edits"])
    commands = [c for c in document.commands if placed[0].old[0] < c.after.at]
    if not commands:
        raise LeanFailure("no edit lies in the part of the document that is elaborated")
    reader = Reader(link, "text", text.decode())
    await reader.open()
    allow, point = document.allowed(request["allow"]), commands[0].before
    verdicts: list[Verdict] = []
    complete: list[bool] = []
    broken = None
    for original in commands:
        rest = placed[len(verdicts) :]
        # What follows a failed edit would be judged in a text that will not be written.
        if broken or not (rest or request["toEnd"]) or not all(v.passed for v in verdicts):
            break
        edits = [edit for edit in rest if edit.old[0] < original.after.at]
        parsed = await reader.read(point)
        if original.skipped:
            point = point.past(parsed)
            continue
        if edits:
            judged = (
                await _judge_command(link, reader, point, original, parsed, edits, allow)
                if parsed["next"] == _moved(placed, original.after.at)
                else rejected("it changes where its declaration ends")
            )
            if isinstance(judged, Verdict):
                judged = [judged] * len(edits), False
            verdicts += judged[0]
            complete += [judged[1]] * len(edits)
            point = replace(point, ledger=_SCRATCH)
        else:
            ran = await reader.run(point, _SCRATCH)
            broken = _new_error(original, parsed["errors"] + ran["errors"])
        point = replace(point.past(parsed), snapshot=_SCRATCH)
    return {"verdicts": list(map(rules.wire, verdicts)), "complete": complete, "broken": broken}
