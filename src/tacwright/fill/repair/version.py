"""A declaration as it stands after some patches, elaborated at the end of the text before it."""

from dataclasses import dataclass
from functools import cached_property

from tacwright.core.outline import Fault, Outline, ProofPart
from tacwright.fill.repair.gaps import is_unsolved, lacks_arm, steps_of, to_last_step
from tacwright.fill.repair.patches import Patch, ProofText
from tacwright.lean.document import Command, Document, Hole
from tacwright.lean.inspection import outline


@dataclass(frozen=True)
class Version:
    document: Document
    start: int
    """Where the declaration begins."""
    command: Command
    outline: Outline
    unparsed: tuple[Fault, ...]
    """The parser's errors, in the declaration or in what it was cut off from."""

    @classmethod
    async def of(cls, base: Document, text: bytes, start: int) -> "Version":
        """Its document is the caller's to close."""
        document = await base.elaborated(text.decode())
        try:
            command, *later = (one for one in document.commands if one.start >= start)
            own, *others = [await outline(document, one.number) for one in (command, *later)]
        except BaseException:
            document.close()
            raise
        unparsed = (one.errors[0] for one in (own, *others) if one.errors and not one.parses)
        stray = (Fault(one.start, one.stop, "it is no part of the proof") for one in later[:-1])
        return cls(document, start, command, own, (*unparsed, *stray))

    @cached_property
    def text(self) -> ProofText:
        return ProofText(self.document.text.encode())

    @cached_property
    def faults(self) -> list[Fault]:
        """From the top. A missing arm comes last, since another may only have the wrong name.

        Lean goes on after some failing steps. The goals that it then finds open are no new fault.
        """
        errors = sorted(self.outline.errors, key=lambda f: (lacks_arm(f), f.stop, -f.start))
        blocks = {fault: steps_of(self.path(fault))[:1] for fault in errors}
        failing = {own[0][0] for fault, own in blocks.items() if own and not is_unsolved(fault)}
        follow = {f for f, own in blocks.items() if is_unsolved(f) and own and own[0][0] in failing}
        return list(self.unparsed) or [fault for fault in errors if fault not in follow]

    def path(self, fault: Fault) -> list[ProofPart]:
        """The parts around the step or term that is to blame, the outermost first."""
        return to_last_step(self.outline.around(fault.start, fault.stop), fault)

    def holes_in(self, patch: Patch) -> list[Hole]:
        return [hole for hole in self.document.holes if patch.start <= hole.start < patch.end]

    def new_faults(self, before: "Version", patch: Patch, mended: Fault) -> list[Fault]:
        """Those that `before` did not have elsewhere."""
        known = {
            (patch.moved(fault.start), fault.text.partition("\n")[0])
            for fault in before.faults
            if fault.start != mended.start and not patch.start <= fault.start < patch.stop
        }
        return [f for f in self.faults if (f.start, f.text.partition("\n")[0]) not in known]
