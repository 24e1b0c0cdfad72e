import Tacwright.Parts.Outline
-- Optional part: without it, a model is told only the first error of a proof, and no failing step is mended.

/-!
Runs a model's script as Lean would in a file, on past its errors and its `sorry`s. Each `sorry`
can then be opened as a session of its own. The script is untrusted, and nothing here proves anything.
-/

namespace Tacwright.Drafts
open Lean Elab

private structure Fault where
  start : Nat
  stop : Nat
  text : String
  deriving ToJson

private structure Draft where
  stx? : Option Syntax := none
  errors : Array Fault
  sites : Array Hooks.Site := #[]

/-- The latest drafts of a session, each under its state and its text. -/
private structure Recent where
  drafts : IO.Ref (List ((Nat × String) × Draft))
  deriving TypeName

private def parse (frame : Frame) (text : String) : Except Fault Syntax := do
  let (input, context) := (Parser.mkInputContext text "<draft>", frame.coreContext)
  let state := (Parser.andthenFn Parser.whitespace Parser.Tactic.tacticSeq.fn).run input
    { env := frame.env, options := context.options, currNamespace := context.currNamespace, openDecls := context.openDecls }
    (Parser.getTokenTable frame.env) (Parser.mkParserState text)
  let fault (position : String.Pos.Raw) (message : String) : Fault := { start := position.byteIdx, stop := position.byteIdx, text := message }
  if let some (position, _, error) := state.allErrors[0]? then throw (fault (error.unexpectedTk.getPos?.getD position) (toString error))
  unless input.atEnd state.pos do throw (fault state.pos "unexpected token; expected a tactic, or the end of the proof")
  return state.stxStack.back

/-- Blames the words that bring in what no proof may rest on. -/
private def logObjections (session : Session) (stx : Syntax) (goals : List MVarId) : Tactic.TacticM Unit := do
  let used := (← goals.toArray.mapM (instantiateMVars <| .mvar ·)).flatMap (·.getUsedConstants) |>.toList.eraseDups
  for node in stx.topDown do
    if node.isOfKind ``Parser.Tactic.nativeDecide && !session.allow.native then
      logErrorAt node "`native_decide` is not accepted, because it trusts the compiler"
    for name in used do
      if node.isIdent && !node.getId.isAnonymous && node.getId.isSuffixOf name && session.root.env.contains name then
        if let some objection ← session.objection? session.root.env #[name] then logErrorAt node objection

private def run (session : Session) (frame : Frame) (text : String) (limits : Limits) : IO Draft := do
  let refused (reason : String) : Draft := { errors := #[{ start := 0, stop := text.utf8ByteSize, text := reason }] }
  let stx ← match parse frame text with
    | .ok stx => pure stx
    | .error fault => return { errors := #[fault] }
  if let some reason := Guard.forbidden? stx 0 text.utf8ByteSize then return refused reason
  let fileMap := text.toFileMap
  let frame := { frame with coreContext := { frame.coreContext with fileMap, ref := stx } }
  Hooks.observed.set {}
  Hooks.holeRange.set (some ⟨0, text.rawEndPos⟩)
  let result ← Guard.withUntrusted <| frame.run limits do
    let work : Tactic.TacticM Unit := withReader ({ · with recover := true }) <| withTheReader Term.Context ({ · with errToSorry := true }) do
      Tactic.evalTactic stx
      Term.synthesizeSyntheticMVarsNoPostponing
      Tactic.done
    -- `TacticM`'s own handler would roll back the errors logged so far.
    controlAt TermElabM fun run => tryCatchRuntimeEx (run work) (run <| logException ·)
    withCurrHeartbeats (logObjections session stx frame.goals)
    Core.getMessageLog
  Hooks.holeRange.set none
  let sites := (← Hooks.observed.swap {}).sites
  if let some reason ← Guard.takeRefusal then return refused reason
  let .ok messages := result | return refused "it did not end in time"
  let offset (position : Position) := min (fileMap.ofPosition position).byteIdx text.utf8ByteSize
  let errors ← (errorsOf messages).mapM fun error =>
    return { start := offset error.pos, stop := offset (error.endPos.getD error.pos), text := ← error.data.toString }
  return { stx? := stx, errors, sites }

private def draft : RequestM Draft := do
  let (opened, key) := (← session, (← field Nat "state", ← field String "tactic"))
  let recent : Recent ← opened.keep fun _ => return ⟨← IO.mkRef []⟩
  if let some known := (← recent.drafts.get).lookup key then return known
  let made ← run opened.session (← state) key.2 (← limits)
  recent.drafts.modify ((key, made) :: ·.take 7)
  return made

private def reportSites (sites : Array Hooks.Site) (text : FileMap) (limits : Limits) : IO (Array HoleReport) :=
  ((sites.map (·.range)).qsort (·.start < ·.start)).eraseReps.mapM fun range => do
    let own := sites.filter (·.range == range)
    let found ← own.mapM fun site => examine site limits <|> pure ("", false, true)
    let { line, column } := text.toPosition range.start
    let obstacle :=
      if found.any (·.2.2) then some ("broken_statement", "its goal has an error")
      else if found.all (·.2.1) then none else some ("skipped", "it stands for data, not for a proof")
    return {
      start := range.start.byteIdx, stop := range.stop.byteIdx, line, column, isTerm := own.any (·.isTerm),
      goals := found.map (·.1), obstacle, declaration := "", declarationColumn := none }

initialize serve "draft" do
  let (draft, frame, limits) := (← draft, ← state, ← limits)
  let holes ← reportSites draft.sites (← field String "tactic").toFileMap limits
  let nodes := draft.stx?.elim #[] (Outline.nodes frame.env)
  return json% { parses: $draft.stx?.isSome, nodes: $nodes, errors: $draft.errors, holes: $holes }

initialize serve "open_gap" do
  let (start, outer) := (← field Nat "start", ← session)
  let site ← known "gap" ((← draft).sites.filter (·.range.start.byteIdx == start))[← field Nat "site"]?
  OpenSession.open site.frame outer.before outer.text (← field Nat "into")

end Tacwright.Drafts
