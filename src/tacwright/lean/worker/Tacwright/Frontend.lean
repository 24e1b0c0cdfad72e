import Tacwright.Hooks
import Tacwright.Audit

/-! Imports, and the elaboration of a text one command at a time. -/

namespace Tacwright
open Lean Elab

/-- An error as it goes over the wire. Lines count from 1 and columns from 0, as in Lean. -/
structure Diagnostic where
  line : Nat
  column : Nat
  text : String
  deriving ToJson, Inhabited

def Diagnostic.of (message : Message) : BaseIO Diagnostic :=
  return { line := message.pos.line, column := message.pos.column, text := ← message.data.toString }

def Diagnostic.render (error : Diagnostic) : String := s!"{error.line}:{error.column}: {error.text}"

def errorsOf (log : MessageLog) : Array Message :=
  log.reportedPlusUnreported.toArray.filter (·.severity matches .error)

/-- Whether it is Lean's "declaration uses `sorry`", which `warningAsError` makes an error. -/
def isSorryWarning (message : Message) : Bool := message.data.hasTag (· == `hasSorry)

def usesSorry (info : ConstantInfo) : Bool :=
  info.type.hasSorry || (info.value? (allowOpaque := true)).any (·.hasSorry)

/-- The verdict on a text whose first error is `message`. -/
def Verdict.ofError (outcome : String) (message : Message) : BaseIO Verdict := do
  let outOfHeartbeats := message.data.hasTag (· == `runtime.maxHeartbeats)
  return { outcome := if outOfHeartbeats then "timeout" else outcome, detail := (← Diagnostic.of message).render }

/--
A process loads one set of imports for good. Lean keeps process-wide tables, such as the index of
`exact?` and the list of environment extensions, that are only right for one set.
-/
structure Imports where
  env : Environment
  header : ModuleHeader

structure ImportRequest where
  text : String
  searchPath : Array String
  dynlibs : Array String
  plugins : Array Plugin
  /-- The files of modules that are not where the search path would find them. -/
  artifacts : NameMap ImportArtifacts
  deriving FromJson

def Imports.load (request : ImportRequest) : IO Imports := do
  let (stx, _, _) ← Parser.parseHeader (Parser.mkInputContext request.text "")
  let header := HeaderSyntax.toModuleHeader stx
  searchPathRef.set (request.searchPath.toList.map System.FilePath.mk)
  for library in request.dynlibs do loadDynlib library
  unsafe enableInitializersExecution
  let env ← importModules header.imports {} (trustLevel := 1024) request.plugins (leakEnv := true)
    (loadExts := true) (level := if header.isModule then .exported else .private) (arts := request.artifacts)
  return { env := Hooks.install env, header }

/-- What a Lake project says about one file. -/
structure Setup where
  moduleName : String
  options : Array (String × String)
  deriving FromJson, Hashable, BEq

/-- The state between two commands. -/
structure Snapshot where
  state : Command.State
  parser : Parser.ModuleParserState
  ledger : Ledger
  /-- Where Lean warned, in the command before, that a declaration uses `sorry`, or would have but
  for `warn.sorry`. -/
  sorryWarnings : Array Position := #[]
  /-- What `noteTaker` has made of the commands so far, the latest first. -/
  notes : List Dynamic := []

def Snapshot.env (snapshot : Snapshot) : Environment := snapshot.state.env

def Snapshot.options (snapshot : Snapshot) : Options := snapshot.state.scopes.head!.opts

def Snapshot.mapOptions (snapshot : Snapshot) (change : Options → Options) : Snapshot :=
  { snapshot with state.scopes := snapshot.state.scopes.modifyHead fun scope =>
      { scope with opts := change scope.opts } }

