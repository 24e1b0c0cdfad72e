import Tacwright.Document
import Tacwright.Statements

/-! Checks statements that a model wrote, each in the place of a theorem of some document. -/

namespace Tacwright.Conjecture
open Lean Elab

/-- The digests of what a command's theorems state. -/
def keys (constants : Array ConstantInfo) : Array String := constants.filterMap fun info => do
  guard (info matches .thmInfo _ && !isAuxiliary info.name)
  return toString (typeKey info.type)

/-- A theorem's name and signature on one line, if `before` knows it. -/
def signature? (before : Snapshot) (written : String) (limits : Limits) : BaseIO (Option String) := do
  let env := before.env.setExporting false
  let some name := [written.toName, mkPrivateName env written.toName].find? env.contains | return none
  let scope := before.state.scopes.head!
  let printed ← Compat.runCore env scope.opts limits.cancel (PrettyPrinter.ppSignature name).run'
    scope.currNamespace scope.openDecls
  return printed.toOption.map (·.fmt.pretty 1000000)

private partial def identifiers (stx : Syntax) : List Name :=
  if stx.isIdent then [stx.getId] else stx.getArgs.toList.flatMap identifiers

private partial def universes (stx : Syntax) : List Name :=
  if stx.isOfKind ``Parser.Term.type || stx.isOfKind ``Parser.Term.sort then identifiers stx
  else stx.getArgs.toList.flatMap universes

/-- The names that the header's `variable`s bind without saying so. -/
private def impliedVariables (before : Snapshot) (limits : Limits) : BaseIO (Array Name) := do
  let scope := before.state.scopes.head!
  if scope.varDecls.isEmpty then return #[]
  let context : Command.Context := { fileName := "", fileMap := default, snap? := none, cancelTk? := limits.cancel }
  let read := Command.runTermElabM (·.mapM (·.fvarId!.getUserName))
  let .ok names ← (read context (← IO.mkRef before.state)).toBaseIO | return #[]
  return (names.take (names.size - scope.varUIds.size)).filter (!·.hasMacroScopes)

/-- Binds no name of the signature of its own accord, apart from universe levels. -/
private def strict (before : Snapshot) (signature : Syntax) (limits : Limits) : BaseIO Snapshot := do
  let quiet := before.mapOptions (warn.sorry.set · false)
  unless autoImplicit.get before.options do return quiet
  let (scope, implied) := (quiet.state.scopes.head!, ← impliedVariables before limits)
  let levels := (signature :: scope.varDecls.toList.map (·.raw)).flatMap universes |>.eraseDups
  let binder (name : Name) := Unhygienic.run `(Parser.Term.bracketedBinderF| {$(mkIdent name)})
  return { quiet with state.scopes := quiet.state.scopes.set 0 { scope with
    opts := autoImplicit.set scope.opts false,
    levelNames := levels.filter (!scope.levelNames.contains ·) ++ scope.levelNames,
    varDecls := implied.map (⟨binder ·⟩) ++ scope.varDecls,
    varUIds := implied.map (`implied ++ ·) ++ scope.varUIds } }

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
  let before ← (strict before signature limits : IO _)
  let result ← Guard.withUntrusted (before.elaborate input command limits : IO _)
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
  return toString (typeKey info.type)

end Tacwright.Conjecture
