"""Finds a plan in what a chat model or a person wrote. Lean, not this, says whether it is valid."""

import itertools
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from tacwright.core.script import outermost_tactics
from tacwright.core.text import CLOSING, OPENING
from tacwright.planning.steps import Claim, Move, PlanStep

_MOST_CHARACTERS = 100_000
_LONGEST_LINE = 4_000
_MOST_LINES = 60
"""Of one step, beyond which only indentation says whether a line belongs to it."""
_DEEPEST = 8
_WIDTH = 88
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
_THOUGHT_ENDS = re.compile(
    r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.I
)
_THOUGHT_BEGINS = re.compile(r"<(?:think|thinking|thought|reasoning)>|\[THINK\]", re.I)
_TAG = re.compile(r"</?(?:answer|final_answer|plan|output|solution|response|code)>|<\|\w+\|>", re.I)
_AFRESH = re.compile(
    r"\b(?:final|corrected|revised|complete|full|whole|better|new) (?:lean(?: ?4)? )?"
    r"(?:plan|answer|version|proof|code)\b",
    re.I,
)
"""In the prose before a block that replaces all the earlier ones."""
_FENCE = re.compile(r"(?:```+|~~~+)(?:(?!have\b)[\w+-]+)?")
_MARKER = re.compile(r"\s*(?:(?:[-*+•>]|\(?\d+[.):]|(?:\*\*)?[Ss]tep \d+[.:]?(?:\*\*)?:?)\s+)*")
_QUOTED = re.compile(r"`((?:have|intros?|rintro|obtain|by_contra|rename_i)\b[^`]*)`")
_BOLD = re.compile(r"\*\*(have\b.*?)\*\*")
_RCASES = re.compile(r"^( *)rcases ([^,:\n]+) with (⟨[^|\n]*⟩) *$", re.MULTILINE)
_NAME = r"(?:[^\W\d][\w'!?]*|«[^»]*»)"
_STARTS_IN_CODE = re.compile(r"(?:have|intros?|rintro|obtain|by_contra|rename_i)(?![\w'.])")
_STARTS_IN_PROSE = re.compile(
    rf"have\s*(?:{_NAME}\s*)?[:({{\[⦃⟨]|obtain\s*⟨|rintro\s*⟨"
    r"|(?:intros?|by_contra|rename_i)(?: (?!(?:the|to|of|and|for)\b)[\w']+)*\s*$"
)
_BARE_CLAIM = re.compile(rf" *have {_NAME} *[:({{]")
_HAVE = re.compile(rf"(?:have|obtain)\s*({_NAME})?\s*", re.DOTALL)
_JOINS = "→↔∧∨=≠≤≥<>+*/^∣∈⊆:"
_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|:=|::|(?<![\w.\'])(?:let|have)I?(?![\w\'])|[^\w\s]')
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|--[^\n]*|/-[\s\S]*?(?:-/|\Z)')
_HAS_LAYOUT = re.compile(r"\b(?:let|letI|have|haveI|by|do|calc)\b")
_ELIDED = re.compile(r"\s(?:\.\.\.|…)(?:\s|\Z)")
_NO_PROOF = re.compile(r"\b(?:sorry|admit)\b|\A\W*\Z|\A\?_\Z")


def read_steps(reply: str, *, truncated: bool = False, code: bool = False) -> list[PlanStep]:
    """With `code`, text outside fences is Lean and not prose."""
    text = _THOUGHT_BEGINS.split(_THOUGHT_ENDS.split(reply)[-1])[0]
    truncated |= len(text) > _MOST_CHARACTERS
    text = text[:_MOST_CHARACTERS].replace("\r\n", "\n").replace("\r", "\n")
    text = text.expandtabs(2).replace("\xa0", " ")
    parts = _FENCE.split(_TAG.sub("\n", text))
    steps: list[PlanStep] = []
    for prose, block in zip(parts[::2], parts[1::2], strict=False):
        if found := _steps(_unwrap(block), code=True):
            steps = found if _AFRESH.search(prose) else _merge(steps, found)
    if steps:
        truncated &= len(parts) % 2 == 0
    else:
        outside = "\n".join(parts[::2])
        unwrapped = _unwrap(outside)
        steps = _steps(unwrapped, code=code or unwrapped != outside)
    return steps[:-1] if truncated else steps


def _merge(earlier: list[PlanStep], block: list[PlanStep]) -> list[PlanStep]:
    """A block goes on from those before it, unless it uses their names again: then it revises."""
    before, now = ({s.name for s in p if isinstance(s, Claim) and s.name} for p in (earlier, block))
    if not before & now:
        return earlier + block
    if len(now) > 1 or len(before) == 1:
        return block
    mended = {s.name: s for s in block if isinstance(s, Claim) and not _ELIDED.search(s.signature)}
    return [mended.get(s.name, s) if isinstance(s, Claim) and s.name else s for s in earlier]


def _unwrap(text: str) -> str:
    """The lines of a plan that was sent as JSON."""
    try:
        return "\n".join(_strings(json.loads(text)))
    except (ValueError, RecursionError):
        return text


def _strings(value: object) -> list[str]:
    """Those that are steps, wherever in `value` they are."""
    if isinstance(value, dict):
        value = value.get("plan", list(value.values()))
    if isinstance(value, str):
        return [value.strip()] if _STARTS_IN_PROSE.match(value.strip()) else []
    return [line for part in value for line in _strings(part)] if isinstance(value, list) else []


@dataclass(slots=True)
class _Item:
    """A step with all that is attached to it. Its first line starts at its keyword."""

    column: int
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).rstrip()

    def takes(self, column: int, line: str, *, starts: bool) -> bool:
        last = self.lines[-1].rstrip()
        if len(self.lines) > _MOST_LINES:
            return column > self.column
        if not starts and column > self.column:
            return True
        head, proof = _cut(self.text)
        if proof is not None:
            if column > self.column:
                return not re.fullmatch(r"(?:by\s+)?sorry", proof.strip())
            # A proof that was not indented is still no part of the plan.
            return not line.startswith("have") and proof.strip() in ("", "by")
        dangling = last.endswith((*_JOINS, ",")) or _depth(head) > 0
        if starts:
            return dangling and column > self.column
        return bool(last) and (dangling or (line[0] in _JOINS and line[:2] != "**"))


