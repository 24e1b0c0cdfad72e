import Tacwright.Trace

/-! Checks statements that a model wrote, each in the place of a theorem of some document. -/

namespace Tacwright.Conjecture
open Lean Elab

/-- The digests of what a command's theorems state. -/
def keys (constants : Array ConstantInfo) : Array String := constants.filterMap fun info => do
  guard (info matches .thmInfo _ && !Trace.isAuxiliary info.name)
  return toString (Trace.typeKey info.type)

/-- A theorem's name and signature on one line, if `before` knows it. -/
def signature? (before : Snapshot) (written : String) (limits : Limits) : BaseIO (Option String) := do
  let env := before.env.setExporting false
  let some name := [written.toName, mkPrivateName env written.toName].find? env.contains | return none
  let scope := before.state.scopes.head!
  let context : Core.Context := {
    fileName := "", fileMap := default, options := scope.opts, currNamespace := scope.currNamespace,
    openDecls := scope.openDecls, initHeartbeats := ← IO.getNumHeartbeats, cancelTk? := limits.cancel }
  let printed ← (PrettyPrinter.ppSignature name).run' |>.run' context { env } |>.toBaseIO
  return printed.toOption.map (·.fmt.pretty 1000000)

private partial def identifiers (stx : Syntax) : List Name :=
  if stx.isIdent then [stx.getId] else stx.getArgs.toList.flatMap identifiers

private partial def universes (stx : Syntax) : List Name :=
  if stx.isOfKind ``Parser.Term.type || stx.isOfKind ``Parser.Term.sort then identifiers stx
  else stx.getArgs.toList.flatMap universes

/-- Binds no name of its own accord, universe levels apart, which cannot change what is meant. -/
private def strict (before : Snapshot) (signature : Syntax) : Snapshot :=
  let levels := if autoImplicit.get before.options then (universes signature).eraseDups else []
  let before := before.mapOptions fun options => warn.sorry.set (autoImplicit.set options false) false
  { before with state.scopes := before.state.scopes.modifyHead fun scope =>
      { scope with levelNames := levels.filter (!scope.levelNames.contains ·) ++ scope.levelNames } }

private def isSorry (stx : Syntax) : Bool := Hooks.isSorryTactic stx || stx.isOfKind ``Parser.Term.sorry

/--
The digest of `statement`, or why it is not one proposition. It stands after `before` and `lead`,
which is the trusted start of its command, such as an `open … in`.
-/
def check (before : Snapshot) (lead statement : String) (limits : Limits) : ExceptT String IO String := do
  let (start, stop) := (lead.utf8ByteSize, lead.utf8ByteSize + statement.utf8ByteSize)
  let text := lead ++ statement ++ "\n  sorry"
  let input := Parser.mkInputContext text "<input>" (normalizeLineEndings := false)
  let before := { before with parser := {} }
  let command := before.parse input
  if let some error := command.errors[0]? then throw (← error.data.toString)
  let misshapen := "it is not one bare theorem that ends in `:= by`"
  let some declaration := command.stx.find? fun node =>
      node.isOfKind ``Parser.Command.theorem && node.getPos? == some ⟨start⟩
    | throw misshapen
  let (signature, value) := (declaration[2], declaration[3])
  unless statement.endsWith ":= by" && value.getPos? == some ⟨stop - ":= by".utf8ByteSize⟩
      && value.getTailPos? == some text.rawEndPos do
    throw misshapen
  if let some reason := Guard.forbidden? command.stx start stop then throw reason
  if (signature.find? isSorry).isSome then throw "it has a `sorry`"
  let result ← Guard.withUntrusted ((strict before signature).elaborate input command limits : IO _)
  if let some reason := result.refusal? then throw reason
  if let some error := result.errors[0]? then throw (← error.data.toString)
  let some (added, info) := result.added.findSome? fun added =>
      (theoremNamed? declaration[1][0].getId added.constants).map (added, ·)
    | throw "it declares no theorem"
  unless added.ledger.env.constants.contains info.name do throw "the kernel refuses it"
  let allow : Allowances := { native := false, sorried := false, filled := #[] }
  let basis ← Basis.extend {} added.env added.ledger.env allow info.type.getUsedConstants
  if info.type.hasSorry then throw "it has a `sorry`"
  if let some objection := basis.objection? added.env added.ledger.env allow then throw objection
  return toString (Trace.typeKey info.type)

end Tacwright.Conjecture
