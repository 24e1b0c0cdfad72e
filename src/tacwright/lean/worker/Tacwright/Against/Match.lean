import Tacwright.Against.Export

/-!
Whether a solution's declaration says what the task's does. Their terms must be the same, but for:

* proofs, since any two of one proposition are equal;
* the names of bound variables and universe parameters, and whether an argument is implicit;
* the names of Lean's auxiliary definitions, such as matchers, whose bodies are compared instead;
* a `sorry` in the task's data, in whose place the solution may have anything. That is reported.
-/

namespace Tacwright.Against
open Lean Meta

/-- The constants of a task or a solution that come from no library. -/
abbrev Constants := Std.HashMap Name ConstantInfo

structure Sides where
  libraries : Environment
  task : Constants
  solution : Constants
  /-- For printing only. The task's constants are in the environment of `MetaM`. -/
  solutionEnv : Environment
  /-- The task's and the solution's theorems that unfold a definition. The latter passed the audit. -/
  equations : Std.HashMap String (ConstantInfo × ConstantInfo)

/-- What comparing one declaration has found. -/
structure Findings where
  /-- The constants that must be the same on both sides too. -/
  uses : Array Name := #[]
  /-- What stands in the place of each `sorry` in data. -/
  filled : Array String := #[]
  /-- The first two constants that were met in one place, the task's first. -/
  clash? : Option (Name × Name) := none
  equal : Std.HashSet (Expr × Expr) := {}

abbrev MatchM := ReaderT Sides (StateRefT Findings MetaM)

private def shownLength := 400

private def printed (term : Expr) (options : Options := {}) : MetaM String :=
  withOptions (fun _ => options) do
    try return (← ppExpr term).pretty (width := 100000) catch _ => return toString term

private def cut (text : String) : String :=
  if text.length ≤ shownLength then text else (text.toList.take shownLength).foldl String.push "" ++ " …"

private def printedInSolution (term : Expr) (options : Options := {}) : MatchM String := do
  withEnv (← read).solutionEnv (printed term options)

def shown (term : Expr) : MetaM String := cut <$> printed term

private def fullName (name : Name) : String :=
  (if isPrivateName name then "private " else "") ++ s!"`{privateToUserName name}`"

/-- Both terms, in the least detail that tells them apart. -/
private def contrast (task solution : Expr) : MatchM String := do
  let clash := (← get).clash?.elim "" fun (old, new) => s!": it has {fullName new} where the task has {fullName old}"
  for options in [{}, pp.explicit.set {} true, pp.all.set {} true] do
    let (old, new) := (cut (← printed task options), cut (← printedInSolution solution options))
    if old != new then return s!"{clash}\n  task:     {old}\n  solution: {new}"
  return clash

private def isHole : Expr → Bool
  | .lam _ _ body _ | .mdata _ body | .app body _ => isHole body
  | term => term.isConstOf ``sorryAx

private def use (name : Name) : MatchM Unit := do
  if (← read).task.contains name || (← read).solution.contains name then
    modify fun found => { found with uses := found.uses.push name }

private def fill (term : Expr) : MatchM Unit := do
  unless isHole term do
    let text := cut (← printedInSolution term)
    modify fun found => { found with filled := found.filled.push text }

/-- A term of `solution`, under the names that `task` has for its universe parameters. -/
private def inLevelsOf (task solution : ConstantInfo) (term : Expr) : Expr :=
  term.instantiateLevelParams solution.levelParams (task.levelParams.map .param)

mutual

private partial def sameTerm (task solution : Expr) : MatchM Bool := withIncRecDepth do
  let (task, solution) := (task.cleanupAnnotations, solution.cleanupAnnotations)
  if (← get).equal.contains (task, solution) then return true
  Core.checkSystem "comparing terms"
  -- Where this cannot be told, the terms are compared as data, which is only stricter.
  if ← (try isProof task catch _ => pure false : MetaM _) then return true
  let isSame ← if isHole task then fill solution *> pure true else sameShape task solution
  if isSame then modify fun found => { found with equal := found.equal.insert (task, solution) }
  return isSame

