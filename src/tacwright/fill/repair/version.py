"""A declaration as it stands after some patches, elaborated at the end of the text before it."""

from dataclasses import dataclass

from tacwright.core.outline import Fault
from tacwright.lean.document import Command, Document
from tacwright.lean.inspection import outline
from tacwright.repair.patches import ProofText
from tacwright.repair.version import Version


@dataclass(frozen=True)
class DeclarationVersion(Version):
    document: Document
    start: int
    """Where the declaration begins."""
    command: Command

    @classmethod
    async def of(cls, base: Document, text: bytes, start: int) -> "DeclarationVersion":
        """Its document is the caller's to close.

        The parser's errors are those in the declaration, or in what it was cut off from.
        """
        document = await base.elaborated(text.decode())
        try:
            command, *later = (one for one in document.commands if one.start >= start)
            own, *others = [await outline(document, one.number) for one in (command, *later)]
        except BaseException:
            document.close()
            raise
        unparsed = (one.errors[0] for one in (own, *others) if one.errors and not one.parses)
        stray = (Fault(one.start, one.stop, "it is no part of the proof") for one in later[:-1])
        holes = tuple(document.holes)
        return cls(ProofText(text), own, holes, (*unparsed, *stray), document, start, command)
