"""What a chat model is asked in each turn of the loop."""

from collections.abc import Sequence
from dataclasses import dataclass

from tacwright.core.drafts import Review
from tacwright.core.models import Message
from tacwright.core.problem import Problem
from tacwright.models.context import fenced, paragraphs, shortened
from tacwright.models.feedback import feedback

MOST_NOTES = 6

RULES = """\
You prove theorems in Lean 4, together with an automatic prover. It is good at short steps: \
arithmetic, simplification, a known lemma, one plain induction. It has already failed on the whole \
goal, so your part is the idea, such as a lemma, a stronger statement or the right induction.

End your reply with one ```lean block that has any lemmas, as `theorem`s, and then the given \
theorem with its statement unchanged and a tactic proof.

- Write out the steps that you are sure of. Leave `sorry` for any that are routine, or for which \
you lack a name. The prover tries each `sorry` and each step that fails, and tests their goals.
- Each lemma becomes a `have` at the start of the proof. So it sees the theorem's types and \
instances, which it should use and not bind again. It must bind its other variables, cannot call \
itself and has no attributes: prove it by induction, and name it where it is needed.
- Add no definitions, imports or options. Use no `native_decide`.
- Every statement must be true as Lean reads it. On `Nat`, subtraction stops at 0, and dividing by \
0 gives 0.
- Do not guess at names. The lemmas that are listed exist, and so do those of Lean's own library.
- Begin the block with one comment line, `-- Idea: …`, which will be your note of this attempt."""


@dataclass(frozen=True, slots=True)
class LastAttempt:
    review: Review | None = None
    complaint: str = ""
    """What is wrong, if `review` does not say."""


def messages(
    background: str,
    problem: Problem,
    goal: str,
    additions: str,
    notes: Sequence[str],
    last: LastAttempt | None,
    tokens: int,
) -> tuple[Message, ...]:
    """`tokens` bounds each of the goal, the last proof and the feedback on it."""
    earlier = [f"{number}. {note}" for number, note in enumerate(notes, 1)][-MOST_NOTES:]
    theorem = shortened(problem.statement.strip(), tokens) + "\n  sorry"
    request = paragraphs(
        background,
        problem.informal and f"In words: {problem.informal}",
        f"The theorem:\n{fenced(theorem)}",
        f"Its goal:\n{fenced(shortened(goal, tokens), '')}",
        additions,
        "\n".join(["Your earlier attempts:", *earlier]) if earlier else "",
        _about_last(last, tokens) if last else "Write the proof.",
    )
    return Message("system", RULES), Message("user", request)


def _about_last(last: LastAttempt, tokens: int) -> str:
    review = last.review
    has_steps = review and review.script.strip() != "sorry"
    shown = (
        review
        and has_steps
        and f"Your last proof now stands so:\n{fenced(shortened(review.script, tokens))}"
    )
    return paragraphs(
        shown or "",
        shortened(feedback(review), tokens) if review else "",
        last.complaint,
        "Write the whole proof again. Keep what works, and take another way where the same step "
        "keeps failing.",
    )
