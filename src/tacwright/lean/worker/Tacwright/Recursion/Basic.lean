import Tacwright.Describe

/-! What the descriptions of functions, predicates and loops share. -/

namespace Tacwright.Recursion
open Lean Meta

/-- A goal, taken apart once. -/
structure View where
  target : Expr
  variables : Array LocalDecl
  facts : Array LocalDecl
  /-- The applications in the target and in the facts. Some have loose variables. -/
  terms : Array Expr
  /-- The constants of the goal, and those of the user's that these mention in turn. -/
  constants : Array Name

def View.of (goal : MVarId) : MetaM View := do
  let env ← getEnv
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations.headBeta
  let hyps ← visibleHypotheses
  let facts ← hyps.filterM (isProp ·.type)
  let variables ← hyps.filterM fun hyp =>
    return !(← isProp hyp.type) && !hyp.type.getForallBody.isSort && (← isClass? hyp.type).isNone
  return {
    target, variables, facts,
    terms := facts.foldr (fun fact found => Matching.subterms env fact.type found) (Matching.subterms env target),
    constants := (← definitionsIn target (facts.map (·.type))).map (·.1) }

/-- A description only guides the search, so a part that cannot be worked out is left empty. -/
def orElse (nothing : α) (action : MetaM α) : MetaM α :=
  tryCatchRuntimeEx (withoutModifyingState action) fun _ => pure nothing

/-- A statement on one line, if it can be typed back in. -/
def spellStatement? (statement : Expr) : MetaM (Option String) := do
  if statement.hasExprMVar then return none
  let text := (← ppExpr statement).pretty 100000
  return if text.length ≤ 600 && !text.any (['⋯', '✝', '\n'].contains ·) then some text else none

def distinct [BEq α] (items : Array α) : Array α := items.toList.eraseDups.toArray

end Tacwright.Recursion
