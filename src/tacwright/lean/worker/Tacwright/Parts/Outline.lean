import Tacwright.Worker
-- Optional part: without it, `prove --repair` does not work.

/-! The structure of a command's proofs, as Lean parses them. See `core/outline.py` for the roles. -/

namespace Tacwright.Outline
open Lean Parser

private def role? (env : Environment) (stx : Syntax) : Option String :=
  let kind := stx.getKind
  let isIn (category : Name) := ((parserExtension.getState env).categories.find? category).any (·.kinds.contains kind)
  if stx.isIdent then "name"
  else if isValue stx then "value"
  else if [``Tactic.tacticSeq1Indented, ``Tactic.tacticSeqBracketed].contains kind then "block"
  else if [``Tactic.inductionAlt, ``Term.matchAlt].contains kind then "arm"
  else if [``Tactic.simpLemma, ``Tactic.simpErase, ``Tactic.rwRule, `Lean.Parser.Tactic.grindParam].contains kind then "argument"
  else if isIn `tactic then "tactic"
  else if isIn `term then "term"
  else none

partial def nodes (env : Environment) (stx : Syntax) : Array Json :=
  if stx.isOfKind choiceKind then nodes env stx[0] else
  let children := if stx.isQuot then #[] else stx.getArgs.flatMap (nodes env)
  match role? env stx, stx.getRange? with
  | some role, some range => #[json% {
      role: $role, kind: $(toString (stx.getKind.componentsRev.headD .anonymous)),
      start: $(range.start.byteIdx), stop: $(range.stop.byteIdx), children: $children }]
  | _, _ => children

initialize serve "outline" do
  let (command, input) := (← command, (← document).input)
  let parsed := command.before.parse input
  let offset (position : Position) := (input.fileMap.ofPosition position).byteIdx
  let errors ← (command.errors.filter (!isSorryWarning ·)).mapM fun error => do
    let (start, stop, text) := (offset error.pos, offset (error.endPos.getD error.pos), ← error.data.toString)
    return json% { start: $start, stop: $stop, text: $text }
  return json% { parses: $(parsed.errors.isEmpty), nodes: $(nodes command.before.env parsed.stx), errors: $errors }

end Tacwright.Outline
