import Tacwright.Compat
import Tacwright.Describe

/-! Spells out the definitions that a goal mentions, for a reader who has not seen the project. -/

namespace Tacwright
open Lean Meta

private def signature (name : Name) : MetaM String := return (← PrettyPrinter.ppSignature name).fmt.pretty 100

private def module? (env : Environment) (name : Name) : Option Name :=
  (env.getModuleIdxFor? name).map (env.header.moduleNames[·.toNat]!)

private def isFromLibrary (env : Environment) (name : Name) : Bool :=
  (module? env name).any ([`Init, `Std, `Lean, `Mathlib, `Batteries].contains ·.getRoot)

/-- Whether Lean made it, or one that it belongs to, as it makes `brecOn.go`. -/
private def isGenerated (env : Environment) : Name → Bool
  | name@(.str parent last) =>
    (privateToUserName name).isInternalDetail || isMatcherCore env name || isAuxRecursor env name || isNoConfusion env name ||
      isReservedName env name || ["rec", "below", "brecOn", "ctorIdx", "toCtorIdx", "ctorElim", "noConfusionType"].contains last ||
      (env.contains parent && isGenerated env parent)
  | _ => false

/-- The declaration as it is written in `text`, if it is a command there. -/
def sourceOf? (text : FileMap) (name : Name) : MetaM (Option String) := do
  if (← getEnv).isImportedConst name then return none
  let some { range, .. } ← findDeclarationRanges? name | return none
  unless range.pos.column == 0 do return none
  let written := String.Pos.Raw.extract text.source (text.ofPosition range.pos) (text.ofPosition range.endPos)
  let full := toString (privateToUserName name)
  return if Compat.mentions written full then written else s!"-- {full}\n{written}"

private def printed (info : ConstantInfo) : MetaM String := do
  let env ← getEnv
  let stated ← signature info.name
  if let .inductInfo value := info then
    let constructors ← value.ctors.mapM fun name => return s!"\n  | {← signature name}"
    return s!"{if isStructure env info.name then "structure" else "inductive"} {stated}{String.join constructors}"
  -- Its equations say what it is without the machinery into which recursion is compiled.
  let equations ← ((← getEqnsFor? info.name <|> pure none).getD #[]).toList.mapM fun equation => do
    forallTelescope (← getConstInfo equation).type fun binders body => do
      let conditions ← (← binders.filterM isProof).mapM fun fact => return f!"({← ppExpr (← inferType fact)}) → "
      return s!"\n  {(Format.nest 2 (Format.join conditions.toList ++ (← ppExpr body))).pretty 100}"
  return s!"{if ← isReducible info.name then "abbrev" else "def"} {stated}{String.join equations}"

private def entry (text : FileMap) (info : ConstantInfo) : MetaM String := do
  if let some written ← sourceOf? text info.name then return written
  let summary := ((← findSimpleDocString? (← getEnv) info.name).getD "").splitOn "\n\n" |>.headD "" |>.trimAscii
  return (if summary.isEmpty then "" else s!"/-- {summary} -/\n") ++ (← printed info)

/-- The declaration that a reader would look up for a constant, unless it needs no telling. -/
private def subject? (name : Name) : MetaM (Option ConstantInfo) := do
  let env ← getEnv
  let name := ((env.getProjectionFnInfo? name).map (·.ctorName)).getD name
  let name := if let some (.ctorInfo value) := env.find? name then value.induct else name
  let some info := env.find? name | return none
  if isGenerated env name || (← isProp info.type) || (module? env name).any [`Init.Prelude, `Init.Core].contains then return none
  let class? ← isClass? info.type
  if isFromLibrary env name then return if class?.isSome || isClass env name then none else info
  return if class?.any [``Decidable, ``Repr, ``Inhabited, ``Hashable, ``SizeOf].contains then none else info

private def partsOf (env : Environment) : ConstantInfo → Array Expr
  | .inductInfo value => value.ctors.toArray.filterMap (env.find? · |>.map (·.type))
  | info => #[info.type] ++ ((source? env info.name).map (·.value)).toArray

/--
The definitions and types on which `goal` depends, nearest first. Those of Lean and Mathlib come
last, and only with `libraries`. What they depend on in turn is left out.
-/
def glossary (text : FileMap) (libraries : Bool) (goal : MVarId) : MetaM (Array String) := goal.withContext do
  let env ← getEnv
  let mut todo := (#[← instantiateMVars (← goal.getType)] ++ (← visibleHypotheses).map (·.type)).flatMap (·.getUsedConstants)
  let mut (seen, found, next) := (({} : NameSet), (#[] : Array ConstantInfo), 0)
  while next < todo.size && found.size < 120 do
    let subject? ← subject? todo[next]!
    next := next + 1
    let some info := subject? | continue
    if seen.contains info.name then continue
    (seen, found) := (seen.insert info.name, found.push info)
    unless isFromLibrary env info.name do todo := todo ++ (partsOf env info).flatMap (·.getUsedConstants)
  let (theirs, own) := found.partition (isFromLibrary env ·.name)
  (own.take 60 ++ theirs.take (if libraries then 12 else 0)).filterMapM fun info => (some <$> entry text info) <|> pure none

end Tacwright
