import Lean

/-!
Prints goals exactly as `Meta.ppGoal` does. Most hypotheses pass unchanged from state to state, so
their printed types are remembered.
-/

namespace Tacwright
open Lean Meta

/-- How a term prints depends on the names in scope, whose digest is the first part of the key. -/
abbrev PrintCache := Std.HashMap (UInt64 × ExprStructEq) Format

private def printTerm (cache : IO.Ref PrintCache) (term : Expr) : MetaM Format := do
  let term ← instantiateMVars term
  -- A metavariable has a state.
  if term.hasMVar then return ← ppExpr term
  let context ← getLCtx
  -- A bound variable is renamed if it clashes with any hypothesis. A plain arrow shows none.
  let binds := (term.find? fun e => e.isLet || e.isBinding && !(e.isArrow && e.binderInfo.isExplicit)).isSome
  let taken := if binds then context.foldl (fun acc hyp => mixHash acc hyp.userName.hash) 1 else 0
  let own := (collectFVars {} term).fvarIds.foldl (init := taken) fun acc id =>
    (context.find? id).elim acc fun hyp => mixHash acc (mixHash hyp.userName.hash hyp.type.hash)
  -- A hypothesis can also hide a constant of the same name.
  let names := term.foldConsts own fun name acc =>
    if name.components.any context.usesUserName then mixHash acc name.hash else acc
  if let some known := (← cache.get)[(names, ExprStructEq.mk term)]? then return known
  let printed ← ppExpr term
  cache.modify fun entries => (if entries.size < 8192 then entries else {}).insert (names, ⟨term⟩) printed
  return printed

def printGoal (cache : IO.Ref PrintCache) (goal : MVarId) : MetaM String := do
  let decl ← goal.getDecl
  let options ← getOptions
  if pp.auxDecls.get options || pp.implementationDetailHyps.get options || decl.lctx.any (·.isLet) then
    return toString (← ppGoal goal)
  withLCtx (decl.lctx.sanitizeNames.run' { options }) decl.localInstances do
    let mut groups : Array (List Name × Expr) := #[]
    for hyp in ← getLCtx do
      if hyp.isImplementationDetail then continue
      let (name, type) := (hyp.userName.simpMacroScopes, ← instantiateMVars hyp.type)
      groups := match groups.back? with
        | some (names, last) => if last == type then groups.pop.push (names ++ [name], type) else groups.push ([name], type)
        | none => #[([name], type)]
    let tag := if decl.userName.isAnonymous then [] else [f!"case {decl.userName.eraseMacroScopes}"]
    let hyps ← groups.toList.mapM fun (names, type) =>
      return (Format.joinSep names " " ++ " :" ++ .nest 2 (.line ++ (← printTerm cache type))).group
    let target := getGoalPrefix decl ++ Format.nest 2 (← printTerm cache decl.type)
    return toString (Format.joinSep (tag ++ hyps ++ [target]) "\n")

end Tacwright
