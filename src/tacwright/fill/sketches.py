"""`--write-sketch`: puts the partial proofs of a file's open holes in place of their `sorry`s."""

from dataclasses import replace

from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.settings import ProveSettings
from tacwright.fill.job import FileJob
from tacwright.fill.leads import place_sketch
from tacwright.fill.results import FileResult
from tacwright.fill.source import Source
from tacwright.lean.survey import survey_version


async def with_sketches(job: FileJob, result: FileResult, settings: ProveSettings) -> FileResult:
    """They are left out unless each declaration of the file keeps the verdict that it had."""
    sketches = {(hole.line, hole.column): hole.sketch for hole in result.holes}
    wanted = [sketches.get((h.line, h.column)) for h in job.document.holes if h not in job.scripts]
    if not any(wanted):
        return result
    source = Source(result.path, result.edited)
    first = job.document.with_text(source.text)
    try:
        await first.scan_all()
        if len(first.holes) != len(wanted):
            raise LeanFailure("the new proofs change its holes")
        # From the last to the first, so that each still has its place.
        for number in reversed(range(len(wanted))):
            sketch, hole = wanted[number], first.holes[number]
            if sketch and (placed := await place_sketch(first, hole, sketch)):
                placed[1].close()
                source = Source(result.path, source.edited([placed[0]]))
        seconds = job.document.elaboration_seconds + first.elaboration_seconds
        surveys = [
            await survey_version(first, t, settings, seconds) for t in (first.text, source.text)
        ]
        before, after = ([(e.declaration, e.verdict.outcome) for e in one] for one in surveys)
        if before != after:
            raise LeanFailure("they would change the verdict on a declaration")
    except (InputError, LeanFailure) as error:
        return replace(result, error=f"{result.path}: its sketches are left out: {error}")
    finally:
        first.close()
    return replace(result, edited=source.original)
