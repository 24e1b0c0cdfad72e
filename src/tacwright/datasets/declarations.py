"""Finds declarations in Lean text, and where their statements end, without asking Lean.

Nothing here is trusted: whatever it takes for a statement is what the user is shown, and what the
audit holds a proof to.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tacwright.core.joining import ENDING, value_start
from tacwright.core.text import BRACKET, CLOSING, NAME, OPENING, WORD, Masked, mask

THEOREMS = ("theorem", "lemma", "example")

_KEYWORD = re.compile(
    rf"{BRACKET}|deriving\s+instance|" + WORD.format("|".join(THEOREMS) + "|def|abbrev|instance")
)
_MODIFIERS = re.compile(
    r"(?:(?:@\[(?:[^\[\]]|\[[^\[\]]*\])*\]|"
    + WORD.format("private|protected|public|noncomputable|nonrec|unsafe|partial|scoped|local")
    + r")\s*)*\Z"
)
_MODIFIERS_LENGTH = 2000
_SCOPING = re.compile(
    r"^([ \t]*)(open|set_option|variable|include|omit|attribute|universe|unseal|local)\b",
    re.MULTILINE,
)
_NAMED = re.compile(rf"\s*({NAME})")
_QUOTATION_MARK = re.compile(r"`?\(|\)")
_EXIT = re.compile(r"#exit(?![\w'!?])")
_SORRY = re.compile(WORD.format("sorry|sorryby|admit"))
_ONLY_SORRY = re.compile(r":=\s*(?:by\s+)?(?:sorry|admit)[ \t]*(?:\n\s*\n|\n(?=\w)|\s*\Z)")
_ANSWER = re.compile(
    r"(\babbrev\s+\S+_solution\b(?:(?!:=|abbrev\s)[\s\S])*+:=\s*)"
    r"(?:by\s+)?sorry *+\n? *--[ \t]*(\S.*)"
)


@dataclass(frozen=True, slots=True)
class Declaration:
    keyword: str
    name: str
    start: int
    """Where it starts, with its docstring if it has one."""
    statement: str
    """From its attributes to `:= by`."""
    docstring: str
    is_open: bool
    """Whether its proof is missing, or has a `sorry`."""
    stop: int | None
    """Where it ends, if its proof is a bare `sorry`."""


def declarations(text: str) -> Iterator[Declaration]:
    """The theorems, definitions and instances of `text`, in order."""
    masked = mask(text)
    code = elaborated_part(masked.code)
    keywords = list(_keywords(code))
    floors = [0, *(keyword.end() for keyword in keywords)]
    starts = [_with_modifiers(code, f, k.start()) for f, k in zip(floors, keywords, strict=False)]
    stops = [*starts[1:], len(code)]
    docstrings = _documented(masked)
    for keyword, start, stop in zip(keywords, starts, stops, strict=False):
        value = value_start(code, keyword.end(), stop)
        named = keyword[0] != "example" and _NAMED.match(text, keyword.end())
        doc_start, doc_stop = docstrings.get(start, (start, start))
        bare = _ONLY_SORRY.match(code, value, stop)
        yield Declaration(
            keyword[0],
            named[1] if named else "",
            doc_start,
            statement_from(text[start:value], start - text.rfind("\n", 0, start) - 1),
            prose(text[doc_start:doc_stop]),
            bool(_SORRY.search(code, value, stop) or ENDING.match(code, value, stop))
            or value == stop,
            value + len(bare[0].rstrip()) if bare else None,
        )


def elaborated_part(code: str) -> str:
    """Masked `code` up to any `#exit`, with its syntax quotations filled in as literals are."""
    pieces, done, depth, start = [], 0, 0, 0
    for found in _QUOTATION_MARK.finditer(code) if "`(" in code else ():
        if depth == 0 and found[0] != "`(":
            continue
        start = start if depth else found.start()
        depth += -1 if found[0] == ")" else 1
        if depth == 0:
            pieces += [code[done:start], "_" * (found.end() - start)]
            done = found.end()
    code = "".join([*pieces, code[done:]])
    return code[: exits.start()] if (exits := _EXIT.search(code)) else code


def may_state_theorems(text: str) -> bool:
    """If not, Lean need not be asked."""
    return re.search(r"\b(theorem|lemma)\b", text) is not None


def statement_from(opening: str, column: int) -> str:
    """A statement, from the text of a declaration at `column` up to its value.

    It is moved to column 0, since Lean wants tactics further right than their command.
    """
    code = mask(opening).code.rstrip()
    pieces, done = [], 0
    for margin in re.finditer(rf"\n {{0,{column}}}", code):
        pieces.append(opening[done : margin.start()])
        # In `code`, a comment looks like spaces too.
        done = margin.end() - len(opening[margin.start() + 1 : margin.end()].lstrip(" "))
    return "\n".join([*pieces, opening[done : len(code)]]) + " := by"


def as_header(text: str) -> str:
    """`text` with a newline at its end, or nothing if it is blank."""
    text = _with_opening_at_margin(text.rstrip(" \t"))
    return "" if not text.strip() else text if text.endswith("\n") else text + "\n"


def _with_opening_at_margin(header: str) -> str:
    """A last `open … in`, or the like, starts the statement's command, so it goes to column 0."""
    lines = list(_SCOPING.finditer(header, max(0, len(header) - _MODIFIERS_LENGTH)))
    if not any(line[1] for line in lines):
        return header
    code = mask(header).code
    for line in reversed(lines):
        if code.startswith(line[2], line.start(2)):
            if code.rsplit(None, 1)[-1] != "in":
                break
            header, code = header[: line.start()] + header[line.start(2) :], code[: line.start()]
    return header


def prose(text: str) -> str:
    """`text` without the marks of a comment around it."""
    found = re.fullmatch(r"\s*/-[-!]?(.*)-/\s*", text, re.DOTALL)
    return (found[1] if found else text).strip()


def with_answers(text: str) -> str:
    """Puts PutnamBench's answers, which stand in a comment after a `sorry`, in its place."""
    return _ANSWER.sub(r"\1\2", text) if "_solution" in text else text


def _documented(masked: Masked) -> dict[int, tuple[int, int]]:
    """By the position of the code that follows each, the docstrings; of several, the last."""
    found, position = {}, 0
    for start, stop in masked.docstrings:
        position = max(position, stop)
        while position < len(masked.code) and masked.code[position].isspace():
            position += 1
        found[position] = start, stop
    return found


def _keywords(code: str) -> Iterator[re.Match[str]]:
    depth = 0
    for found in _KEYWORD.finditer(code):
        if found[0] in OPENING:
            depth += 1
        elif found[0] in CLOSING:
            depth = max(0, depth - 1)
        # A bracket that one statement leaves open must not hide the next.
        elif not found[0].startswith("deriving") and (not depth or code[found.start() - 1] == "\n"):
            depth = 0
            yield found


def _with_modifiers(code: str, floor: int, keyword: int) -> int:
    found = _MODIFIERS.search(code, max(floor, keyword - _MODIFIERS_LENGTH), keyword)
    return found.start() if found else keyword
