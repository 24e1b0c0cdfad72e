import TacwrightProbe.Base

/-! The structure of a goal, for the built-in policy. See `core/goal.py` for the fields. -/

namespace TacwrightProbe
open Lean Elab Tactic Meta

def headOf (term : Expr) : Name := (term.getAppFn.constName?).getD .anonymous

def strings (names : Array Name) : Json := toJson (names.map toString)

/-- Runs `action` on the main goal, with a fresh name for each hypothesis that has no usable one. -/
def withNames (action : Expr → Array LocalDecl → Array Name → MetaM Json) : TacticM Json := withMainContext do
  let original ← getLCtx
  let mut context := original
  let mut hidden : Array Name := #[]
  let mut hyps : Array LocalDecl := #[]
  for hyp in original do
    if hyp.isImplementationDetail then continue
    let mut name := hyp.userName
    if name.hasMacroScopes || (original.findFromUserName? name).any (·.fvarId != hyp.fvarId) then
      let isInductive := (toString name.eraseMacroScopes).endsWith "ih"
      name := context.getUnusedName (if ← isProp hyp.type then (if isInductive then `ih else `h) else `x)
      context := context.setUserName hyp.fvarId name
      hidden := hidden.push name
    hyps := hyps.push ((hyp.setUserName name).setType (← instantiateMVars hyp.type))
  let target := (← getMainTarget).cleanupAnnotations.headBeta
  withLCtx context (← getLocalInstances) (action target hyps hidden)

def shapeOf (type : Expr) : MetaM String := do
  let type := type.cleanupAnnotations
  if type.isForall then return "forall"
  if let some (domain, left, right) := type.eq? then
    if (← whnfR domain).isForall then return "function_eq"
    let isFree (side other : Expr) := side.isFVar && !other.containsFVar side.fvarId!
    return if isFree left right || isFree right left then "variable_eq" else "eq"
  let shapes := [(``And, "and"), (``Or, "or"), (``Iff, "iff"), (``Exists, "exists"), (``Not, "not"), (``Ne, "not"),
    (``False, "false"), (``LE.le, "le"), (``GE.ge, "le"), (``LT.lt, "lt"), (``GT.gt, "lt")]
  if let some shape := shapes.lookup (headOf type) then return shape
  let unfolded ← whnfD type
  if unfolded.isAppOf ``Exists then return "exists"
  if unfolded.isForall then return "hidden_forall"
  let some (.inductInfo value) := (← getEnv).find? (headOf unfolded) | return "other"
  return if value.isRec then "recursive" else if value.ctors.length == 1 then "structure" else "inductive"

def fieldsOf (family : Name) : Nat → Expr → List Json
  | skipped + 1, .forallE _ _ body _ => fieldsOf family skipped body
  | 0, .forallE name type body info =>
    let field := Json.mkObj
      [("name", toJson (if name.hasMacroScopes then "" else toString name)), ("recursive", toJson (type.isAppOf family))]
    (if info.isExplicit then [field] else []) ++ fieldsOf family 0 body
  | _, _ => []

def constructorsOf (type : Expr) : MetaM (Array Json) := do
  let some (.inductInfo value) := (← getEnv).find? (headOf (← whnfR type)) | return #[]
  if value.ctors.length > 12 then return #[]
  value.ctors.toArray.mapM fun name => do
    let fields := fieldsOf value.name value.numParams (← getConstInfo name).type
    return Json.mkObj [("name", toJson (toString (Name.mkSimple (lastPart name)))), ("fields", .arr fields.toArray)]

def isConditional (term : Expr) : Bool := term.isAppOfArity ``ite 5 || term.isAppOfArity ``dite 5

def branches (env : Environment) (term : Expr) : Bool :=
  (term.find? fun part => isConditional part || part.isAppOfArity ``cond 4 || isMatcherAppCore env part).isSome

/-- Up to a few hundred of the distinct applications in a term, leaving out instances. -/
partial def applications (env : Environment) (term : Expr) (found : Array Expr) : Array Expr :=
  match term with
  | .app .. =>
    let isInstance := (env.find? (headOf term)).any fun info => isClass env (headOf info.type.getForallBody)
    if isInstance || found.size > 400 || found.contains term then found
    else term.getAppArgs.foldl (fun all part => applications env part all) (found.push term)
  | .lam _ type body _ | .forallE _ type body _ => applications env body (applications env type found)
  | .letE _ _ value body _ => applications env body (applications env value found)
  | .mdata _ inner | .proj _ _ inner => applications env inner found
  | _ => found

/-- The first `count` of `terms` that are short and can be typed back in. -/
def spelt (terms : Array Expr) (count : Nat) : MetaM Json := do
  let mut texts : Array String := #[]
  for term in (terms.filter fun term => !term.hasLooseBVars && !term.hasExprMVar).extract 0 count do
    let text := (← ppExpr term).pretty 1000
    if text.length ≤ 80 && !text.toList.any ['⋯', '✝', '\n'].contains then texts := texts.push text
  return toJson texts

def spell (name : Name) : MetaM String := do
  return toString (← if isPrivateName name then pure (userName name) else unresolveNameGlobal name)

def isOwn (env : Environment) (name : Name) : Bool :=
  match env.getModuleIdxFor? name with
  | none => true
  | some index =>
    let root := (env.header.moduleNames.getD index.toNat .anonymous).getRoot
    root == env.mainModule.getRoot && ![`Init, `Std, `Lean, `Mathlib, `Batteries].contains root

