import Tacwright.HeaderCache

/-! Checks whole texts: a proof of a given statement, or every declaration in a text. -/

namespace Tacwright.Verify
open Lean Elab

structure Request where
  setup : Setup
  text : String
  /-- The text up to this byte is trusted to run. -/
  trusted : Nat
  /-- Whether the rest is a proof of the statement with which the trusted part ends. -/
  isProof : Bool
  allow : Allowances
  deriving FromJson

/-- The `id` of a prefix, and the text of the statement after it. -/
abbrev StatementKey := Nat × String

/-- Where `StatementCache` comes in, if it compiles. -/
initialize statementReuse : IO.Ref (StatementKey → Syntax → Command.CommandElabM Unit → Command.CommandElabM Unit) ←
  IO.mkRef fun _ _ => id

private abbrev CheckM := ExceptT Verdict IO

private def fail (outcome : String) (error : Message) : CheckM α := do throw (← Verdict.ofError outcome error)

/-- Elaborates a command of the header, or recalls it. It may use `sorry`, but not fool the kernel. -/
private def headerCommand (before : Prefix) (input : Parser.InputContext) (command : Parsed)
    (limits : Limits) : CheckM Prefix := do
  if let some error := command.errors[0]? then fail "broken_statement" error
  if let some known ← before.next? input command then return known
  let result ← before.snapshot.elaborate input command limits (noted := true)
  if let some error := result.errors[0]? then fail "broken_statement" error
  for added in result.added do
    if let some (name, reason) := added.ledger.refused.minEntry? then throw (← Verdict.ofRefusal name reason)
  before.extend input command result limits

/-- The first declaration value in `stx` that ends after `boundary`, and how to put another there. -/
private partial def findValue? (boundary : Nat) (stx : Syntax) : Option (Syntax × (Syntax → Syntax)) := do
  guard ((← stx.getTailPos?).byteIdx > boundary && !stx.isQuot)
  if isValue stx then return (stx, id)
  -- The first child that reaches past the boundary must lead to the value: were it another, the
  -- proof text would have added to the statement.
  let index ← stx.getArgs.findIdx? (·.getTailPos?.any (·.byteIdx > boundary))
  let (value, rebuild) ← findValue? boundary stx[index]
  return (value, fun new => stx.setArg index (rebuild new))

/-- Untrusted text must pass the guard's reading before Lean elaborates any of it. -/
private def screen (request : Request) (command : Parsed) : CheckM Unit := do
  if let some reason := Guard.forbidden? command.stx request.trusted request.text.utf8ByteSize then
    throw (.rejected reason)

