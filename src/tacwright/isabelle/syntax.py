"""Enough of Isabelle's outer syntax to find theorems, their names and their proofs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

THEOREMS = ("theorem", "lemma", "corollary", "proposition")
GOALS = frozenset(("have", "show", "hence", "thus", "obtain", "consider", "interpret", "subgoal"))
ENDINGS = frozenset(("by", "done", "qed", ".", ".."))
PROOF_COMMANDS = frozenset(
    (
        *GOALS,
        *ENDINGS,
        *("proof", "next", "{", "}", "fix", "assume", "presume", "define", "let", "case"),
        *("note", "then", "from", "with", "using", "unfolding", "include", "including"),
        *("also", "finally", "moreover", "ultimately"),
        *("apply", "apply_end", "supply", "defer", "prefer", "back"),
    )
)
GAPS = frozenset(("sorry", "\\<proof>", "oops"))
DEFAULT_HEAD = "theory Scratch imports Complex_Main begin\n"
UNCLOSED = "\0"
"""In a mask, where a comment, string or cartouche starts that never ends."""

_OPENING = re.compile(r'\(\*|["`‹]|\\<open>')
_COMMENT, _CARTOUCHE = re.compile(r"(\(\*)|\*\)"), re.compile(r"(‹|\\<open>)|›|\\<close>")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`', re.DOTALL)
_REMARK = re.compile(r"(?:\\<comment>|―)\s*(?=‹|\\<open>)")
_NAME = r"(?:[A-Za-z]|\\<\w+>)(?:[\w']|\\<\^?\w+>)*"
_TOKEN = re.compile(rf"\\<proof>|[?']*{_NAME}(?:\.{_NAME})*|\d+(?:\.\d+)?|\.{{1,3}}|[{{}}]")
_HEAD = re.compile(
    rf'(?<![\w.\'])theory\s+({_NAME}|"_*")\s+imports\s((?:(?!(?<![\w.\'])theory\s).)*?)\bbegin\b',
    re.DOTALL,
)
_ELEMENTS = "fixes|constrains|assumes|defines|notes|includes|shows|obtains"
_OPENER = re.compile(
    rf"\s*(?:{'|'.join(THEOREMS)})(?![\w'.])(?:\s*\(\s*in\s+(?P<locale>[\w'.]+)\s*\))?"
    rf"(?P<label>\s*+(?!(?:{_ELEMENTS})(?![\w']))(?P<name>{_NAME})?\s*+(?:\[[^:]*\]\s*+)?:(?!:))?"
)
_METHOD = re.compile(rf"\s*(\()|\s*-|\s*(?<!\n)({_NAME}(?:\.{_NAME})*)")
_BRACKETS, _SUFFIX = re.compile(r"(\()|\)"), re.compile(r"(?:\s*(?:[+?]|\[\d*\]))*")
_TOOLS = ("sledgehammer", "nitpick", "quickcheck", "try", "try0")
_NEXT = (*THEOREMS, "end")


@dataclass(frozen=True, slots=True)
class TheoremSpan:
    """A theorem, by its places in a text."""

    start: int
    middle: int
    stop: int
    statement: str
    proof: str
    is_open: bool
    """Whether its proof is missing, unfinished, or has a gap."""


def _spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """Comments, and with False strings and cartouches. One that never ends stops at -1."""
    done = 0
    while found := _OPENING.search(text, done):
        start, is_comment = found.start(), found[0] == "(*"
        if found[0] in '"`':
            string = _STRING.match(text, start)
            stop = string.end() if string else -1
        else:
            stop = _nested_end(text, start, _COMMENT if is_comment else _CARTOUCHE)
            if (remark := _REMARK.search(text, done, found.end())) and remark.end() == start:
                start, is_comment = remark.start(), True
        yield start, stop, is_comment
        if stop < 0:
            return
        done = stop


def _nested_end(text: str, start: int, marks: re.Pattern[str]) -> int:
    depth = 0
    for mark in marks.finditer(text, start):
        depth += 1 if mark[1] else -1
        if not depth:
            return mark.end()
    return -1


def mask(text: str, *, keep_quoted: bool = False) -> str:
    """With comments blanked, and `"___"` for strings and cartouches. All keeps its place."""
    pieces, done = [], 0
    for start, stop, is_comment in _spans(text):
        pieces.append(text[done:start])
        if stop < 0:
            return "".join(pieces) + UNCLOSED.ljust(len(text) - start)
        if is_comment:
            pieces.append(re.sub(r"[^\n]", " ", text[start:stop]))
        else:
            pieces.append(text[start:stop] if keep_quoted else f'"{"_" * (stop - start - 2)}"')
        done = stop
    return "".join(pieces) + text[done:]


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Names and commands, outside comments and quotes."""
    return _TOKEN.finditer(mask(text))


