"""What a session can look up around its goal."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from tacwright.core.holes import Hole
from tacwright.core.library import FoundLemma, Scope
from tacwright.lean.document import Document
from tacwright.lean.header import import_header
from tacwright.lean.process import Reply

_CLUTTER = re.compile(r"(?<=\S)\.\{[\w, ]+\}|✝")
"""Universe parameters, and the mark on a variable that Lean has bound by itself."""
_NOTATION = re.compile(
    r"^(?:@\[.*\] )?(?:(?:scoped|local) )?(?:notation|infix[lr]?|prefix|postfix)\b.*"
    r"|^open scoped (?!.* in$).*",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class LeanLibrary:
    """Implements `Library`."""

    ask: Callable[[Reply], Awaitable[Reply]]
    """About the session's root. Gives an empty reply if the worker lacks the part."""
    document: Document
    hole: Hole

    def declaration(self) -> str | None:
        hole, text = self.hole, self.document.text.encode()
        if hole.declaration_column is not None:
            return None
        command = next(one for one in self.document.commands if one.number == hole.command)
        marked = b" /- the goal is here -/"
        return (text[command.start : hole.stop] + marked + text[hole.stop : command.stop]).decode()

    async def scope(self, tactics: Sequence[str]) -> Scope:
        before = self.document.text.encode()[: self.hole.start].decode()
        if not (reply := await self.ask({"op": "scope", "tactics": tactics})):
            return Scope(self.document.lean_version, (*import_header(before).strip().splitlines(),))
        commands = (*reply["commands"], *_NOTATION.findall(before))
        return Scope(reply["version"], commands, tuple(reply["unparsed"]))

    async def statements(self, names: Sequence[str]) -> list[FoundLemma]:
        return await self._lemmas(op="lemmas_described", names=names)

    async def sources(self, names: Sequence[str]) -> list[str | None]:
        reply = await self.ask({"op": "sources", "names": names})
        return list(reply.get("sources", [None] * len(names)))

    async def names_near(self, name: str, count: int) -> list[FoundLemma]:
        return await self._lemmas(
            op="lemmas_named", name=name, count=count, near=True, definitions=True
        )

    async def _lemmas(self, **request: object) -> list[FoundLemma]:
        place = {"document": self.document.key, "command": self.hole.command}
        found = (await self.ask(request | place)).get("lemmas", ())
        return [
            FoundLemma(**one | {"statement": _CLUTTER.sub("", one["statement"])}) for one in found
        ]