private partial def sameShape (task solution : Expr) : MatchM Bool := do
  match task, solution with
  | .app .., .app .. =>
    sameTerm task.getAppFn solution.getAppFn <&&> pure (task.getAppNumArgs == solution.getAppNumArgs) <&&>
      (task.getAppArgs.zip solution.getAppArgs).allM fun (old, new) => sameTerm old new
  | .lam name type body _, .lam _ type' body' _ | .forallE name type body _, .forallE _ type' body' _ =>
    sameTerm type type' <&&> withLocalDeclD name type fun x => sameTerm (body.instantiate1 x) (body'.instantiate1 x)
  | .letE name type value body _, .letE _ type' value' body' _ =>
    sameTerm type type' <&&> sameTerm value value' <&&>
      withLetDecl name type value fun x => sameTerm (body.instantiate1 x) (body'.instantiate1 x)
  | .proj type field whole, .proj type' field' whole' =>
    use type
    pure (type == type' && field == field') <&&> sameTerm whole whole'
  | .const name levels, .const name' levels' =>
    pure (levels.isEqv levels' Level.isEquiv) <&&> sameConstant name name'
  | .sort level, .sort level' => return level.isEquiv level'
  | .fvar .., .fvar .. | .lit .., .lit .. => return task == solution
  | _, _ => return false

/-- Lean reuses the first matcher of each shape, so a new lemma can rename one in a statement. -/
private partial def sameConstant (name name' : Name) : MatchM Bool := do
  let sides ← read
  let isOwn := sides.task.contains name || sides.solution.contains name'
  let (old?, new?) := (sides.task[name]? <|> sides.libraries.find? name, sides.solution[name']? <|> sides.libraries.find? name')
  let isAmbiguous (own : Constants) (name : Name) := own.contains name && sides.libraries.contains name
  if let (some old@(.defnInfo body), some new@(.defnInfo body')) := (old?, new?) then
    if isOwn && !old.isPartial && !old.isUnsafe && isAuxiliary name && isAuxiliary name' && (name == name' || !body.value.hasSorry) &&
        !isAmbiguous sides.task name && !isAmbiguous sides.solution name' then
      return ← pure (old.levelParams.length == new.levelParams.length) <&&>
        sameTerm old.type (inLevelsOf old new new.type) <&&> sameTerm body.value (inLevelsOf old new body'.value)
  if name == name' then use name
  else unless isAuxiliary name do modify fun found => { found with clash? := found.clash? <|> some (name, name') }
  return name == name'

end

private def kindOf : ConstantInfo → String
  | .axiomInfo _ => "an axiom"
  | .defnInfo _ => "a definition"
  | .thmInfo _ => "a theorem"
  | .opaqueInfo _ => "opaque or partial"
  | .inductInfo _ => "an inductive type or a structure"
  | .ctorInfo _ => "a constructor"
  | .recInfo _ | .quotInfo _ => "a primitive"

private def termDifference? (what : String) (task solution : ConstantInfo) (old new : Expr) : MatchM (Option String) := do
  if task.levelParams.length != solution.levelParams.length then
    return s!"its universe parameters are {solution.levelParams}, and in the task {task.levelParams}"
  let new := inLevelsOf task solution new
  if ← sameTerm old new then return none
  return s!"{what} differs{← contrast old new}"

private def valueDifference? (task solution : ConstantInfo) (old new : Expr) : MatchM (Option String) := do
  let before ← get
  let some difference ← termDifference? "its definition" task solution old new | return none
  -- Filling a hole can change how the recursion around it is compiled, but not how it unfolds.
  let some (equation, equation') := (← read).equations[toString task.name]? | return difference
  set before
  termDifference? "its definition" equation equation' equation.type equation'.type

/-- How `solution` differs from `task` in itself. The constants that it uses are only noted. -/
def difference? (task solution : ConstantInfo) : MatchM (Option String) := do
  let isClaim ← (try isProp task.type catch _ => pure (task matches .thmInfo _) : MetaM _)
  let changedKind := s!"it is {kindOf solution}, and in the task {kindOf task}"
  let what := if isClaim then "its statement" else "its type"
  if let some difference ← termDifference? what task solution task.type solution.type then return difference
  if solution matches .axiomInfo _ && !task matches .axiomInfo _ then return changedKind
  if isClaim then return none
  -- The kernel sees nothing of a `partial` definition's body, but compiled evaluation does.
  if task matches .opaqueInfo _ then use (Compiler.mkUnsafeRecName task.name)
  if solution.isPartial && usesSorry solution then return "it uses `sorry`"
  if (task.value? (allowOpaque := true)).any isHole then
    fill ((solution.value? (allowOpaque := true)).getD solution.type)
    return none
  match task, solution with
  | .defnInfo old, .defnInfo new | .opaqueInfo old, .opaqueInfo new => valueDifference? task solution old.value new.value
  | .axiomInfo _, .axiomInfo _ => return none
  | .ctorInfo old, .ctorInfo _ => use old.induct *> pure none
  | .recInfo old, .recInfo _ => old.all.forM use *> pure none
  | .inductInfo old, .inductInfo new =>
    if old.ctors != new.ctors then
      return s!"its constructors are {new.ctors.map privateToUserName}, and in the task {old.ctors.map privateToUserName}"
    if old.numParams != new.numParams || old.all != new.all then return "its parameters or its `mutual` block differ"
    (old.all ++ old.ctors).forM use
    return none
  | _, _ => return changedKind

end Tacwright.Against
