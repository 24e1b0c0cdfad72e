"""What each chat role is told, on real Lean and a real project."""

import pytest
from support.projects import lake_build, write_files
from support.servers import ScriptedServer

from tacwright import prove_async
from tacwright.core.models import token_estimate

BASE = """namespace Shop
/-- What is bought. -/
inductive Cart where
  | empty
  | add (price : Nat) (rest : List Cart)
structure Till where
  cart : Cart
  float : Nat
def discount (n : Nat) : Nat := n / 10
mutual
def Cart.cost : Cart → Nat
  | .empty => 0
  | .add price rest => price - discount price + costs rest
def costs : List Cart → Nat
  | [] => 0
  | c :: cs => c.cost + costs cs
end
theorem costs_append (a b : List Cart) : costs (a ++ b) = costs a + costs b := by
  induction a with
  | nil => simp [costs]
  | cons c cs ih => simp [costs, ih, Nat.add_assoc]
end Shop
"""
FILLER = "".join(f"theorem filler{n} : True := trivial\n" for n in range(200))
USE = f"""import Shop.Base
open Shop
namespace Till
variable (rate : Nat)
def due (t : Till) (more : List Cart) : Nat := t.cart.cost + costs more.reverse
{FILLER}theorem unfinished (a : List Cart) : costs a.reverse = costs a := sorry
theorem due_eq (t : Till) (a : List Cart) :
    due t (a ++ a) = t.cart.cost + 2 * costs a ∧ costs a ≤ costs a * costs a := by
  sorry
theorem later (a : List Cart) : costs (a ++ a) = costs (a ++ a) := rfl
"""
ROLES = {
    "model": lambda spec: {"model": spec, "turns": 1},
    "prover": lambda spec: {"prover": spec, "format": "chat"},
    "planner": lambda spec: {"planner": spec, "plan_requests": 1},
    "policy": lambda spec: {"policy": spec, "format": "chat"},
    "critic": lambda spec: {
        "critic": spec,
        "format": "chat",
        "strategy": "critic",
        "expansions": 2,
        "width": 40,
    },
}


@pytest.fixture(scope="module")
def prompts(context, tmp_path_factory):
    files = {
        "lakefile.toml": 'name = "shop"\n[[lean_lib]]\nname = "Shop"\nglobs = ["Shop.+"]\n',
        "Shop/Base.lean": BASE,
        "Shop/Use.lean": USE,
    }
    folder = write_files(tmp_path_factory.mktemp("shop"), files)
    lake_build(context, folder, "Shop.Base")

    async def run(role, **options):
        with ScriptedServer(lambda _: "50") as server:
            options = {
                "expansions": 1,
                "width": 8,
                "timeout": 6000,
                **ROLES[role](server.spec()),
                **options,
            }
            await prove_async(folder / "Shop/Use.lean", declaration="due_eq", jobs=1, **options)
        return [request.messages[-1]["content"] for request in server.requests]

    return run


@pytest.mark.parametrize("role", ROLES)
async def test_every_role_is_told_what_the_goal_depends_on_and_nothing_else(prompts, role):
    # The critic is asked about several states at once, and those requests arrive in any order.
    prompt = next(prompt for prompt in await prompts(role) if "due t (a" in prompt)
    expected = [
        *("import Shop.Base\nnamespace Till\nopen Shop\nvariable (rate : Nat)", "`linarith`"),
        "def due (t : Till) (more : List Cart) : Nat := t.cart.cost + costs more.reverse",
        *("/-- What is bought. -/\ninductive Shop.Cart", "structure Shop.Till", "n / 10"),
        *("costs (c :: cs) = c.cost + costs cs", "def List.reverse"),
        "theorem Shop.costs_append (a b : List Cart) : costs (a ++ b) = costs a + costs b",
        "Proofs of similar statements",
    ]
    assert [text for text in expected if text not in prompt] == []
    assert [text for text in ("brecOn", "match_", "unfinished", "later") if text in prompt] == []
    assert prompt.index("Definitions:") < prompt.index("Lemmas that") < prompt.rindex("due t (a")


async def test_the_least_relevant_is_cut_and_the_prompt_says_so(prompts):
    (prompt,) = await prompts("model", context_tokens=600)
    background = prompt.partition("The theorem:")[0]
    assert token_estimate(background) < 600 and "less relevant were cut for length" in background
    assert "def due" in background and background.count("theorem ") < 6


async def test_a_prover_with_its_own_format_gets_the_scope_and_the_nearest_text(prompts):
    (prompt,) = await prompts("prover", format="goedel-v2")
    assert "import Shop.Base\nopen Shop\nnamespace Till\nvariable (rate : Nat)\n-- Some" in prompt
    assert "filler199" in prompt and "filler1 " not in prompt and ":= by sorry```" in prompt
