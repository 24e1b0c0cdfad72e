"""Where a statement ends, and how a proof is put after it.

`verify`, `problems`, the servers and the reader of replies all go through here. Nothing here is
trusted: the audit reads from Lean's own syntax tree that the proof is the statement's value.
"""

import re
from dataclasses import dataclass

from tacwright.core.text import BRACKET, CLOSING, OPENING, WORD, mask

_LANDMARK = re.compile(
    rf"{BRACKET}|:=|←|(?<=\s)\|(?=\s[^\n]{{0,500}}?=>)|(?:fun|λ)\s*\||"
    + WORD.format(r"(?:let|have)(?:I|_\w+)?|match|where")
)
ENDING = re.compile(
    r"(?::=\s*(?:by\s*)?(?:(?:sorry|admit)\s*(?:by\s*)?)?|\sby\s+(?:sorry|admit)\s*)\Z"
)
"""A value with no proof in it, in each way that benchmarks write one."""
_TACTICS = re.compile(r":=\s*by\b")
_KEYWORD = re.compile(WORD.format("theorem|lemma|example|def|abbrev|instance"))
_SORRY = re.compile(WORD.format("sorry|admit"))
_LAST_SORRY = re.compile(r"(?<=\s)(?:sorry|admit)\Z")
_LAST_EXACT = re.compile(r"(?<=\s)exact\s+\Z")
_LINE = re.compile(r"^[ \t]*(\S.*)", re.MULTILINE)
_CLOSING_COMMAND = re.compile(r"end(?:\s+\S+)?|#(?:check|print|eval)\b.*")
_GOES_ON = re.compile(rf"[|·{re.escape(CLOSING)}]|" + WORD.format("by|exact|sorry|admit"))
"""How a line of a proof may start that no command starts."""
_OWN_ASSIGNMENT = re.compile(r"\s*:=")
_OWN_BY = re.compile(r"\s*by(?![\w'.!?])")
_OWN_CLAUSES = re.compile(r"\s*(?:\||where\s)")
_SUFFIX = re.compile(r"^ *(?:termination_by|decreasing_by|where)\b", re.MULTILINE)
_INDENT = 2


@dataclass(frozen=True, slots=True)
class Joined:
    """`statement + reading` is a whole declaration, for each of the readings."""

    statement: str
    """It ends with a token, so the proof cannot run into it, nor into a comment of it."""
    readings: tuple[str, ...]
    """The proof, laid out in each way that it may have been meant. The likeliest is first."""


def value_start(code: str, start: int, stop: int) -> int:
    """Where a declaration's `:=`, alternatives or `where` begin; `stop` if it has none.

    `code` is masked, and the declaration lies between `start` and `stop`.
    """
    first = _first_value(code, start, stop)
    if first is not None and (code[first] != ":" or _TACTICS.match(code, first, stop)):
        return first
    # A notation that we do not know can have a `:=` too, so a plain ending counts for more.
    if ending := ENDING.search(code, start, stop):
        return ending.start()
    return stop if first is None else first


def posed(statement: str) -> str:
    """Ending in `:= by`, whether it ended in that, in `:=`, in a `sorry`, a comment or nothing."""
    statement, code = _without_closing(statement, mask(statement).code)
    keyword = _last_keyword(code)
    value = value_start(code, keyword, len(code))
    is_dropped = ENDING.match(code, value) or _is_unfinished(code, keyword, value)
    stop = value if is_dropped else len(code)
    return _followed_by(statement[:stop], code[:stop], ":= by")


def join(statement: str, proof: str) -> Joined:
    """Comments, blank space and a `sorry` at the statement's end never change the readings' code.

    A proof may bring the `:=` or the `by` that the statement lacks, or that led up to its `sorry`.
    """
    statement, proof = (text.replace("\r\n", "\n") for text in (statement, proof))
    code = mask(statement + "\n.").code
    if not code.endswith("."):
        # The proof could close the statement's open comment, and then state what it likes.
        return Joined(statement, ("",))
    statement, code = _without_closing(statement, code[:-2])
    keyword = _last_keyword(code)
    value = value_start(code, keyword, len(code))
    floor = max(_indentation(code, keyword), _indentation(code, len(code) - len(code.lstrip())))
    ending = code[value:]
    if ending and not ENDING.match(ending):
        if _is_unfinished(code, keyword, value):
            return _finished(statement, code, value, proof)
        return _continued(statement, code, proof)
    is_open = not ending or "sorry" in ending or "admit" in ending
    gap = "" if is_open else "\n" * ending[len(ending.rstrip()) :].count("\n")
    if is_open and _OWN_CLAUSES.match(mask(proof).code):
        return Joined(_followed_by(statement[:value], code[:value], "").rstrip(), ("\n" + proof,))
    by = _TACTICS.match(ending)
    if by and not is_open:
        return Joined(statement[: value + by.end()], _as_tactics(proof, gap, floor))
    if is_open and (own := _OWN_ASSIGNMENT.match(mask(proof).code)):
        proof, by = proof[own.end() :], None
    opening = statement[: value + 2]
    if not ending.startswith(":="):
        opening = _followed_by(statement[:value], code[:value], ":=")
    if own := _OWN_BY.match(mask(proof).code):
        breaks = "\n" * own[0].count("\n")
        return Joined(f"{opening}{gap}{breaks} by", _as_tactics(proof[own.end() :], "", floor))
    if by:
        return Joined(statement[: value + by.end()], _as_tactics(proof, "", floor))
    # A proof that touches the `:=` and does not parse would seem to be a fault of the statement's.
    term = (gap or ("" if proof[:1].isspace() else " ")) + proof
    tactics = tuple(f" by{reading}" for reading in _as_tactics(proof, "", floor))
    return Joined(opening, (term, *tactics) if ending.startswith(":=") else (*tactics, term))