def _steps(text: str, *, code: bool) -> list[PlanStep]:
    text = "\n".join(line[:_LONGEST_LINE] for line in text.split("\n"))
    text = _COMMENT.sub(lambda found: found[1] or "", _CONTROL.sub("", text))
    text = _RCASES.sub(r"\1obtain \3 := \2", text)
    items: list[_Item] = []
    current = None
    for line in _lines(text, code=code):
        body = line.lstrip()
        column = len(line) - len(body)
        starts = bool((_STARTS_IN_CODE if code else _STARTS_IN_PROSE).match(body))
        if current and not body:
            current.lines.append("")
        elif current and current.takes(column, body, starts=starts):
            deeper = column > current.column
            current.lines.append(line[current.column :] if deeper else "    " + body)
        elif starts:
            items.append(current := _Item(column, [body]))
        else:
            current = None
    return [step for item in items for step in _read(item.text)]


def _lines(text: str, *, code: bool) -> Iterator[str]:
    """Without list markers and quotes, and with one step on each."""
    lines = [line.rstrip() for line in text.split("\n")]
    # Beside steps that have lines of their own, a tactic that is quoted is only being talked about.
    bare = any(_BARE_CLAIM.match(line) for line in lines)
    for line in lines:
        if quoted := _QUOTED.findall(line) or _BOLD.findall(line):
            yield from (step for span in quoted if not bare for step in _side_by_side(span))
            yield "."
            continue
        start = len(marker[0]) if (marker := _MARKER.match(line)) else 0
        body = line[start:] if code else line[start:].strip("*`")
        if _STARTS_IN_CODE.match(body):
            yield from (" " * start + step for step in _side_by_side(body))
        else:
            yield line