/-- Holds the kinds of message that the project makes errors with `lean -E`, between spaces. -/
private def errorKindsOption := `tacwright.errorKinds

private def withErrorKinds (kinds : String) (log : MessageLog) : MessageLog :=
  if kinds.isEmpty then log else
  let kinds := (kinds.splitOn " ").map (·.toName)
  log.reportedPlusUnreported.foldl (init := {}) fun log message =>
    log.add (if kinds.contains message.kind then { message with severity := .error } else message)

/-- The state after the imports of `input`, or the error in them. -/
def Snapshot.start (imports : Imports) (setup : Setup) (input : Parser.InputContext) :
    IO (Except Message Snapshot) := do
  let (stx, parser, messages) ← Parser.parseHeader input
  if let some error := (errorsOf messages)[0]? then return .error error
  let header := HeaderSyntax.toModuleHeader stx
  unless header.imports == imports.header.imports && header.isModule == imports.header.isModule do
    throw <| .userError "the text's imports are not those that this worker loaded"
  let options ← Language.Lean.reparseOptions <|
    setup.options.foldl (fun options (name, value) => options.set name.toName value) {}
  let options := (setup.options.find? (·.1.toName == `weak ++ errorKindsOption)).elim options
    fun (_, kinds) => options.set errorKindsOption kinds
  let env := imports.env.setMainModule setup.moduleName.toName
  let state := Command.mkState env {} (Elab.async.set options false)
  return .ok { state := { state with infoState.enabled := false }, parser, ledger := { env := env.toKernelEnv } }

/-- A parsed command. -/
structure Parsed where
  stx : Syntax
  errors : Array Message
  next : Parser.ModuleParserState

def isValue (stx : Syntax) : Bool :=
  [``Parser.Command.declValSimple, ``Parser.Command.declValEqns, ``Parser.Command.whereStructInst].contains stx.getKind

def Snapshot.parse (snapshot : Snapshot) (input : Parser.InputContext) : Parsed :=
  let scope := snapshot.state.scopes.head!
  let context := {
    env := snapshot.env, options := scope.opts, currNamespace := scope.currNamespace,
    openDecls := scope.openDecls }
  let (stx, next, messages) := Parser.parseCommand input context snapshot.parser {}
  -- A text can give syntax of its own the kind at which every reader stops.
  let isFalseEnd := stx.isOfKind ``Parser.Command.eoi && !(input.atEnd next.pos && stx.getPos? == stx.getTailPos?)
  let complaint (_ : Unit) : Message := {
    fileName := input.fileName, pos := input.fileMap.toPosition (stx.getPos?.getD snapshot.parser.pos),
    data := "this command poses as the end of the text" }
  { stx, errors := if isFalseEnd then (errorsOf messages).push (complaint ()) else errorsOf messages, next }

/-- Constants that a command added to `env`, and the ledger once it has been offered them. -/
structure Added where
  env : Environment
  constants : Array ConstantInfo
  ledger : Ledger

/-- Lets an optional part see how a trusted command was elaborated, if that gave no error. -/
initialize noteTaker : IO.Ref (Option (Parser.InputContext → Syntax → Array Added → InfoState → Option Dynamic)) ← IO.mkRef none

/-- Set by a command that came near its limit on heartbeats without reaching it. -/
initialize nearLimit : IO.Ref Bool ← IO.mkRef false

