import TacwrightProbe.Barriers

/-!
The facts on which a verdict rests. A ledger is an environment that holds the imports and only such
constants as the kernel has accepted from here, with checking on. These probes are run where no
command of any text has been.
-/

namespace TacwrightProbe
open Lean Elab Command

def declaration? (source : Name → Option ConstantInfo) : ConstantInfo → Option Declaration
  | .axiomInfo value => some (.axiomDecl value)
  | .defnInfo value => some (.defnDecl value)
  | .thmInfo value => some (.thmDecl value)
  | .opaqueInfo value => some (.opaqueDecl value)
  | .inductInfo value => do
    let types ← value.all.mapM fun name => do
      let .inductInfo type ← source name | none
      let ctors ← type.ctors.mapM fun ctor => (source ctor).map fun info => ({ name := ctor, type := info.type } : Constructor)
      return ({ name := name, type := type.type, ctors := ctors } : InductiveType)
    return .inductDecl value.levelParams value.numParams types false
  -- The kernel makes constructors and recursors afresh from their inductive type.
  | _ => none

def isTrue (term : Expr) : Expr := mkApp3 (mkConst ``Eq [.succ .zero]) (mkConst ``Bool) term (mkConst ``Bool.true)

def nativeAxiom (constant : Name) : Name := .str (.str constant "_native") "ofReduceBool"

