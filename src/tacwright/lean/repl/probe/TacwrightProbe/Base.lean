import Lean

/-!
Probes do what the REPL's protocol cannot. They add no syntax: a request is the string of a
`#print` or a `dbg_trace`, and its answer is a message that starts with the request's `id`.

This folder has to compile on old and new releases of Lean. So it leaves out what has been renamed
over the years, such as hash maps and string positions, and tries each form of a changed signature.
It declares no instance and no attribute, since it can share an environment with a user's text.
-/

namespace TacwrightProbe
open Lean Elab Command Tactic

initialize commandProbes : IO.Ref (NameMap (Json → CommandElabM Json)) ← IO.mkRef {}
initialize tacticProbes : IO.Ref (NameMap (Json → TacticM Json)) ← IO.mkRef {}

/-- What goes into the elaborator tables of this environment, and of those imported later. -/
initialize hooks : IO.Ref (Array (Environment → IO Environment)) ← IO.mkRef #[]

/-- A request must carry it, so that no text that is being judged can make one. -/
initialize secret : IO.Ref (Option String) ← IO.mkRef none

/-- States between commands, texts and replayed environments, under names that the client gives. -/
initialize snapshots : IO.Ref (NameMap Command.State) ← IO.mkRef {}
initialize inputs : IO.Ref (NameMap Parser.InputContext) ← IO.mkRef {}
initialize ledgers : IO.Ref (NameMap Environment) ← IO.mkRef {}

/-- With all that a command of a document made, even if it was an `example`. -/
initialize environments : IO.Ref (NameMap Environment) ← IO.mkRef {}

/-- What the last command or tactic left for the audit: constants, and where they stand. -/
initialize exhibits : IO.Ref (Array (Environment × Array ConstantInfo)) ← IO.mkRef #[]

def exhibit (env : Environment) (constants : Array ConstantInfo) : IO Nat :=
  exhibits.modifyGet fun all => (all.size, all.push (env, constants))

def field (α : Type) [FromJson α] (request : Json) (name : String) : IO α :=
  match request.getObjValAs? α name with
  | .ok value => pure value
  | .error error => throw (IO.userError s!"field `{name}`: {error}")

def has (request : Json) (name : String) : Bool :=
  match request.getObjValD name with
  | .null | .bool false => false
  | _ => true

def stored {α : Type} (table : IO.Ref (NameMap α)) (request : Json) (name : String) : IO α := do
  match (← table.get).find? (Name.mkSimple (← field String request name)) with
  | some value => pure value
  | none => throw (IO.userError s!"unknown {name}")

def store {α : Type} (table : IO.Ref (NameMap α)) (request : Json) (value : α) : IO Unit := do
  let name := Name.mkSimple (← field String request "into")
  table.modify (·.insert name value)

def inputOf (text : String) : Parser.InputContext := by
  first
  | exact Parser.mkInputContext text "<input>" (normalizeLineEndings := false)
  | exact Parser.mkInputContext text "<input>"

def messagesOf (log : MessageLog) : List Message := by
  first | exact log.reportedPlusUnreported.toList | exact log.toList

def isError (message : Message) : Bool :=
  match message.severity with
  | .error => true
  | _ => false

def errorsOf (log : MessageLog) : IO Json := do
  let mut errors : Array Json := #[]
  for message in (messagesOf log).filter isError do
    let text ← message.data.toString
    errors := errors.push <| Json.mkObj
      [("line", toJson message.pos.line), ("column", toJson message.pos.column), ("text", toJson text)]
  return .arr errors

def isImported (env : Environment) (name : Name) : Bool := (env.getModuleIdxFor? name).isSome

def userName (name : Name) : Name := ((privateToUserName? name).getD name).eraseMacroScopes

def lastPart : Name → String
  | .str _ last => last
  | _ => ""

/-- A constant's full name, which identifies it, and the parts of the name that its author wrote. -/
def nameJson (name : Name) : List (String × Json) :=
  [("name", toJson (toString name)), ("parts", toJson ((userName name).components.toArray.map toString))]

def arity : Expr → Nat
  | .forallE _ _ body _ => arity body + 1
  | .mdata _ inner => arity inner
  | _ => 0

def addedConstants (before after : Environment) : Array ConstantInfo :=
  let old := before.constants.map₂
  after.constants.map₂.foldl (fun added name info => if old.contains name then added else added.push info) #[]

