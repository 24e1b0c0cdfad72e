import TacwrightProbe.Guard

/-! Reads and runs single commands of a text. The client goes from command to command. -/

namespace TacwrightProbe
open Lean Elab Command Tactic Meta

def startOf (stx : Syntax) : Option Nat := stx.getPos?.map (·.byteIdx)

def stopOf (stx : Syntax) : Option Nat := stx.getTailPos?.map (·.byteIdx)

def span (stx : Syntax) : Json := .arr #[toJson (startOf stx), toJson (stopOf stx)]

def isValue (stx : Syntax) : Bool :=
  [``Parser.Command.declValSimple, ``Parser.Command.declValEqns, ``Parser.Command.whereStructInst].contains stx.getKind

partial def tokensOf (stx : Syntax) (found : Array String) : Array String :=
  match stx with
  | .atom _ token => found.push token
  | .ident _ _ name _ => found.push (toString name)
  | _ => stx.getArgs.foldl (fun all part => tokensOf part all) found

/-- The tokens of a text's imports, and the byte at which its commands start. -/
def readHeader (request : Json) : CommandElabM Json := do
  let input := inputOf (← field String request "text")
  let (header, parser, messages) ← Parser.parseHeader input
  store inputs request input
  return Json.mkObj [
    ("tokens", toJson (tokensOf header #[])), ("next", toJson parser.pos.byteIdx), ("errors", ← errorsOf messages)]

/-- With `lean`, the imports lead to all of `Lean` anyway, so the probes bring in nothing else. -/
def surveyImports (_ : Json) : CommandElabM Json := do
  let header := (← getEnv).header
  -- A probe may import a module of the worker.
  let isTheirs (name : Name) := name.getRoot != `TacwrightProbe && name.getRoot != `Tacwright
  let mut found := header.imports.any (·.module == `Lean)
  for name in header.moduleNames, data in header.moduleData do
    found := found || isTheirs name && data.imports.any (·.module == `Lean)
  return Json.mkObj [("lean", toJson found), ("modules", toJson header.moduleNames.size)]

/-- Some releases of the REPL do not say why imports failed, so they are tried again here. -/
def blameImports (request : Json) : CommandElabM Json := do
  let input := inputOf (← field String request "text")
  let (header, _, messages) ← Parser.parseHeader input
  let (_, messages) ← processHeader header {} messages input
  return Json.mkObj [("errors", ← errorsOf messages)]

def nameModule (request : Json) : CommandElabM Json := do
  let name := (← field String request "module").toName
  let prepare ← barricade.get
  modifyEnv fun env => prepare (env.setMainModule name)
  return Json.mkObj []

def constantsJson (constants : Array ConstantInfo) : Json :=
  .arr <| constants.map fun info => Json.mkObj <|
    ("arity", toJson (arity info.type)) :: ("theorem", toJson (info matches .thmInfo _)) :: nameJson info.name

/-- The state in which the REPL's last text ended. No macro of that text has a say in it. -/
initialize lastState : IO.Ref (Option Command.State) ← IO.mkRef none

/-- The environment that each `example` of the last command left, before Lean discarded it. -/
initialize examples : IO.Ref (Array Environment) ← IO.mkRef #[]

def noteEnd : CommandElab := fun _ => do lastState.set (some (← get))

/-- Stores the last state or the present one, and lists what is new since another. -/
def keep (request : Json) : CommandElabM Json := do
  let last? ← lastState.swap none
  let present ← get
  let some state := if has request "last" then last? else some present | throwError "no text has ended"
  store snapshots request { state with messages := {}, infoState := {} }
  unless has request "since" do return Json.mkObj []
  let fullest := (← examples.swap #[]).foldl (fun _ env => env) state.env
  store environments request fullest
  let before ← stored snapshots request "since"
  return Json.mkObj [("constants", constantsJson (addedConstants before.env state.env))]

/-- The declaration value in which the text after `boundary` starts. -/
partial def valueAt? (boundary : Nat) (stx : Syntax) : Option Syntax :=
  if stx.isQuot then none
  else if isValue stx then some stx
  -- Were it not in the first child that reaches past the boundary, the statement has been added to.
  else (stx.getArgs.find? fun part => (stopOf part).getD 0 > boundary).bind (valueAt? boundary)

/-- The parts of a command that the client has to know of, outermost first. -/
partial def outline (stx : Syntax) (found : Array Json) : Array Json :=
  if stx.isQuot then found else
  let note (kind : String) (node : Syntax) (name : String := "") := found.push (.arr #[toJson kind, span node, toJson name])
  let last := lastPart stx.getKind
  let found :=
    if stx.isOfKind ``Parser.Term.sorry then note "term" stx
    else if last == "tacticSorry" || last == "tacticAdmit" then note "tactic" stx
    else if stx.isOfKind ``Parser.Command.declId then note "name" stx (toString stx[0].getId)
    else if stx.isOfKind ``Parser.Command.declValSimple then
      let body := if stx[1].isOfKind ``Parser.Term.byTactic then stx[1][1] else stx[1]
      (note "value" stx).push (.arr #[toJson "body", span body, toJson ""])
    else if isValue stx then note "value" stx
    else if stx.isOfKind ``Parser.Command.declaration then note "declaration" stx
    else if stx.isOfKind ``Parser.Command.mutual then note "mutual" stx
    else if stx.isOfKind ``Parser.Command.example then note "example" stx
    else if stx[0].isToken "theorem" || stx[0].isToken "lemma" then note "theorem" stx
    else found
  stx.getArgs.foldl (fun all part => outline part all) found

/-- The declarations that are written in `stx`, each from its keyword on. -/
partial def written (stx : Syntax) (found : Array Syntax) : Array Syntax :=
  if stx.isQuot || isValue stx then found
  else if stx.isOfKind ``Parser.Command.declaration then found.push stx[1]
  else if ["theorem", "lemma", "example"].any (stx[0].isToken ·) then found.push stx
  else stx.getArgs.foldl (fun all part => written part all) found

def parse (request : Json) : IO (Syntax × Parser.ModuleParserState × MessageLog) := do
  let state ← stored snapshots request "snapshot"
  let scope := state.scopes.head!
  let context : Parser.ParserModuleContext :=
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls }
  let parser : Parser.ModuleParserState :=
    { pos := ⟨← field Nat request "at"⟩, recovering := has request "recovering" }
  return Parser.parseCommand (← stored inputs request "input") context parser {}

def readCommand (request : Json) : CommandElabM Json := do
  let (stx, next, messages) ← parse request
  let value := (request.getObjValAs? Nat "boundary").toOption.bind (valueAt? · stx)
  return Json.mkObj [
    ("span", span stx), ("next", toJson next.pos.byteIdx), ("recovering", toJson next.recovering),
    ("terminal", toJson (Parser.isTerminalCommand stx)), ("end", toJson (stx.isOfKind ``Parser.Command.eoi)),
    ("errors", ← errorsOf messages), ("outline", .arr (outline stx #[])), ("value", (value.map span).getD .null),
    ("written", toJson ((written stx #[]).filterMap startOf)),
    ("namespace", toJson ((← stored snapshots request "snapshot").scopes.head!.currNamespace.components.toArray.map toString))]

def isReserved (env : Environment) (name : Name) : Bool := by
  first | exact isReservedName env name | exact env.contains name.getPrefix && (lastPart name).startsWith "_eq_"

/-- Runs tactics, and exhibits the first goal's term, closed over its local context, as a theorem. -/
def closing (tactics : TacticM Unit) : TacticM Json := do
  let goal :: others ← getUnsolvedGoals | tactics; return Json.mkObj [("failed", "it has no goal")]
  let before ← getEnv
  let decl ← goal.getDecl
  let unknowns ← getMVars decl.type
  let mut pending := unknowns
  for hyp in decl.lctx do pending := pending ++ (← getMVars hyp.type)
  tactics
  let failed (reason : String) : TacticM Json := pure (Json.mkObj [("failed", toJson reason)])
  if (← getUnsolvedGoals) != others then return ← failed "it does not close exactly the goal of the hole"
  if ← unknowns.anyM (·.isAssigned) then return ← failed "it changes the statement of the goal"
  let value ← instantiateMVars (.mvar goal)
  unless (← getMVars value).all pending.contains do return ← failed "it leaves part of the proof open"
  let context ← getMCtx
  let closed ← goal.withContext (Closure.mkValueTypeClosure decl.type value true)
  setMCtx context
  if closed.exprArgs.any fun argument => argument.isFVar && (decl.lctx.find? argument.fvarId!).any (·.isAuxDecl) then
    return ← failed "it is recursive, so it stands or falls with its whole declaration"
  let env ← getEnv
  let hole : ConstantInfo :=
    .thmInfo { name := .num `_hole 0, levelParams := closed.levelParams.toList, type := closed.type, value := closed.value }
  -- Equation lemmas and the like belong to their definitions, whoever first asked for them.
  let added := (addedConstants before env).filter fun info => !isReserved env info.name
  return Json.mkObj [("exhibit", toJson (← exhibit env (added.push hole)))]

/-- Each run of an edit's tactics in the last command, with the edit's number. -/
initialize runs : IO.Ref (Array Json) ← IO.mkRef #[]

def evalWatched : Tactic := fun stx => do
  let outcome ← IO.mkRef (Json.mkObj [("failed", "it fails")])
  let before ← untrusted.swap true
  try outcome.set (← closing (evalTactic stx[1]))
  finally
    untrusted.set before
    let run := Json.arr #[toJson stx[0].toNat, ← outcome.get]
    runs.modify (·.push run)

/-- Elaborates an `example` as the definition that it is, to get hold of its constants. -/
def elabExample : CommandElab := fun stx => do
  let body := stx[1]
  unless body.isOfKind ``Parser.Command.example do throwUnsupportedSyntax
  let model : Syntax ← `(command| private def $(mkIdentFrom body[0] `_example true):ident := _)
  let definition := ((model[1].setArg 0 body[0]).setArg 2 body[1]).setArg 3 body[2]
  withoutModifyingEnv do
    elabDeclaration (stx.setArgs #[stx[0].setArg 2 model[0][2], definition])
    let env ← getEnv
    examples.modify (·.push env)

/-- Marks the tactics that span exactly `start..stop`, if the text there parses as a unit. -/
partial def watch? (env : Environment) (edit start stop : Nat) (stx : Syntax) : Option Syntax := do
  guard ((← startOf stx) ≤ start && stop ≤ (← stopOf stx))
  let watched (tactics : Array Syntax) : Syntax :=
    mkNode `TacwrightProbe.watched #[Syntax.mkNumLit (toString edit), mkNullNode tactics]
  let inSequence (index : Nat) : Option Syntax := do
    let items := stx[index].getArgs
    let first ← items.findIdx? (startOf · == some start)
    let last ← items.findIdx? (stopOf · == some stop)
    let tactics := (mkNullNode (items.extract first (last + 1))).getSepArgs
    return stx.setArg index (mkNullNode ((items.extract 0 first).push (watched tactics) ++ items.extract (last + 1) items.size))
  let inChildren (_ : Unit) : Option Syntax := do
    let children := stx.getArgs.map fun child => (child, watch? env edit start stop child)
    guard (children.any (·.2.isSome))
    return stx.setArgs (children.map fun (old, new) => new.getD old)
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then inSequence 0 <|> inChildren ()
  else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then inSequence 1 <|> inChildren ()
  else
    let tactics ← (Parser.parserExtension.getState env).categories.find? `tactic
    if startOf stx == some start && stopOf stx == some stop && tactics.kinds.contains stx.getKind then
      some (watched #[stx])
    else inChildren ()

/-- Screens the `untrusted` bytes of a command, and only then elaborates it. -/
def runCommand (request : Json) : CommandElabM Json := do
  let (parsed, next, _) ← parse request
  let before ← stored snapshots request "snapshot"
  let ranges ← field (Array (Nat × Nat)) request "untrusted"
  let outer ← get
  let forbidden ← try set before; liftTermElabM (forbidden? parsed ranges) finally set outer
  if let some reason := forbidden then return Json.mkObj [("refused", toJson reason)]
  let mut stx := parsed
  let mut edit := 0
  for (start, stop) in ← field (Array (Nat × Nat)) request "watched" do
    let some marked := watch? before.env edit start stop stx
      | return Json.mkObj [("refused", "it does not parse as a unit in this place")]
    stx := marked
    edit := edit + 1
  let heartbeats ← field Nat request "heartbeats"
  let scopes := match before.scopes with
    | [] => []
    | scope :: rest =>
      let options := scope.opts.setBool `Elab.async false
      { scope with opts := if Core.getMaxHeartbeats options == 0 then options.set `maxHeartbeats heartbeats else options } :: rest
  exhibits.set #[]
  runs.set #[]
  examples.set #[]
  let start : Frontend.State :=
    { commandState := { before with scopes := scopes }, parserState := next, cmdPos := ⟨← field Nat request "at"⟩ }
  let context : Frontend.Context := { inputCtx := ← stored inputs request "input" }
  refusal.set none
  untrusted.set (edit == 0 && ranges.any fun range => range.1 < (stopOf stx).getD 0)
  let result ← ((Frontend.elabCommandAtFrontend stx).run context |>.run start : IO _).toBaseIO
  untrusted.set false
  if let some reason ← refusal.get then return Json.mkObj [("refused", toJson reason)]
  let after ← match result with
    | .ok (_, state) => pure state.commandState
    | .error error => throwError (toString error)
  store snapshots request { after with messages := {}, infoState := {} }
  let own := addedConstants before.env after.env
  let mut added : Array Nat := #[]
  for env in ← examples.swap #[] do added := added.push (← exhibit env (addedConstants before.env env))
  return Json.mkObj [
    ("errors", ← errorsOf after.messages), ("constants", constantsJson own), ("own", toJson (← exhibit after.env own)),
    ("examples", toJson added), ("runs", .arr (← runs.get))]

initialize
  addHook tacticElabAttribute `TacwrightProbe.watched evalWatched
  addHook commandElabAttribute ``Parser.Command.declaration elabExample
  addHook commandElabAttribute ``Parser.Command.eoi noteEnd
  commandProbes.modify fun probes => probes
    |>.insert `header readHeader |>.insert `imports surveyImports |>.insert `blame blameImports
    |>.insert `module nameModule |>.insert `keep keep |>.insert `read readCommand |>.insert `run runCommand

end TacwrightProbe
