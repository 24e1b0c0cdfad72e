import Tacwright.Verify

/-!
Elaborates one file of a task or of its solution, and saves its constants. Nothing is judged here,
since the file's own code has run in this process.
-/

namespace Tacwright.Against
open Lean Elab

/-- A declaration that a solution must settle: a theorem, or anything else with a `sorry`. -/
structure Obligation where
  /-- Its place among the saved constants. -/
  index : Nat
  name : String
  line : Nat
  isExample : Bool
  deriving ToJson, FromJson

structure Exported where
  obligations : Array Obligation := #[]
  /-- Definitions by name, each with the place of the theorem that unfolds it. -/
  equations : Array (String × Nat) := #[]
  /-- The axioms of compiled evaluation whose claims were evaluated again, and found true. -/
  confirmed : Array String := #[]
  /-- A constant of the side's own because of which compiled evaluation cannot be believed. -/
  override : Option String := none
  errors : Array Diagnostic := #[]
  /-- The first error that does more than spoil a proof. -/
  misstated : Option Diagnostic := none
  deriving ToJson

structure ExportRequest where
  setup : Setup
  text : String
  output : String
  /-- The imported modules that belong to the task or the solution, and not to a library. -/
  modules : Array String
  /-- The definitions whose equations are wanted. By default, those that have a `sorry`. -/
  unfold : Option (Array String)
  native : Bool
  deriving FromJson

/-- Whether Lean made up the name, which then depends on what else the file declares. -/
def isAuxiliary (name : Name) : Bool := name.hasMacroScopes || (privateToUserName name).isInternalDetail

private def isOfExample (name : Name) : Bool := name.eraseMacroScopes.components.contains `_example

/-- Every example has the same names for its constants, so each gets a prefix of its own. -/
private def setApart (number : Nat) (constants : Array ConstantInfo) (info : ConstantInfo) : ConstantInfo :=
  let fresh (name : Name) := (`_example).num number ++ name
  let rename (term : Expr) := term.replace fun
    | .const name levels => guard (constants.any (·.name == name)) *> some (.const (fresh name) levels)
    | _ => none
  let (name, type) := (fresh info.name, rename info.type)
  match info with
  | .defnInfo old => .defnInfo { old with name, type, value := rename old.value, all := [name] }
  | .thmInfo old => .thmInfo { old with name, type, value := rename old.value, all := [name] }
  | .opaqueInfo old => .opaqueInfo { old with name, type, value := rename old.value, all := [name] }
  | .axiomInfo old => .axiomInfo { old with name, type }
  | other => other

/-- The line of a constant that `command` declares outright, and not as a field or within a proof. -/
private def declaredAt? (input : Parser.InputContext) (command : Parsed) (env : Environment) (name : Name) : Option Nat := do
  let found ← declRangeExt.find? (level := .private) env name
  let keywords := (Verify.written command.stx).filterMap (·.getPos?.map input.fileMap.toPosition)
  -- A command of the file's own can declare theorems with no keyword in sight.
  guard (if keywords.isEmpty then isOfExample name || !isAuxiliary name
    else keywords.any fun place => !place.lt found.range.pos && place.lt found.range.endPos)
  return found.selectionRange.pos.line