def _without_closing(statement: str, code: str) -> tuple[str, str]:
    """Leaves out last lines such as `end A` and `#print axioms t`, which no proof can follow."""
    stop = len(code)
    for line in reversed(list(_LINE.finditer(code))):
        if not _CLOSING_COMMAND.fullmatch(line[1].rstrip()):
            break
        stop = line.start(1)
    return statement[:stop], code[:stop]


def _is_unfinished(code: str, keyword: int, value: int) -> bool:
    """Whether the value has a `sorry`, and is the end of the text.

    A command that we do not know could follow it, and be the one that the proof is meant for.
    """
    floor = _indentation(code, keyword)
    return bool(_SORRY.search(code, value)) and all(
        line.start(1) - line.start() > floor or _GOES_ON.match(line[1])
        for line in _LINE.finditer(code, value + 1)
    )


def _finished(statement: str, code: str, value: int, proof: str) -> Joined:
    """`proof` takes the place of a last `sorry`, or of the whole value, as `problems` poses it."""
    by = _TACTICS.match(code, value)
    emptied = f"{statement[: by.end()]} sorry" if by else f"{statement[:value]}:= sorry"
    ways = [join(emptied, proof)]
    last = _LAST_SORRY.search(code.rstrip())
    if last and not _SORRY.search(code, value, last.start()):
        ways.insert(0, _continued(statement, code, proof))
        if exact := _LAST_EXACT.search(code, value, last.start()):
            ways.insert(0, _continued(statement[: exact.start()], code[: exact.start()], proof))
    shared = statement[: value + 2]
    if not code.startswith(":=", value):
        return ways[0]
    if not ways[-1].statement.startswith(shared):
        return ways[-1]
    readings = (way.statement[len(shared) :] + text for way in ways for text in way.readings)
    return Joined(shared, tuple(dict.fromkeys(readings)))


def _continued(statement: str, code: str, proof: str) -> Joined:
    """The statement has the start of a proof, and `proof` is the rest of it."""
    stop = len(code.rstrip())
    if placeholder := _LAST_SORRY.search(code, 0, stop):
        code = code[: placeholder.start()]
        stop = len(code.rstrip())
    blank, column = code[stop:], _indentation(code, stop)
    if _OWN_BY.match(code, stop - 2):
        return Joined(statement[:stop], _as_tactics(proof, "", column))
    beside = _as_tactics(proof, "", column - 1, step=1)
    return Joined(statement[:stop], tuple(dict.fromkeys([(blank or " ") + proof, *beside])))


def _as_tactics(proof: str, gap: str, floor: int, step: int = _INDENT) -> tuple[str, ...]:
    """Lean ends a declaration at a tactic that is not to the right of `floor`, its own column.

    A first line is often stripped, or starts on the line of `by`. So if the later lines are
    indented otherwise than it, they may be further tactics, or the rest of the first.
    """
    code = mask(proof).code
    # The mask has no line break inside a string, whose lines must stay as they are.
    starts = [0, *(found.end() for found in re.finditer("\n", code))]
    stops = [*starts[1:], len(code)]
    lines = [proof[start:stop] for start, stop in zip(starts, stops, strict=True)]
    end = suffix.start() if (suffix := _SUFFIX.search(code)) else len(code)
    columns = {
        number: len(line) - len(line.lstrip(" "))
        for number, start in enumerate(starts)
        if start < end and (line := code[start : stops[number]]).strip()
    }

    def laid(first_line: str, column: int) -> str:
        shift = " " * (floor + step - column if column <= floor else 0)
        text = "".join(shift + line if line.strip() else line for line in [first_line, *lines[1:]])
        return (gap or ("\n" if first_line.strip() else "")) + text

    if 0 not in columns:
        return (laid(lines[0], next(iter(columns.values()), floor + 1)),)
    column = columns.pop(0)
    if not columns and proof.startswith(" ") and not gap:
        return (proof,)
    first = lines[0].lstrip(" ")
    # A comment can stand between the margin and the first tactic.
    inset = column - (len(lines[0]) - len(first))
    margin = min(columns.values(), default=column)
    # One space only parts the first tactic from `by`, and tells nothing of its column.
    choices = [margin, 0] if column <= 1 else [column, margin] if margin else [column]
    readings = (laid(" " * (choice - inset) + first, max(choice, inset)) for choice in choices)
    return tuple(dict.fromkeys(readings))


def _followed_by(text: str, code: str, ending: str) -> str:
    """What looks like a last comment is kept: a notation with `--` in it would look the same."""
    text = text.rstrip()
    return text + (" " if len(code.rstrip()) == len(text) else "\n  ") + ending


def _last_keyword(code: str) -> int:
    return max((found.end() for found in _KEYWORD.finditer(code)), default=0)


def _indentation(code: str, position: int) -> int:
    line = code[code.rfind("\n", 0, position) + 1 : position]
    return len(line) - len(line.lstrip())


def _first_value(code: str, start: int, stop: int) -> int | None:
    depth = unbound = 0
    has_arms = False
    for found in _LANDMARK.finditer(code, start, stop):
        word = found[0]
        if word in OPENING or word in CLOSING:
            depth += 1 if word in OPENING else -1
        elif depth > 0:
            continue
        elif word.startswith(("let", "have")):
            unbound += 1
        elif word.startswith(("match", "fun", "λ")):
            has_arms = True
        elif unbound:
            unbound -= word in (":=", "←")
        elif word in (":=", "where") or (word == "|" and not has_arms):
            return found.start()
    return None