def termsOf : ConstantInfo → List Expr
  | .defnInfo info => [info.type, info.value]
  | .thmInfo info => [info.type, info.value]
  | .opaqueInfo info => [info.type, info.value]
  | info => [info.type]

def constantsIn (terms : List Expr) : List Name :=
  terms.foldl (fun found term => term.getUsedConstants.toList ++ found) []

/-- The constants that `roots` lead to, going through the text's own but not into imported ones. -/
def reachable (env : Environment) (roots : List Name) : Array ConstantInfo := Id.run do
  let constants := env.constants
  let mut todo := roots
  let mut seen : NameSet := {}
  let mut found : Array ConstantInfo := #[]
  repeat
    let name :: rest := todo | break
    todo := rest
    if seen.contains name then continue
    seen := seen.insert name
    let some info := constants.find? name | continue
    found := found.push info
    if isImported env name then continue
    todo := constantsIn (termsOf info) ++ todo
    if let .inductInfo value := info then todo := value.ctors ++ todo
  return found

def axiomsOf (name : Name) : CoreM (Array Name) := by
  first
  | exact collectAxioms name
  | exact getEnv >>= fun env => pure (((CollectAxioms.collect name).run env).run {}).2.axioms

/-- Those of `reached` that have a `sorry` themselves. -/
def sorriedJson (env : Environment) (reached : Array ConstantInfo) : Array Json :=
  reached.filterMap fun info =>
    if isImported env info.name || !(constantsIn (termsOf info)).contains ``sorryAx then none
    else some (Json.mkObj (("error", toJson ((termsOf info).any (·.hasSyntheticSorry))) :: nameJson info.name))

def axiomJson (env : Environment) (name : Name) : List (String × Json) :=
  ("imported", toJson (isImported env name)) :: nameJson name

def entryOf {γ : Type} (key : Name) (value : γ) : KeyedDeclsAttribute.AttributeEntry γ := by
  first
  | exact { key := key, declName := `TacwrightProbe.hook, value := value, isBuiltin := true }
  | exact { key := key, declName := `TacwrightProbe.hook, value := value }

def addHook {γ : Type} (table : KeyedDeclsAttribute γ) (kind : Name) (value : γ) : IO Unit :=
  hooks.modify fun all => all.push fun env => do
    let entry := entryOf kind value
    table.tableRef.modify fun known => SMap.insert known kind (entry :: (SMap.find? known kind).getD [])
    return table.ext.addEntry env entry

def request? (literal : Syntax) : IO (Option Json) := do
  let some text := literal.isStrLit? | return none
  let .ok request := Json.parse text | return none
  let some key ← secret.get | return none
  unless (request.getObjValAs? String "secret").toOption == some key do return none
  for name in (request.getObjValAs? (Array String) "forget").toOption.getD #[] do
    snapshots.modify (·.erase (Name.mkSimple name))
    inputs.modify (·.erase (Name.mkSimple name))
    environments.modify (·.erase (Name.mkSimple name))
    ledgers.modify (·.erase (Name.mkSimple name))
  return some request

def fault (error : Exception) : IO Json := do
  return Json.mkObj [("fault", toJson (← error.toMessageData.toString))]

def answer (request reply : Json) : IO MessageData := do
  return toMessageData ((← field String request "id") ++ "=" ++ reply.compress)

def serveCommand : CommandElab := fun stx => do
  let some request ← request? stx[1] | throwUnsupportedSyntax
  let reply ← try (← stored commandProbes request "op") request catch error => fault error
  logInfo (← answer request reply)

/-- Only a step that worked leaves goals, which the REPL goes on to print. -/
def serveTactic : Tactic := fun stx => do
  let some request ← request? stx[1] | throwUnsupportedSyntax
  let messages := (← getThe Core.State).messages
  modifyThe Core.State fun state => { state with messages := {} }
  enableInfoTree false
  if let .ok (start, count) := request.getObjValAs? (Nat × Nat) "only" then
    setGoals (((← getGoals).drop start).take count)
  let reply ← try (← stored tacticProbes request "op") request catch error => fault error
  unless has reply "states" do setGoals []
  modifyThe Core.State fun state => { state with messages := messages }
  logInfo (← answer request reply)

def install (key : String) : CommandElabM Unit := do
  secret.set (some key)
  addHook commandElabAttribute ``Parser.Command.print serveCommand
  addHook tacticElabAttribute ``Parser.Tactic.dbgTrace serveTactic
  for hook in ← hooks.get do setEnv (← hook (← getEnv))

end TacwrightProbe