/-- Checks that the statement elaborates without the proof, to tell whose fault an error is. -/
private def checkStatement (before : Snapshot) (input : Parser.InputContext) (command : Parsed)
    (value : Syntax) (rebuild : Syntax → Syntax) (limits : Limits) : CheckM Unit := do
  let admitted := Unhygienic.run `(Parser.Command.declValSimple| := sorry)
  let quiet := before.mapOptions (warn.sorry.set · false)
  let result ← quiet.elaborate input { command with stx := rebuild (admitted.raw.setInfo (.fromRef value)) } limits
  if let some error := result.errors[0]? then fail "broken_statement" error

/--
The same, for a command that the proof has spoilt before it could be elaborated. The statement is
parsed again without it, so that the proof has no say in whether the statement is broken.
-/
private def checkStatementAlone (request : Request) (before : Snapshot) (limits : Limits) : CheckM Unit := do
  let stated := String.Pos.Raw.extract request.text 0 ⟨request.trusted⟩
  let parses := #[" sorry", "\n  := sorry"].map fun placeholder =>
    let input := Parser.mkInputContext (stated ++ placeholder) "<input>" (normalizeLineEndings := false)
    (input, before.parse input)
  for (input, command) in parses do
    if let (true, some (value, rebuild)) := (command.errors.isEmpty, findValue? request.trusted command.stx) then
      return ← checkStatement before input command value rebuild limits
  -- If a placeholder is not even part of the command, the statement has a whole proof already.
  if parses.all (!·.2.errors.isEmpty) then
    for (_, command) in parses do command.errors.forM (fail "broken_statement")

/-- The value that the proof is, and how to put another there, if it may be elaborated. -/
private def readProof (request : Request) (before : Snapshot) (input : Parser.InputContext)
    (command : Parsed) (limits : Limits) : CheckM (Syntax × (Syntax → Syntax)) := do
  command.errors.forM (fail "rejected")
  let following := { before with parser := command.next }.parse input
  let some (value, rebuild) := findValue? request.trusted command.stx
    | -- Lean takes `by` with no tactics for a whole proof, and what comes next for a command.
      if command.stx.getTailPos?.any (·.byteIdx ≤ request.trusted) then
        following.errors.forM (fail "rejected")
        (← before.elaborate input command limits).errors.forM (fail "rejected")
      throw (.rejected "the proof text is not the value of the statement's declaration")
  unless value.getTailPos? == command.stx.getTailPos? && following.stx.isOfKind ``Parser.Command.eoi
      && following.errors.isEmpty do
    let place := input.fileMap.toPosition command.next.pos
    let complaint ← following.errors[0]?.mapM fun error => return s!": {← error.data.toString}"
    throw (.rejected s!"{place.line}:{place.column}: the proof is followed by text that is not part of it{complaint.getD ""}")
  screen request command
  return (value, rebuild)

private def checkProof (request : Request) (walk : Walk) (header : Prefix) (input : Parser.InputContext)
    (command : Parsed) (limits : Limits) (added : IO.Ref (Array ConstantInfo))
    (claims : IO.Ref (Array (Added × ConstantInfo))) : CheckM Verdict := do
  let before := header.snapshot
  let offset (error : Message) := (input.fileMap.ofPosition error.pos).byteIdx
  let (value, rebuild) ← tryCatchThe Verdict (readProof request before input command limits) fun refusal => do
    if command.stx.getPos?.all (·.byteIdx < request.trusted) then checkStatementAlone request before limits
    throw refusal
  -- A proof with `where` clauses has tactics outside the strict block, which need the kernel on.
  let strict? := Hooks.strict? value
  let unchecked := strict?.isSome && value[2].getPos?.isNone && value[3].isNone
  let elaborate (value : Syntax) (within : Syntax → _ := fun _ => id) := Guard.withUntrusted <|
    before.elaborate input { command with stx := rebuild value } limits unchecked (within := within)
  let hasty? := guard (unchecked && !walk.mayConsultKernel) *> Hooks.strict? value (hasty := true)
  let key := (header.id, input.extract before.parser.pos ⟨request.trusted⟩)
  let mut result ← match hasty? with
    | some hasty => elaborate hasty ((← statementReuse.get) key)
    | none => elaborate (strict?.getD value)
  -- With the kernel on, a tactic might have heard of its refusal and taken another way.
  if hasty?.isSome && result.added.any (!·.ledger.refused.isEmpty) then
    result ← elaborate (strict?.getD value)
  if result.errors.any (offset · < (value.getPos?.getD 0).byteIdx) then
    checkStatement before input command value rebuild limits
  let verdict ← result.judge request.allow limits.cancel
  unless verdict.passed do return verdict
  added.set (result.added.flatMap (·.constants))
  let valueStart := input.fileMap.toPosition (value.getPos?.getD 0)
  let stated := result.added.flatMap fun added => added.constants.filterMap fun info => do
    guard ((← declRangeExt.find? (level := .private) added.env info.name).range.pos.lt valueStart)
    return (added, info)
  if stated.isEmpty then return .rejected "the statement was not declared"
  for (added, info) in stated do
    if info.isUnsafe then return .rejected "an unsafe declaration proves nothing"
    unless ← added.isClaim info do return { outcome := "skipped", detail := "the statement is not a proposition" }
  claims.set stated
  return verdict

def declares (stx : Syntax) : Bool :=
  (stx.find? fun node => isValue node || node.isOfKind ``Parser.Command.declaration).isSome

/-- The verdict on constants of a whole text. There is none on those that nothing proved can use. -/
def judgeAdded? (added : Added) (allow : Allowances) (cancel : IO.CancelToken) (unfinished := false) :
    BaseIO (Option Verdict) := do
  if let some info ← (added.constants.filter (·.isUnsafe)).findM? (added.isClaim ·) then
    return some (.rejected s!"`{displayName info.name}` is unsafe, so it proves nothing")
  if added.constants.all (fun info => info.isUnsafe || info.isPartial) then return none
  judge added.env added.ledger added.constants allow cancel (unfinished := unfinished)

/-- The declarations that are written in `stx`, each from its keyword on. -/
partial def written (stx : Syntax) : Array Syntax :=
  if stx.isQuot || isValue stx then #[]
  else if stx.isOfKind ``Parser.Command.declaration then #[stx[1]]
  else if ["theorem", "lemma", "example"].any (stx[0].isToken ·) then #[stx]
  else stx.getArgs.flatMap written

/--
Fails a command that has a declaration of which no constant came to the audit. A command can hide
the error of one that it encloses, as `#guard_msgs` does, or discard it, or never elaborate it.
-/
def unkept? (input : Parser.InputContext) (command : Parsed) (result : Elaborated) : Option Verdict := do
  let isKept (start : String.Pos.Raw) : Bool :=
    let place := input.fileMap.toPosition start
    result.added.any fun added => added.constants.any fun info =>
      (declRangeExt.find? (level := .private) added.env info.name).any fun found =>
        !place.lt found.range.pos && place.lt found.range.endPos
  guard (!((written command.stx).filterMap (·.getPos?)).all isKept)
  return .rejected "Lean kept nothing of a declaration in this command, so it cannot be audited"