/--
Older releases have the kernel run compiled code, of which a ledger has none. So each such step is
cut out as an axiom, as newer releases do themselves, and is confirmed in the same way.
-/
def cutNative (term : Expr) : Expr :=
  term.replace fun part =>
    if part.isAppOfArity `Lean.ofReduceBool 3 && (part.getArg! 0).isConst && (part.getArg! 1).isConstOf ``Bool.true then
      some (mkConst (nativeAxiom (part.getArg! 0).constName!))
    else none

def lookUp (env : Environment) (extra : Array ConstantInfo) (name : Name) : Option ConstantInfo :=
  match env.constants.find? name <|> extra.find? (·.name == name), name with
  | some (.thmInfo info), _ => some (.thmInfo { info with value := cutNative info.value })
  | some (.defnInfo info), _ => some (.defnInfo { info with value := cutNative info.value })
  | none, .str (.str constant "_native") "ofReduceBool" =>
    some (.axiomInfo { name := name, levelParams := [], type := isTrue (mkConst constant), isUnsafe := false })
  | found, _ => found

/-- Sends a constant to the kernel, after whatever it uses. The state has the refusals, in order. -/
partial def replay (source : Name → Option ConstantInfo) (name : Name) : StateT (NameSet × Array Json) CoreM Unit := do
  if (← getEnv).constants.contains name || (← get).1.contains name then return
  let some info := source name | return
  -- The kernel lets no safe constant use these, so nothing that is proved can rest on them.
  if info.isUnsafe || info.isPartial then return
  let group := match info with
    | .inductInfo value => value.all
    | _ => [name]
  modify fun (seen, refusals) => (group.foldl (·.insert ·) seen, refusals)
  let some declaration := declaration? source info
    | match info with
      | .recInfo value => value.all.forM (replay source)
      | .ctorInfo value => replay source value.induct
      | _ => pure ()
  declaration.foldExprM (fun _ term => term.getUsedConstants.forM (replay source)) ()
  let before ← getEnv
  try addDecl declaration
  catch error =>
    -- Lean keeps a refused theorem, as an axiom.
    setEnv before
    let refusal := Json.mkObj (("text", toJson (← error.toMessageData.toString)) :: nameJson name)
    modify fun (seen, refusals) => (seen, refusals.push refusal)

unsafe def evaluateUnsafely (term : Expr) : MetaM Bool := Meta.evalExpr Bool (mkConst ``Bool) term

@[implemented_by evaluateUnsafely] opaque evaluate (term : Expr) : MetaM Bool

/-- Anyone can name an axiom like one of compiled evaluation, so its claim is evaluated again. -/
def confirms (info : ConstantInfo) : CoreM Bool := do
  let some (_, claim, result) := info.type.eq? | return false
  unless result.isConstOf ``Bool.true do return false
  if (← doubtful? (constantsIn [claim])).isSome then return false
  try (evaluate claim).run' catch _ => pure false

def inLedger {α : Type} (ledger : Environment) (heartbeats : Nat) (action : CoreM α) : CommandElabM α :=
  withoutModifyingEnv <| liftCoreM do
    let options := ((({} : Options).setBool `Elab.async false).setBool `debug.skipKernelTC false).setBool `warn.sorry false
    let options := (options.set `maxHeartbeats heartbeats).set `maxRecDepth (1000000 : Nat)
    setEnv ledger
    withOptions (fun _ => options) <| withReader (fun context => { context with maxHeartbeats := 0 }) action

def inSource {α : Type} (source : Environment) (action : CoreM α) : CoreM α :=
  withoutModifyingEnv (do setEnv source; action)

/-- What `names` rest on, going by the ledger. -/
def basisOf (source : Environment) (names : List Name) (native : Bool) : CoreM (List (String × Json)) := do
  let ledger ← getEnv
  let reached := reachable ledger names
  let mut found : Array Name := #[]
  for name in names do
    for used in ← axiomsOf name do
      unless found.contains used do found := found.push used
  let mut axioms : Array Json := #[]
  for name in found do
    let mut confirmed := false
    if native && !isImported ledger name && name.components.contains `_native then
      if let some info := ledger.constants.find? name then confirmed ← inSource source (confirms info)
    axioms := axioms.push (Json.mkObj (("confirmed", toJson confirmed) :: axiomJson ledger name))
  let mut sorried := sorriedJson ledger reached
  if found.contains ``sorryAx then
    for info in reached do
      if isImported ledger info.name && info.name != ``sorryAx then
        if (← axiomsOf info.name).contains ``sorryAx then
          sorried := sorried.push (Json.mkObj (("error", toJson false) :: nameJson info.name))
  return [("axioms", .arr axioms), ("sorried", .arr sorried)]

/-- Replays an exhibit into a ledger. With `basis`, also says what it is and what it rests on. -/
def account (request : Json) : CommandElabM Json := do
  let some (source, constants) := (← exhibits.get)[← field Nat request "exhibit"]? | throwError "unknown exhibit"
  let start ← if has request "ledger" then stored ledgers request "ledger" else getEnv
  inLedger start (← field Nat request "heartbeats") do
    let (_, _, refusals) ← (constants.forM (replay (lookUp source constants) ·.name)).run ({}, #[])
    let ledger ← getEnv
    if has request "into" then store ledgers request ledger
    let mut listed : Array Json := #[]
    for info in constants do
      let mut facts := [
        ("unsafe", toJson info.isUnsafe), ("partial", toJson info.isPartial),
        ("accepted", toJson (ledger.constants.contains info.name))]
      if has request "basis" then
        let claim ← inSource source (try (Meta.isProp info.type).run' catch _ => pure false)
        let ranges ← inSource source (findDeclarationRanges? info.name)
        let place (edge : DeclarationRange → Position) : Json :=
          (ranges.map fun (found : DeclarationRanges) => toJson #[(edge found.range).line, (edge found.range).column]).getD .null
        facts := ("claim", toJson (claim || info matches .thmInfo _)) :: ("place", place (·.pos)) :: ("until", place (·.endPos)) :: facts
      listed := listed.push (Json.mkObj (facts ++ nameJson info.name))
    let accepted := (constants.toList.map (·.name)).filter ledger.constants.contains
    let basis ← if has request "basis" then basisOf source accepted (has request "native") else pure []
    return Json.mkObj (("constants", .arr listed) :: ("refusals", .arr refusals) :: basis)

def writeModule (file : System.FilePath) (name : Name) (imports : Array Import) (constants : Array ConstantInfo) : IO Unit := by
  first
  | exact saveModuleData file name
      { (default : ModuleData) with imports := imports, constants := constants, constNames := constants.map (·.name) }
  | exact throw (IO.userError "compiled modules cannot be written with this Lean")

/-- Writes a ledger, or else the imports alone, as a compiled module for another checker. -/
def save (request : Json) : CommandElabM Json := do
  let mut constants : Array ConstantInfo := #[]
  if has request "ledger" then constants := addedConstants (← getEnv) (← stored ledgers request "ledger")
  let imports := (← getEnv).header.imports.filter (·.module != `TacwrightProbe)
  let name ← field String request "module"
  writeModule s!"{← field String request "folder"}/{name}.olean" (Name.mkSimple name) imports constants
  return Json.mkObj []

/-- Exhibits a true theorem and a false one, for the client to see that the kernel is listening. -/
def exhibitTrial (_ : Json) : CommandElabM Json := do
  let claim (name type : Name) : ConstantInfo :=
    .thmInfo { name := name, levelParams := [], type := mkConst type, value := mkConst ``True.intro }
  return Json.mkObj [("exhibit", toJson (← exhibit (← getEnv) #[claim `_right ``True, claim `_wrong ``False]))]

initialize commandProbes.modify fun probes => probes |>.insert `account account |>.insert `save save |>.insert `trial exhibitTrial

end TacwrightProbe
