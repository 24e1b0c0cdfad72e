import Tacwright.Compat

/-! Writes a piece of a source as the text of tactics: at column 0, and without comments. -/

namespace Tacwright.Excerpt
open Lean

/-- A block of tactics inside a tactic, which `lead ++ "?_"` can stand for. -/
structure Cut where
  range : Syntax.Range
  block : Syntax
  lead : String := ""
  /-- Where the alternative starts that it is the body of. -/
  arm? : Option String.Pos.Raw := none

private partial def tokens (stx : Syntax) (found : Array Syntax.Range := #[]) : Array Syntax.Range :=
  match stx with
  | .node _ kind children =>
    if kind == choiceKind then tokens stx[0] found else children.foldl (fun found child => tokens child found) found
  | _ => match stx.getRange? with
    | some range => if range.start < range.stop then found.push range else found
    | none => found

/-- The text of `stx` after `lead`, and the byte at which each cut's hole stands in it. -/
def withHoles (source : FileMap) (stx : Syntax) (cuts : Array Cut) (lead := "") : String × Array Nat := Id.run do
  let between := String.Pos.Raw.extract source.source
  let column (range : Syntax.Range) := (source.toPosition range.start).column
  let cutAt? (range : Syntax.Range) := cuts.find? (·.range.contains range.start)
  let ranges := (tokens stx).filterMap fun range => match cutAt? range with
    | some cut => if cut.range.start == range.start then some cut.range else none
    | none => some range
  let some first := ranges[0]? | return (lead, #[])
  let gaps := #[""] ++ ranges.zipWith (fun left right => between left.stop right.start) (ranges.drop 1)
  let isArm (range : Syntax.Range) := cuts.any (·.arm? == some range.start)
  let startsLine (range : Syntax.Range) (gap : String) := gap.contains '\n' && !isArm range &&
    (cutAt? range).isNone && (cuts.isEmpty || between range.start range.stop != "else")
  let margin := (ranges.zip gaps).foldl (init := column first) fun margin (range, gap) =>
    if startsLine range gap then min margin (column range) else margin
  -- Lines keep their places relative to the first token, unless some hang to the left of it.
  let indentation := if margin == column first then lead.length else 2
  let mut (text, holes) := (lead, #[])
  for range in ranges, gap in gaps do
    if isArm range then text := text.push '\n'
    else if startsLine range gap then text := (text.push '\n').pushn ' ' (column range - margin + indentation)
    else text := text ++ if gap.all (· == ' ') then gap else " "
    match cutAt? range with
    | some cut =>
      holes := holes.push (text.utf8ByteSize + cut.lead.utf8ByteSize)
      text := text ++ cut.lead ++ "?_"
    | none => text := text ++ between range.start range.stop
  return (text, holes)

def text (source : FileMap) (stx : Syntax) (lead := "") : String := (withHoles source stx #[] lead).1

private def isBlock (stx : Syntax) : Bool := stx.isOfKind ``Parser.Tactic.tacticSeq

private def cutBlock (block : Syntax) (arm? : Option String.Pos.Raw := none) : Array Cut :=
  if isBlock block then block.getRange?.toArray.map ({ range := ·, block, arm? }) else #[]

private def cutBy (term : Syntax) (lead := "") : Array Cut :=
  if term.isOfKind ``Parser.Term.byTactic || term.isOfKind ``Parser.Term.byTactic' then
    term.getRange?.toArray.map ({ range := ·, block := term[1], lead })
  else #[]

/-- The blocks in a tactic that each prove a goal that is known without them, in source order. -/
partial def cuts (tactic : Syntax) : Array Cut :=
  if [``Parser.Tactic.tacDepIfThenElse, ``Parser.Tactic.tacIfThenElse].contains tactic.getKind then
    tactic.getArgs.flatMap (cutBlock ·)
  else if ["let", "letI", "haveI"].any (tactic[0].isToken ·) then #[]
  else tactic.getArgs.flatMap inside
where inside (stx : Syntax) : Array Cut :=
  match stx.getKind with
  | ``Parser.Tactic.inductionAlt => cutBlock stx[1][1] stx.getPos?
  | ``Parser.Term.matchAlt => cutBlock stx[3] stx.getPos?
  | ``Parser.Term.letIdDecl | ``Parser.Term.letPatDecl => if stx[2].isNone then #[] else cutBy stx[4]
  | ``Parser.Term.sufficesDecl => if stx[2].isOfKind ``Parser.Term.fromTerm then cutBy stx[2][1] else cutBy stx[2] "from "
  | ``calcFirstStep => cutBy stx[1][1]
  | ``calcStep => cutBy stx[2]
  | `null | ``Parser.Tactic.inductionAlts | ``Parser.Term.matchAlts | ``Parser.Term.letDecl | ``calcSteps =>
    stx.getArgs.flatMap inside
  | _ => #[]

partial def withoutParentheses (term : Syntax) : Syntax :=
  if term.isOfKind ``Parser.Term.paren then withoutParentheses term[1] else term

def isRfl (term : Syntax) : Bool := term.isIdent && term.getId == `rfl

private def termAsTactics (source : FileMap) (term : Syntax) (reflexivity : String) : String :=
  let inner := withoutParentheses term
  if inner.isOfKind ``Parser.Term.byTactic then text source inner[1]
  else if isRfl inner then reflexivity
  else text source term "exact "

/-- Ways to write a declaration's value as what follows `:= by`, the plainest first. -/
def valueAsTactics (source : FileMap) (value : Syntax) : Array String :=
  Array.eraseReps <| #["rfl", "exact rfl"].map fun reflexivity =>
    if value.isOfKind ``Parser.Command.declValSimple then termAsTactics source value[1] reflexivity
    else if value.isOfKind ``Parser.Command.whereStructInst then text source value[1] "exact { " ++ " }"
    else value[0][0][0].getArgs.foldl (init := "intro") fun tactics arm =>
      let body := (termAsTactics source arm[3] reflexivity).replace "\n" "\n  "
      let gap := if body.contains '\n' then "\n  " else " "
      s!"{tactics}\n{text source (mkNullNode (arm.getArgs.take 3))}{gap}{body}"

end Tacwright.Excerpt