def _side_by_side(line: str) -> list[str]:
    bare = re.sub(r"\s*:=\s*(?:by\s+)?sorry\s*(?=;?\s*have\b)", " ", line)
    if ":=" in re.sub(r":=\s*(?:by\s+)?sorry\s*$", "", bare):
        return [line]
    return [part.rstrip("; ") for part in re.split(r"(?<=[\s;])(?=have\b)", bare)]


def _read(text: str, depth: int = 0) -> Iterator[PlanStep]:
    head, proof = _cut(text)
    start = _HAVE.match(head)
    colon = next((at for at, token, depth in _tokens(head) if token == ":" and not depth), None)
    hint = _hint(proof or "")
    if start is None or colon is None:
        if start is None or (hint and not hint.startswith("by")):
            yield Move(_tidy(text, 0))
        return
    name, signature = start[1] or "", _tidy(head[start.end() :], start.end())
    if not head[colon + 1 :].strip():
        return
    tactics = _block(hint[2:]) if re.match(r"by\s", hint) else hint and f"exact {_tidy(hint, 0)}"
    if proof and not hint and signature.startswith(":") and depth < _DEEPEST:
        yield from (step for inner in _leading_claims(proof) for step in _read(inner, depth + 1))
    if signature.startswith("|"):
        yield Claim("", _tidy(head[colon:], 0), tactics)
    elif signature.startswith("⟨"):
        yield Claim("", _tidy(head[colon:], 0), tactics)
        yield Move(f"obtain {_tidy(head[start.end() : colon], 0)} := this")
    else:
        yield Claim(name, signature, tactics)


def _leading_claims(proof: str) -> Iterator[str]:
    """The `have`s that open an unfinished proof. They can as well stand before its statement."""
    inner = re.fullmatch(r"\s*by *\n(.*)", proof, re.DOTALL)
    tactics = outermost_tactics(textwrap.dedent(inner[1]).strip()) if inner else []
    return itertools.takewhile(re.compile(r"have\b").match, tactics)


def _hint(proof: str) -> str:
    proof = proof.strip()
    return "" if proof == "by" or _NO_PROOF.search(proof) else proof


def _block(after_by: str) -> str:
    first, _, rest = after_by.partition("\n")
    return "\n".join([first.strip(), textwrap.dedent(rest)]).strip()


def _tidy(text: str, column: int) -> str:
    """On one line, unless that would be too long or would change what it means."""
    text = re.sub(r"(?<!\.)[.,;]\Z", "", text.strip()).rstrip()
    flat = " ".join(line.strip() for line in text.split("\n") if line.strip())
    if column + len(flat) <= _WIDTH and not _HAS_LAYOUT.search(text.removeprefix("have")):
        return flat
    return "\n".join(line for line in text.split("\n") if line.strip())


def _tokens(text: str) -> Iterator[tuple[int, str, int]]:
    """The position and bracket depth of each symbol, and of each keyword that takes a `:=`."""
    depth = 0
    for found in _TOKEN.finditer(text):
        token = found[0]
        depth += (token in OPENING) - (token in CLOSING)
        yield found.start(), token, depth


def _depth(text: str) -> int:
    return ([0] + [depth for _, _, depth in _tokens(text)])[-1]


def _cut(text: str) -> tuple[str, str | None]:
    """A step's statement and its proof. A `let` in the statement has a `:=` of its own."""
    owed = 0
    for position, token, depth in _tokens(text):
        if depth > 0 or not position:
            continue
        if token[0] in "lh":
            owed += 1
        elif token == ":=":
            if not owed:
                return text[:position], text[position + 2 :]
            owed -= 1
    return text, None