/-- The least limit on heartbeats that `stx` sets for a part of itself, or else `outer`. -/
private partial def tightestLimit (outer : Nat) (stx : Syntax) : Nat :=
  let own? := do
    guard (Guard.isSetOption stx.getKind && stx[1].getId.eraseMacroScopes == `maxHeartbeats)
    stx[3].isNatLit?.filter (· > 0)
  stx.getArgs.foldl tightestLimit (min outer (own?.getD outer))

structure Elaborated where
  after : Snapshot
  errors : Array Message
  /-- The command's own constants, if it has any, and those of each `example` in it. -/
  added : Array Added
  observed : Hooks.Observed
  /-- Why the gate refused some code in it. -/
  refusal? : Option String
  /-- All that Lean said, errors included, but for those of the parser. -/
  messages : MessageLog := {}

/--
Elaborates one command and replays what it adds. `limits.heartbeats` stands in where the file
asks for no limit. With `unchecked`, the elaborator leaves the kernel's work to that replay.
With `noted`, it is shown to `noteTaker`. Unless it needs the linters, Lean's work is run by `within`.
-/
def Snapshot.elaborate (before : Snapshot) (input : Parser.InputContext) (command : Parsed)
    (limits : Limits) (unchecked := false) (noted := false)
    (within : Syntax → Command.CommandElabM Unit → Command.CommandElabM Unit := fun _ => id) : BaseIO Elaborated := do
  let before := before.mapOptions fun options =>
    let options := if maxHeartbeats.get options == 0 then maxHeartbeats.set options limits.heartbeats else options
    if Elab.async.get options then Elab.async.set options false else options
  let before := { before with sorryWarnings := #[] }
  let stx := command.stx
  let complaint (text : String) : Message :=
    { fileName := input.fileName, pos := input.fileMap.toPosition (stx.getPos?.getD before.parser.pos), data := text }
  if ← Guard.trustsNothing.get then
    if let some reason := Guard.forbidden? stx 0 input.inputString.utf8ByteSize then
      return {
        after := { before with parser := command.next }, errors := #[complaint reason], added := #[],
        observed := {}, refusal? := reason }
  -- Linters only warn, which matters only where a warning is an error or is expected.
  let errorKinds := before.options.get errorKindsOption ""
  let lint := warningAsError.get before.options || !errorKinds.isEmpty || (stx.find? (·.isOfKind ``guardMsgsCmd)).isSome
  let start := if unchecked then before.mapOptions (debug.skipKernelTC.set · true) else before
  let noteTaker? ← if noted then noteTaker.get else pure none
  let watch := noteTaker?.isSome && (stx.find? (·.isOfKind ``Parser.Tactic.tacticSeq)).isSome
  let state ← IO.mkRef { start.state with messages := {}, infoState := { enabled := lint || watch } }
  let context : Command.Context := {
    fileName := input.fileName, fileMap := input.fileMap, cmdPos := before.parser.pos, snap? := none,
    cancelTk? := limits.cancel, suppressElabErrors := stx.hasMissing }
  let action :=
    if lint then Command.elabCommandTopLevel stx
    else within stx (Compat.elabWithoutLinters (hash before.parser.pos.byteIdx) stx)
  Hooks.observed.set {}
  discard Guard.takeRefusal
  let started ← IO.getNumHeartbeats
  let result ← (withLogging action context state).toBaseIO
  let (spent, limit) := (((← IO.getNumHeartbeats) - started) / 1000, tightestLimit (maxHeartbeats.get before.options) stx)
  let state ← state.get
  let ranOut := (errorsOf state.messages ++ (← Hooks.observed.get).stoppedAt.toArray).any (·.data.hasTag (· == `runtime.maxHeartbeats))
  if 3 * spent > limit && !ranOut then nearLimit.set true
  let state := { state with messages := withErrorKinds errorKinds state.messages }
  let observed ← Hooks.observed.swap {}
  let mut errors := command.errors ++ errorsOf state.messages ++ observed.stoppedAt.toArray
  if result matches .error _ && errors.isEmpty then
    errors := #[complaint ((← Guard.refusal.get).getD "elaboration was interrupted")]
  let replay (env : Environment) : Added :=
    let constants := addedConstants before.env env
    { env, constants, ledger := before.ledger.replay env constants before.options limits.cancel }
  let (own, messages, infos) := (replay state.env, state.messages, state.infoState)
  let state := { state with messages := {}, infoState := { enabled := false }, snapshotTasks := #[] }
  let added := (#[own] ++ observed.examples.map replay).filter (!·.constants.isEmpty)
  let mut sorryWarnings := (messages.reportedPlusUnreported.toArray.filter isSorryWarning).map (·.pos)
  let isSilenced := !before.options.get `warn.sorry true || (stx.find? (·.getId == `warn.sorry)).isSome
  if isSilenced && sorryWarnings.isEmpty && errors.isEmpty && added.any (·.constants.any usesSorry) then
    let id := (stx.find? (·.isOfKind ``Parser.Command.declId)).getD stx
    sorryWarnings := #[input.fileMap.toPosition (id.getPos?.getD before.parser.pos)]
  let note? := if errors.isEmpty then noteTaker?.bind (· input stx added infos) else none
  return {
    after := { state, parser := command.next, ledger := own.ledger, sorryWarnings, notes := note?.toList ++ before.notes }, errors, observed, messages, added,
    refusal? := ← Guard.takeRefusal }

def Elaborated.judge (command : Elaborated) (allow : Allowances) (cancel : IO.CancelToken)
    (proved : PHashSet Name := {}) : BaseIO Verdict := do
  if let some reason := command.refusal? then return .rejected reason
  if let some error := command.errors[0]? then return ← Verdict.ofError "rejected" error
  Verdict.all <$> command.added.mapM fun added =>
    Tacwright.judge added.env added.ledger added.constants allow cancel proved

/-- Whether the type of one of the added constants is a proposition. -/
def Added.isClaim (added : Added) (info : ConstantInfo) : BaseIO Bool := do
  if info matches .thmInfo _ then return true
  let result ← Compat.runCore (added.env.setExporting false) (maxHeartbeats.set {} 0) none (Meta.isProp info.type).run'
  return result matches .ok true

end Tacwright
