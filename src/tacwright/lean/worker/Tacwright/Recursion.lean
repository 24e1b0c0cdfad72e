import Tacwright.Recursion.Functions
import Tacwright.Recursion.Loops
import Tacwright.Recursion.Predicates

/-! What induction needs to know of a goal. See `core/recursion.py` for the fields. -/

namespace Tacwright.Recursion
open Lean Meta

def ofGoal (goal : MVarId) : MetaM Json := withNamedContext goal fun _ => do
  let view ← View.of goal
  let part {α} [ToJson α] (name : String) (action : MetaM α) : MetaM (List (String × Json)) :=
    orElse [] do return [(name, toJson (← action))]
  return Json.mkObj <| List.flatten [
    ← part "blockers" (blockers view), ← part "varying" (varying view),
    ← part "endless" (endless view), ← part "mutual" (mutualPrinciples view), ← part "recursors" (recursors view),
    ← part "predicates" (predicates view), ← part "rule_definitions" (ruleDefinitions view),
    ← part "evidence" (evidence view), ← part "introductions" (introductions view),
    ← part "witness_shapes" (witnessShapes view), ← part "transfers" (transfers view),
    ← part "has_for" (hasFor view), ← part "loop" (loop? view)]

end Tacwright.Recursion
