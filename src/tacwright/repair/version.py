"""A proof as it stands after some patches, with what Lean says of it."""

from dataclasses import dataclass
from functools import cached_property

from tacwright.core.holes import Hole
from tacwright.core.outline import Fault, Outline, ProofPart
from tacwright.repair.gaps import is_unsolved, lacks_arm, steps_of, to_last_step
from tacwright.repair.patches import Patch, ProofText


@dataclass(frozen=True)
class Version:
    text: ProofText
    outline: Outline
    holes: tuple[Hole, ...]
    unparsed: tuple[Fault, ...]
    """The parser's errors."""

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
        return [hole for hole in self.holes if patch.start <= hole.start < patch.end]

    def can_fill(self, patch: Patch) -> bool:
        """Whether the patch has holes, and each of them stands for a proof."""
        holes = self.holes_in(patch)
        return bool(holes) and not self.unparsed and not any(hole.obstacle for hole in holes)

    def new_faults(self, before: "Version", patch: Patch, mended: Fault) -> list[Fault]:
        """Those that `before` did not have elsewhere."""
        known = {
            (patch.moved(fault.start), fault.text.partition("\n")[0])
            for fault in before.faults
            if fault.start != mended.start and not patch.start <= fault.start < patch.stop
        }
        return [f for f in self.faults if (f.start, f.text.partition("\n")[0]) not in known]
