"""A document's commands by place and by name, those that Lean could not parse too."""

import re

from tacwright.core.text import NAME, Scopes, mask
from tacwright.lean.document import Command, Document

_DECLARES = re.compile(
    rf"(?<![\w.])(?:(?:theorem|lemma|def|abbrev|instance)\s+({NAME})|instance|example)"
)
_CONTINUES = r"[|)\]}⟩]|(?:by|where|termination_by|decreasing_by|deriving|:=)(?![\w'])"


def command_at(document: Document, byte: int) -> Command:
    """The last that starts at that byte or before it, or else the first."""
    earlier = [one for one in document.commands[:-1] if one.start <= byte]
    return earlier[-1] if earlier else document.commands[0]


def _layout_end(text: bytes, command: Command) -> int:
    """Where its last line of code ends, going by indentation where Lean's parser gave up."""
    margin = command.start - text.rfind(b"\n", 0, command.start) - 1
    rest = text[command.stop :].decode()
    code = mask(rest).code
    following = re.search(rf"\n {{0,{margin}}}(?!{_CONTINUES})\S", code)
    own = code[: following.start() if following else len(code)].rstrip()
    return command.stop + len(rest[: len(own)].encode())


async def end_of(document: Document, command: Command) -> int:
    """Where a declaration ends, with what Lean could not read of it, and with no other command."""
    text = document.text.encode()
    if (stop := _layout_end(text, command)) == command.stop:
        return stop
    await document.scan_all(lambda: document.has_reached(stop))
    errors = [document.byte_at(error.line, error.column) for error in document.errors]
    for later in (c for c in document.commands if command.start < c.start < stop):
        # These are tactics too, and then leave an error where a command should follow.
        is_tactic = text.startswith((b"open ", b"set_option "), later.start)
        if not (is_tactic and any(later.start < byte <= later.stop + 2 for byte in errors)):
            before = mask(text[: later.start].decode()).code.rstrip()
            return len(document.text[: len(before)].encode())
    return stop


def section_variables(text: str) -> set[str]:
    """The names that `variable` commands bind."""
    commands = re.findall(r"(?<![\w.])variable\b.*?(?=\n\S|\Z)", mask(text).code, re.DOTALL)
    binders = re.findall(r"[({⦃\[]([^():{}\[\]]+):", " ".join(commands))
    return set(" ".join(binders).split())


def declared_in(text: bytes, command: Command) -> str:
    """Its full name. Empty if it is no declaration that can have a proof."""
    code = mask(text[: command.stop].decode()).code
    start = len(text[: command.start].decode())
    if not (found := _DECLARES.search(code, start)):
        return ""
    scopes = Scopes(code)
    scopes.advance(start)
    return scopes.full_name(found[1]) if found[1] else found[0]