/-- Audits every command from `before` to the end of the text. -/
private def checkAll (request : Request) (before : Snapshot) (input : Parser.InputContext)
    (limits : Limits) (claims : IO.Ref (Array (Added × ConstantInfo))) : CheckM Verdict := do
  let mut snapshot := before
  let mut verdicts := #[]
  let mut declared := false
  repeat
    let command := snapshot.parse input
    if let some error := command.errors[0]? then fail "rejected" error
    if command.stx.isOfKind ``Parser.Command.eoi then break
    let place := input.fileMap.toPosition (command.stx.getPos?.getD 0)
    let located (verdict : Verdict) := { verdict with detail := s!"{place.line}:{place.column}: {verdict.detail}" }
    if command.stx.isOfKind ``Parser.Command.exit then
      throw (located (.rejected "`#exit` leaves the rest of the text unchecked"))
    let isTrusted := command.stx.getTailPos?.all (·.byteIdx ≤ request.trusted)
    screen request command
    let result ← (if isTrusted then id else Guard.withUntrusted) (snapshot.elaborate input command limits)
    if let some reason := result.refusal? then throw (located (.rejected reason))
    if let some error := result.errors[0]? then fail "rejected" error
    for added in result.added do
      let some verdict ← judgeAdded? added request.allow limits.cancel | continue
      unless verdict.passed do throw (located verdict)
      verdicts := verdicts.push verdict
      claims.modify (· ++ added.constants.map (added, ·))
      -- A header's declarations do not make up for a text that has none.
      declared := declared || declares command.stx && (!isTrusted || request.trusted == request.text.utf8ByteSize)
    if let some verdict := unkept? input command result then throw (located verdict)
    snapshot := result.after
  return if declared then .all verdicts else .rejected "the text has no declaration"

/-- If a proof passes, `claims` is set to the theorems that it proves; for a whole text, to all its constants. -/
def check (imports : Imports) (request : Request) (limits : Limits)
    (claims : IO.Ref (Array (Added × ConstantInfo))) : IO Verdict := do
  let input := Parser.mkInputContext request.text "<input>" (normalizeLineEndings := false)
  let run : CheckM Verdict := do
    let orBroken {α} (action : ExceptT Message IO α) : CheckM α := do
      match ← action.run with
      | .ok value => pure value
      | .error error => fail "broken_statement" error
    unless request.isProof do
      return ← checkAll request (← orBroken (Prefix.start imports request.setup input)).snapshot input limits claims
    let begun ← Walk.start request.setup input request.trusted
    let stated := Prefix.statementKey request.setup input begun.landing? request.trusted
    let known? ← Prefix.beforeStatement? stated
    let mut (walk, header) ← (known?.map (begun, ·)).getDM (orBroken (begun.first imports))
    repeat
      let command := header.snapshot.parse input
      if Parser.isTerminalCommand command.stx then break
      if command.next.pos.byteIdx > request.trusted || input.atEnd command.next.pos then
        let added ← IO.mkRef #[]
        let verdict ← tryCatchThe Verdict (checkProof request walk header input command limits added claims) pure
        -- Where the header ends may depend on the statement, but must not depend on the proof.
        if command.errors.isEmpty && header.snapshot.parser.pos.byteIdx < request.trusted then
          let richer? ← if known?.isSome then header.withEquations? (← added.get) limits else pure none
          unless ← limits.cancel.isSet do (richer?.getD header).keepBeforeStatement stated
          if known?.isNone then walk.finish
        return verdict
      header ← headerCommand header input command limits
      walk := walk.push header
    return { outcome := "broken_statement", detail := "the text ends before any statement" }
  match ← run.run with
  | .ok verdict | .error verdict => return verdict

end Tacwright.Verify
