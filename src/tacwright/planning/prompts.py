"""What a chat model is told when it is asked for a plan."""

from dataclasses import dataclass

from tacwright.core.models import Message
from tacwright.core.planner import PlanProgress, Setback
from tacwright.core.problem import Problem
from tacwright.models.context import fenced, paragraphs

_ECHO_CHARACTERS = 6_000

RULES = """\
You plan proofs in Lean 4. An automatic prover will carry out your plan. It is good at short \
steps (arithmetic, simplification, a known lemma, one plain induction) and bad at having ideas. \
Your part is the ideas: a chain of intermediate statements, each of which follows in a few \
tactics from the hypotheses and the statements before it, and after which the goal does too.

Think as much as you need, then end your reply with one Lean code block that holds only the plan:

- One step on each line, written `have name : proposition`, with no proof.
- Each step sees the goal's hypotheses and all earlier steps. Mention no other variable unless \
you bind it, as in `have key (m : Nat) (hm : 0 < m) : ...`.
- To name things for later steps you may also write `intro x h` or `obtain ⟨k, hk⟩ := h`, and \
`rename_i x h` for the last names that are marked with ✝. Use no other tactic.
- Every step must be true as Lean reads it. On `Nat`, subtraction stops at 0 and division rounds \
down, and dividing by 0 gives 0. Give the type of any numeral, set or empty list that could be \
read in two ways, as in `(1 / 2 : ℝ)`.
- Write `*` for every product, and `a < b ∧ b < c` for a chain. Use only names and notation that \
the file's imports provide.
- Split an equivalence into two implications. Where an induction needs a stronger statement, make \
that statement a step.
- Prefer many small steps to few large ones. Do not repeat the goal itself as a step."""


@dataclass(frozen=True, slots=True)
class Example:
    """It needs no import. The tests have Lean validate each plan and carry it out."""

    definitions: str
    statement: str
    plan: str


EXAMPLES = (
    Example(
        "def sumFrom (acc : Nat) : List Nat → Nat\n"
        "  | [] => acc\n"
        "  | x :: xs => sumFrom (acc + x) xs\n",
        "theorem sumFrom_zero (l : List Nat) : sumFrom 0 l = l.sum := by",
        "have general (xs : List Nat) : ∀ acc, sumFrom acc xs = acc + xs.sum",
    ),
    Example(
        "",
        "theorem odd_sq : ∀ n : Nat, n % 2 = 1 → n * n % 4 = 1 := by",
        "intro n hn\n"
        "have hodd : ∃ k, n = 2 * k + 1\n"
        "obtain ⟨k, hk⟩ := hodd\n"
        "have hsq : n * n = 4 * (k * k + k) + 1",
    ),
    Example(
        "",
        "theorem two_mul_le (a b : Int) : 2 * (a * b) ≤ a * a + b * b := by",
        "have hpos (x : Int) (hx : 0 ≤ x) : 0 ≤ x * x\n"
        "have hneg (x : Int) (hx : x ≤ 0) : 0 ≤ x * x\n"
        "have hsign : 0 ≤ a - b ∨ a - b ≤ 0\n"
        "have hsq : 0 ≤ (a - b) * (a - b)\n"
        "have hexpand : (a - b) * (a - b) = a * a + b * b - 2 * (a * b)",
    ),
)


def messages_for(
    problem: Problem, background: str, additions: str, progress: PlanProgress
) -> tuple[Message, ...]:
    """A model with a small context goes without the examples."""
    examples = [
        f"Example {number}.\n{fenced(example.definitions + example.statement)}\n"
        f"Plan:\n{fenced(example.plan)}"
        for number, example in enumerate(() if progress.shorten else EXAMPLES, 1)
    ]
    return (
        Message("system", "\n\n".join([RULES, *examples])),
        Message("user", _request(problem, background, additions, progress)),
        *(message for rejection in progress.rejections for message in _correction(rejection)),
    )


def _correction(rejection: Setback) -> tuple[Message, ...]:
    """The reply is echoed as it was understood, which leaves out its reasoning."""
    echo = fenced(rejection.text[:_ECHO_CHARACTERS]) if rejection.text else "(no plan)"
    again = (
        "Send the whole corrected plan, as `have` lines in one Lean code block. "
        "Lines with other tactics, such as `let`, `set` and `cases`, are not read."
    )
    return (
        Message("assistant", echo),
        Message("user", f"That plan was rejected:\n\n{rejection.detail}\n\n{again}"),
    )


def _request(problem: Problem, background: str, additions: str, progress: PlanProgress) -> str:
    parts = [background]
    if problem.informal:
        parts.append(f"In words: {problem.informal}")
    parts.append(f"The theorem:\n{fenced(problem.statement)}")
    parts.append(additions)
    if proven := "\n".join(progress.proven):
        parts.append(f"These steps are done, and will stay:\n{fenced(proven)}")
    parts.append(f"The goal as it stands:\n{fenced(progress.goal)}")
    parts += dict.fromkeys(map(_remark, progress.setbacks))
    if remaining := "\n".join(progress.remaining):
        parts.append(f"That plan went on as follows. Keep what still serves:\n{remaining}")
    if progress.closes:
        parts.append("Given all the steps of that plan, the prover does reach the goal.")
    elif progress.closes is not None:
        parts.append(
            "Even given all the steps of that plan, a brief search did not reach the goal, "
            "so it may need more steps at its end."
        )
    parts.append("Write the steps that are still needed." if proven else "Write the plan.")
    return paragraphs(*parts)


def _remark(setback: Setback) -> str:
    step, detail = setback.text, setback.detail
    match setback.kind:
        case "invalid":
            return f"This plan was suggested:\n{step}\nLean said:\n{detail}"
        case "unfinished":
            return (
                "Every step of an earlier plan was proved, but the prover could not get the goal "
                "from them. Add steps that lead nearer to the goal."
            )
        case "false":
            return (
                f"The step `{step}` of an earlier plan is false: {detail}. "
                "Correct it, or take another way."
            )
        case "stuck":
            doubt = f" It is probably false: {detail}." if detail else ""
            return (
                f"The prover got stuck on the step `{step}` of an earlier plan.{doubt} "
                "Check that it is true. Then put smaller steps before it, or replace it."
            )