def head_of(text: str) -> re.Match[str] | None:
    """Where `theory A imports B begin` is in `text`. Its groups span the name and the imports."""
    return _HEAD.search(mask(text))


def with_head(header: str) -> str:
    """A header that is the start of a theory, and ends with a newline."""
    header = header if not header or header.endswith("\n") else header + "\n"
    return header if head_of(header) else DEFAULT_HEAD + header


def opener(statement: str) -> re.Match[str] | None:
    """The keyword, `(in locale)`, and the label, which is a name, attributes and a colon."""
    return _OPENER.match(mask(statement))


def name_of(statement: str) -> str:
    found = opener(statement)
    return (found["name"] or "") if found else ""


def renamed(statement: str, name: str) -> str:
    """Under that name, and without its attributes."""
    found = opener(statement)
    if found is None:
        return statement
    start = found.start("label") if found["label"] else found.end()
    breaks = "\n" * statement.count("\n", start, found.end())
    return f"{statement[:start]} {name}:{breaks}{statement[found.end() :]}"


def theorems(text: str) -> Iterator[TheoremSpan]:
    """A proof ends where every goal that it has opened is closed."""
    start = middle = -1
    goals, has_gap = 0, False

    def stated(stop: int) -> TheoremSpan:
        cut = stop if middle < 0 else middle
        statement = text[start:cut]
        statement = statement[: len(mask(statement).rstrip())]
        return TheoremSpan(
            start, cut, stop, statement, text[cut:stop].rstrip(), has_gap or goals > 0
        )

    code = mask(text)
    for token in _TOKEN.finditer(code):
        word = token[0]
        if start >= 0 and word in _NEXT:
            yield stated(token.start())
            start = -1
        if word in THEOREMS:
            start, middle, goals, has_gap = token.start(), -1, 1, False
        elif start >= 0 and (word in PROOF_COMMANDS or word in GAPS or word in _TOOLS):
            middle = token.start() if middle < 0 else middle
            has_gap |= word in GAPS
            goals += (word in GOALS) - (word in ENDINGS or word in GAPS)
            if word == "oops" or not goals:
                yield stated(_methods_end(code, token.end(), {"by": 2, "qed": 1}.get(word, 0)))
                start = -1
    if start >= 0:
        yield stated(len(text))


def _methods_end(code: str, done: int, most: int) -> int:
    """Where the methods after a last `by` or `qed` end: a name in column 0 is the next command."""
    for _ in range(most):
        found = _METHOD.match(code, done)
        if found is None or found[2] in _NEXT or (found[2] and _has_more(code, done, found)):
            break
        stop = _nested_end(code, found.start(1), _BRACKETS) if found[1] else found.end()
        if stop < 0:
            return len(code)
        suffix = _SUFFIX.match(code, stop)
        done = suffix.end() if suffix else stop
    return done


def _has_more(code: str, done: int, name: re.Match[str]) -> bool:
    """Whether a name starts a line that goes on as a command's would."""
    rest = code[name.end() : name.end() + 200].partition("\n")[0].strip()
    return "\n" in code[done : name.start(2)] and rest[:1] not in ("", "+", "?")