def isPlain (env : Environment) (name : Name) : Bool :=
  !(userName name).isInternal && !env.isProjectionFn name && !isMatcherCore env name && !isAuxRecursor env name

/-- The constants that the goal mentions, and those of the user's that they mention in turn. -/
def mentioned (env : Environment) (target : Expr) (facts : List Expr) : Array (Name × Nat) := Id.run do
  let mut found := target.getUsedConstants.map (·, 0)
  for name in constantsIn facts do
    unless found.any (·.1 == name) do found := found.push (name, 1)
  for info in reachable env ((found.toList.map (·.1)).filter fun name => !isImported env name) do
    if found.size < 200 && isOwn env info.name && !found.any (·.1 == info.name) then found := found.push (info.name, 2)
  return found.filter (isPlain env ·.1)

def definition? (name : Name) (distance : Nat) (terms : Array Expr) : MetaM (Option Json) := do
  let env ← getEnv
  let some (.defnInfo info) := env.find? name | return none
  if [``Not, ``Ne, ``ite, ``dite, ``GE.ge, ``GT.gt, `Nat.cast, `Int.cast].contains name
    || isClass env (headOf info.type.getForallBody) then return none
  let recursive := info.value.getUsedConstants.any fun used =>
    ["brecOn", "_unary", "_mutual", "_f"].contains (lastPart used) || used.getRoot == `WellFounded
  return some <| Json.mkObj [
    ("name", toJson (← spell name)), ("own", toJson (isOwn env name)), ("recursive", toJson recursive),
    ("branches", toJson (recursive || branches env info.value)), ("distance", toJson distance),
    ("calls", ← spelt (terms.filter (·.isAppOfArity name (arity info.type))) 3)]

def witnessesFor (target : Expr) (terms : Array Expr) : MetaM (Array Expr) := do
  let target ← whnfD target
  unless target.isAppOfArity ``Exists 2 do return #[]
  terms.filterM fun term => withNewMCtxDepth <| withReducible do isDefEq (← inferType term) (target.getArg! 0)

def isNonlinear (term : Expr) : Bool :=
  let varies (part : Expr) := part.hasFVar || part.hasLooseBVars
  term.isAppOfArity ``HMul.hMul 6 && varies (term.getArg! 4) && varies (term.getArg! 5)
    || term.isAppOfArity ``HPow.hPow 6 && varies term

def describeHypothesis (target : Expr) (hyp : LocalDecl) (isFact : Bool) : MetaM Json := do
  let shape ← if isFact then shapeOf hyp.type else pure "variable"
  let constructors ← if isFact then pure #[] else constructorsOf hyp.type
  return Json.mkObj [
    ("name", toJson (toString hyp.userName)), ("shape", toJson shape), ("head", toJson (toString (headOf hyp.type))),
    ("constructors", .arr constructors), ("in_target", toJson (target.containsFVar hyp.fvarId)),
    ("splittable", toJson (isFact && branches (← getEnv) hyp.type)),
    ("mentions", strings (← (collectFVars {} hyp.type).fvarIds.mapM (·.getUserName)))]

def describe (_ : Json) : TacticM Json := withNames fun target hyps hidden => do
  let env ← getEnv
  let facts ← (hyps.map (·.type)).filterM (isProp ·)
  let own := applications env target #[]
  let terms := facts.foldl (fun found fact => applications env fact found) own
  let ground := terms.filter (!·.hasLooseBVars)
  let mut hypotheses : Array Json := #[]
  for hyp in hyps do
    if hyp.type.getForallBody.isSort || (← isClass? hyp.type).isSome then continue
    hypotheses := hypotheses.push (← describeHypothesis target hyp (facts.contains hyp.type))
  let unfolded ← if target.isForall then pure target else whnfD target
  let binders ← forallTelescope unfolded fun variables _ => variables.mapM fun hyp => do
    let decl ← hyp.fvarId!.getDecl
    return Json.arr #[toJson (if decl.userName.hasMacroScopes then "" else toString decl.userName), toJson (← isProp decl.type)]
  let scrutinees ← ground.filterM fun term => do
    if !term.hasFVar || (env.find? (headOf term) matches some (.ctorInfo _)) then return false
    return [``Bool, ``Option, ``Ordering].contains (headOf (← inferType term))
  let constants := constantsIn (target :: hyps.toList.map (·.type))
  let definitions ← (mentioned env target facts.toList).filterMapM fun (name, distance) => definition? name distance terms
  return Json.mkObj [
    ("shape", toJson (← shapeOf target)), ("head", toJson (toString (headOf target))), ("binders", .arr binders),
    ("hypotheses", .arr hypotheses), ("hidden", strings hidden), ("definitions", .arr definitions),
    ("splittable", toJson (branches env target)), ("nonlinear", toJson (terms.any isNonlinear)),
    ("numbers", strings (#[`Nat, `Int, `Fin, `BitVec, `Rat, `Real, `Complex, `NNReal].filter constants.contains)),
    ("conditions", ← spelt ((ground.filter isConditional).map (·.getArg! 1)) 4), ("scrutinees", ← spelt scrutinees 4),
    ("witnesses", ← spelt (← witnessesFor target (hyps.reverse.map (·.toExpr) ++ ground)) 10),
    ("closed", toJson !target.hasFVar), ("size", toJson own.size)]

def signature (name : Name) : MetaM String := do return s!"{← spell name} : {← ppExpr (← getConstInfo name).type}"

def glossary (_ : Json) : TacticM Json := withNames fun target hyps _ => do
  let env ← getEnv
  let mut entries : Array String := #[]
  for (name, _) in mentioned env target (hyps.toList.map (·.type)) do
    if entries.size ≥ 20 || !isOwn env name then continue
    match env.find? name with
    | some (.inductInfo value) =>
      let constructors ← value.ctors.mapM fun ctor => do return s!"\n  | {← signature ctor}"
      entries := entries.push s!"inductive {← signature name}{String.join constructors}"
    | some (.defnInfo _) =>
      let names ← try getEqnsFor? name catch _ => pure none
      let equations ← (names.getD #[]).toList.mapM fun equation => do
        forallTelescope (← getConstInfo equation).type fun _ body => do return s!"\n  {← ppExpr body}"
      entries := entries.push s!"def {← signature name}{String.join equations}"
    | _ => pure ()
  return Json.mkObj [("entries", toJson entries)]

/-- The text's own `simp` lemmas that rest on a `sorry`. -/
def sorriedSimpLemmas (_ : Json) : TacticM Json := withNames fun _ _ _ => do
  let env ← getEnv
  let simp ← getSimpTheorems
  let mut lemmas : Array Json := #[]
  for name in env.constants.map₂.foldl (fun (all : Array Name) name _ => all.push name) #[] do
    unless simp.isLemma (.decl name) do continue
    let sorried := sorriedJson env (reachable env [name])
    unless sorried.isEmpty do lemmas := lemmas.push (.arr #[toJson (← spell name), .arr sorried])
  return Json.mkObj [("lemmas", .arr lemmas)]

initialize tacticProbes.modify fun probes =>
  probes |>.insert `describe describe |>.insert `glossary glossary |>.insert `barred sorriedSimpLemmas

end TacwrightProbe
