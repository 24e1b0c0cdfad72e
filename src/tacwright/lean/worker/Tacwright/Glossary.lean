import Tacwright.Describe

/-! Spells out the definitions that a goal mentions, for a reader who has not seen the project. -/

namespace Tacwright
open Lean Meta

private def signature (name : Name) : MetaM String := return (← PrettyPrinter.ppSignature name).fmt.pretty

private def entry? (name : Name) : MetaM (Option String) := do
  let env ← getEnv
  if (privateToUserName name).isInternalDetail || env.isProjectionFn name || isMatcherCore env name
      || isAuxRecursor env name then return none
  match env.find? name with
  | some (.inductInfo value) =>
    let constructors ← value.ctors.mapM fun name => return s!"\n  | {← signature name}"
    return s!"inductive {← signature name}{String.join constructors}"
  | some (.defnInfo _) =>
    -- Its equations say what it is without the machinery into which recursion is compiled.
    let equations ← ((← getEqnsFor? name).getD #[]).toList.mapM fun equation => do
      forallTelescope (← getConstInfo equation).type fun _ body =>
        return s!"\n  {(Format.nest 2 (← ppExpr body)).pretty}"
    return s!"def {← signature name}{String.join equations}"
  | _ => return none

/-- The definitions and types of the user's own that `goal` depends on, nearest first. -/
def glossary (goal : MVarId) : MetaM (Array String) := goal.withContext do
  let env ← getEnv
  let found ← definitionsIn (← instantiateMVars (← goal.getType)) ((← visibleHypotheses).map (·.type))
  let own := (found.map (·.1)).filter (isOwn env)
  return (← (own.take 40).filterMapM fun name => entry? name <|> pure none).take 20

end Tacwright