private def confirmedIn (env : Environment) (constants : Array ConstantInfo) (limits : Limits) : BaseIO (Array ConstantInfo) :=
  constants.filterM fun info => do
    unless info matches .axiomInfo _ && isNamedNative env info.name do return false
    let some (_, claim, .const ``Bool.true _) := info.type.eq? | return false
    return (← Compat.runCore (env.setExporting false) {} limits.cancel (Compat.confirmsNatively claim).run') matches .ok true

/--
Whether a constant lets compiled code compute something other than the kernel would. `csimp` can be
applied locally and leave no trace, so any unproved equation between two constants counts.
-/
private def misleadsCompiler (env : Environment) (info : ConstantInfo) : BaseIO Bool := do
  if isExtern env info.name || (Compiler.getImplementedBy? env info.name).isSome then return true
  if (Compiler.isUnsafeRecName? info.name).isSome then return (declRangeExt.find? (level := .private) env info.name).isSome
  let some (_, .const .., .const ..) := info.type.eq? | return false
  let allow := { native := false, sorried := false, filled := #[] }
  let basis ← Basis.extend {} env env.toKernelEnv allow #[info.name]
  return info.isUnsafe || (basis.objection? env env.toKernelEnv allow).isSome

/-- The definitions that have a `sorry`, perhaps in a helper of Lean's or in their `mutual` block. -/
private def unfinished (constants : Array ConstantInfo) : Array String :=
  let holed := (constants.filter usesSorry).map (displayName ·.name)
  constants.filterMap fun info => do
    guard (info matches .defnInfo _ && !isAuxiliary info.name && info.all.any (holed.contains <| displayName ·))
    return toString info.name

private structure Progress extends Exported where
  constants : Array ConstantInfo := #[]

private def record (request : ExportRequest) (input : Parser.InputContext) (command : Parsed) (result : Elaborated)
    (limits : Limits) : StateT Progress IO Unit := do
  -- A test such as `#eval` or `#guard` fails on a hole in data, and says nothing about any statement.
  let isQuery := command.errors.isEmpty && (Verify.written command.stx).isEmpty &&
    (command.stx[0].getAtomVal.startsWith "#" || command.stx.isOfKind ``guardMsgsCmd)
  let mut isStated := isQuery
  for added in result.added do
    let (isExample, first) := (added.constants.all (fun info => (result.after.env.toKernelEnv.find? info.name).isNone), (← get).constants.size)
    let saved := if isExample then setApart first added.constants else id
    let confirmed ← if request.native then confirmedIn added.env added.constants limits else pure #[]
    modify fun progress => { progress with
      constants := progress.constants ++ added.constants.map saved,
      confirmed := progress.confirmed ++ confirmed.map (toString <| saved · |>.name) }
    for info in added.constants, index in first...* do
      let some line := declaredAt? input command added.env info.name | continue
      if info matches .axiomInfo _ || info.isUnsafe || info.isPartial then continue
      let isClaim ← added.isClaim info
      isStated := isStated || isClaim && !info.type.hasSyntheticSorry
      if isClaim || added.constants.any usesSorry then
        let name := if isExample then "example" else toString (privateToUserName info.name)
        modify fun progress => { progress with obligations := progress.obligations.push { index, name, line, isExample } }
  -- Under `warningAsError`, a `sorry` is an error. The audit says more about it.
  let errors ← (result.errors.filter (!isSorryWarning ·)).mapM (Diagnostic.of ·)
  modify fun progress => { progress with
    errors := progress.errors ++ errors, misstated := progress.misstated <|> guard (!isStated) *> errors[0]? }

/-- Adds the theorem that unfolds each of the wanted definitions, where Lean can make one. -/
private def addEquations (request : ExportRequest) (env : Environment) (imported : Array ConstantInfo)
    (limits : Limits) : StateT Progress IO Unit := do
  let own := imported ++ (← get).constants
  let wanted := request.unfold.getD (unfinished own)
  let mut env := env.setExporting false
  for info in own.filter (wanted.contains <| toString ·.name) do
    let realize : MetaM _ := do return (← Meta.getUnfoldEqnFor? info.name (nonRec := true), ← getEnv)
    let .ok (some name, after) ← Compat.runCore env {} limits.cancel realize.run' | continue
    let some equation := after.toKernelEnv.find? name | continue
    let added := addedConstants env after
    modify fun progress => { progress with
      equations := progress.equations.push (toString info.name, progress.constants.size),
      constants := progress.constants.push equation ++ added }
    env := after

def exportFile (imports : Imports) (request : ExportRequest) (limits : Limits) : IO Exported := do
  let input := Parser.mkInputContext request.text "<input>" (normalizeLineEndings := false)
  let mut snapshot ← match ← Snapshot.start imports request.setup input with
    | .ok start => pure start
    | .error error => do
      let error ← Diagnostic.of error
      return { errors := #[error], misstated := error }
  let header := imports.env.header
  let imported := (header.moduleNames.zip header.moduleData).flatMap fun (name, data) =>
    if request.modules.contains (name.toString (escape := false)) then data.constants else #[]
  let confirmed ← if request.native then confirmedIn imports.env imported limits else pure #[]
  let mut progress : Progress := { confirmed := confirmed.map (toString ·.name) }
  repeat
    let command := snapshot.parse input
    let result ← snapshot.elaborate input command limits
    if ← limits.cancel.isSet then throw <| .userError "interrupted"
    progress := (← (record request input command result limits).run progress).2
    snapshot := result.after
    if Parser.isTerminalCommand command.stx then break
  if request.native then
    let env := snapshot.env.setExporting false
    let override? ← (imported ++ progress.constants).findM? (misleadsCompiler env ·)
    progress := { progress with override := override?.map (displayName ·.name) }
  progress := (← (addEquations request snapshot.env imported limits).run progress).2
  let constants := progress.constants
  saveModuleData request.output (.mkSimple request.output) { (default : ModuleData) with constants }
  return progress.toExported

end Tacwright.Against
