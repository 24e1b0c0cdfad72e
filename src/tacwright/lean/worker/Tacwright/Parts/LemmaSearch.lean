import Tacwright.Parts.Lemmas
-- Optional part: without it, the MCP tool `search_lemmas` does not work, and `prove --repair` guesses no new names.

/-! Finds lemmas by their names or by a pattern, among those in reach before a command. -/

namespace Tacwright.LemmaSearch
open Lean Elab Meta

private def beforeCommand (action : Array Lemma → TermElabM Json) : RequestM Json := do
  let (before, limits) := ((← command).before, ← limits)
  let lemmas := ownLemmas before.env ++ (← importedLemmas).lemmas
  let scope := before.state.scopes.head!
  let options := maxHeartbeats.set before.options limits.heartbeats
  let work := (action (lemmas.filter (before.env.contains ·.name))).run' { errToSorry := false } |>.run'
  match ← Compat.runCore (before.env.setExporting false) options limits.cancel work scope.currNamespace scope.openDecls with
  | .ok reply => return reply
  | .error error => return json% { error: $(← error.toMessageData.toString) }

private def described (names : Array Name) : MetaM Json := do
  let lemmas ← names.mapM fun name => do
    let env ← getEnv
    return json% {
      name: $(toString (privateToUserName (← unresolveNameGlobal name))),
      statement: $((← PrettyPrinter.ppSignature name).fmt.pretty 100),
      module: $((env.getModuleIdxFor? name).map (toString env.header.moduleNames[·.toNat]!)),
      deprecated: $(Linter.isDeprecated env name),
      sorried: $((← collectAxioms name).contains ``sorryAx) }
  return json% { lemmas: $lemmas }

/-- Its runs of three characters. Each word has the same, wherever it stands. -/
private def trigrams (text : String) : Array UInt64 := Id.run do
  let mut (found, first, second) := (#[], (95 : UInt64), (95 : UInt64))
  for character in (text.push '_').toList do
    let third := character.toLower.val.toUInt64
    if second != 95 then found := found.push (first <<< 42 ||| second <<< 21 ||| third)
    (first, second) := (second, third)
  return found

/-- How alike the last parts are, with a bonus for a namespace that is the same or ends the same. -/
private def likeness (wanted : Name) (own : Array UInt64) (name : Name) : Float :=
  let other := trigrams (lastPart name)
  let shared := min (other.countP own.contains) (own.countP other.contains)
  let (space, its) := (wanted.getPrefix, name.getPrefix)
  let bonus := if space == its then 0.25 else if space.isSuffixOf its && !space.isAnonymous then 0.15 else 0
  if shared == 0 then 0 else 2 * shared.toFloat / (own.size + other.size).toFloat + bonus

private def best (scored : Array (Name × Float)) (count : Nat) : Array Name :=
  (scored.qsort fun a b => a.2 > b.2 || a.2 == b.2 && a.1.lt b.1).take count |>.map (·.1)

/-- Those of a namespace that ends like that of `wanted`. Other namespaces have too many to look through. -/
private def definitionsBeside (env : Environment) (wanted : Name) (namespaces : List Name) : Array Name :=
  env.constants.fold (init := #[]) fun found name info =>
    let space := (privateToUserName name).getPrefix
    let isBeside :=
      if wanted.isAtomic then space.isAnonymous || namespaces.contains space
      -- In `.foo`, the namespace is that of the expected type.
      else if wanted.getPrefix == .str .anonymous "" then (lastPart name).startsWith (lastPart wanted)
      else wanted.getPrefix.isSuffixOf space
    if isBeside && (info matches .defnInfo _ | .ctorInfo _) && !(privateToUserName name).isInternalDetail && !isAuxRecursor env name
    then found.push name else found

-- With `near`, the names need only resemble `name`. Otherwise they hold each of its words.
initialize serve "lemmas_named" do
  let (text, near, count) := (← field String "name", ← field Bool "near", ← field Nat "count")
  let withDefinitions ← field Bool "definitions"
  let wanted := (text.splitOn ".").foldl Name.str .anonymous
  let (own, words) := (trigrams (lastPart wanted), text.toLower.splitOn " ")
  beforeCommand fun lemmas => do
    let namespaces := (← getCurrNamespace) :: (← getOpenDecls).filterMap fun | .simple name _ => name | _ => none
    let env ← getEnv
    let others := if withDefinitions then definitionsBeside env wanted namespaces else #[]
    let scored := (lemmas.map (·.name) ++ others).filterMap fun name => do
      let shown := privateToUserName name
      let isOpen := namespaces.any shown.getPrefix.isPrefixOf && !shown.getPrefix.isAnonymous
      let score := likeness wanted own shown + if isOpen && wanted.isAtomic then 0.25 else 0
      guard (if near then score ≥ 0.55 else words.all (Compat.mentions (toString shown).toLower))
      return (name, score)
    described (best scored count).eraseReps

private def readPattern (text : String) : TermElabM Expr := do
  let stx ← ofExcept (Parser.runParserCategory (← getEnv) `term text "<pattern>")
  if let some reason := Guard.forbidden? stx 0 text.utf8ByteSize then throwError reason
  withTheReader Term.Context ({ · with ignoreTCFailures := true }) do
    let pattern ← Term.elabTerm stx none
    Term.synthesizeSyntheticMVars (postpone := .partial) (ignoreStuckTC := true)
    instantiateMVars pattern

private def hasMatch (pattern : AbstractMVarsResult) (conclusion : Bool) (type : Expr) : MetaM Bool :=
  withoutModifyingState <| forallTelescope type fun binders result => withNewMCtxDepth do
    let (_, _, pattern) ← openAbstractMVarsResult pattern
    if conclusion then return ← pure (result.toHeadIndex == pattern.toHeadIndex) <&&> withReducibleAndInstances (isDefEq pattern result)
    (#[result] ++ (← binders.mapM inferType)).anyM fun part => return (← kabstract part pattern).hasLooseBVars

-- The smallest statements come first.
initialize serve "lemmas_matching" do
  let (text, conclusion, count) := (← field String "pattern", ← field Bool "conclusion", ← field Nat "count")
  let words := (← field String "name").toLower.splitOn " "
  let reply ← Guard.withUntrusted <| beforeCommand fun lemmas => do
    let pattern ← readPattern text
    let symbols := symbolsOf pattern
    if symbols.isEmpty then throwError "it must mention a constant"
    let abstracted ← abstractMVars pattern
    let candidates := lemmas.filter fun entry =>
      symbols.all entry.symbols.contains && words.all (Compat.mentions (toString entry.name).toLower)
    let mut found := #[]
    for name in best (candidates.map fun entry => (entry.name, -entry.type.sizeWithoutSharing.toFloat)) candidates.size do
      if found.size ≥ count then break
      if ← hasMatch abstracted conclusion (← getConstVal name).type then found := found.push name
    described found
  return (← Guard.takeRefusal).elim reply fun reason => json% { error: $reason }

initialize serve "lemmas_described" do
  let written ← field (Array String) "names"
  beforeCommand fun _ => do
    let env ← getEnv
    described (written.filterMap fun name => [name.toName, mkPrivateName env name.toName].find? env.contains)

end Tacwright.LemmaSearch
