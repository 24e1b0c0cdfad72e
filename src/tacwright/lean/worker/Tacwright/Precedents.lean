import Tacwright.Document
import Tacwright.Excerpt
import Tacwright.LemmaIndex
import Tacwright.Describe

/-! How the theorems earlier in a file were proved. See `core/goal.py` for the fields. -/

namespace Tacwright
open Lean Meta

structure Move where
  tactic : String
  after : Option String
  last : Bool
  deriving ToJson

structure Precedent where
  name : String
  similarity : Float
  behind : Nat
  binders : Array (String × String)
  lacks : Array String
  adds : Array String
  proof : String
  moves : Array Move
  deriving ToJson

/-- The tactics of a block, and of the blocks in them. The bodies of alternatives become `?_`. -/
private partial def moves (source : FileMap) (stx : Syntax) (after : Option String := none) : Array Move := Id.run do
  unless stx.isOfKind ``Parser.Tactic.tacticSeq do return stx.getArgs.flatMap (moves source · after)
  let listed := if stx[0].isOfKind ``Parser.Tactic.tacticSeqBracketed then stx[0][1] else stx[0][0]
  let mut (found, after) := (#[], after)
  for step in listed.getSepArgs, position in 1...* do
    let last := position == listed.getSepArgs.size
    if [``cdot, ``Parser.Tactic.case, ``Parser.Tactic.«tacticNext_=>_»].contains step.getKind then
      found := found ++ moves source step after
      continue
    let cuts := Excerpt.cuts step
    let arms := cuts.filter (·.arm?.isSome)
    let tactic := (Excerpt.withHoles source step arms).1
    found := found.push { tactic, after, last := last && arms.isEmpty } ++ cuts.flatMap (moves source ·.block tactic)
    if step.isOfKind ``Parser.Tactic.«tactic_<;>_» then
      let first := Excerpt.text source step[0]
      found := found ++ #[{ tactic := first, after, last := false }, { tactic := Excerpt.text source step[2], after := first, last }]
    after := tactic
  return found

/-- The proof of a theorem that stands in `source`: as a whole, and as tactics. -/
private def proofIn? (env : Environment) (source : FileMap) (range : DeclarationRange) : Option (String × Array Move) := do
  let start := source.ofPosition { range.pos with column := 0 }
  let text := String.Pos.Raw.extract source.source start (source.ofPosition range.endPos)
  guard (text.utf8ByteSize ≤ 6000)
  let (_, value) ← theoremIn? (← (Parser.runParserCategory env `command text).toOption)
  guard (value.find? fun part => Hooks.isSorryTactic part || part.isOfKind ``Parser.Term.sorry).isNone
  return ((Excerpt.valueAsTactics text.toFileMap value)[0]!, moves text.toFileMap value)

/--
The `count` theorems of `own` that are most like the goal or nearest to it. `before` is the text
up to the goal's command, so that no later proof can be read.
-/
def precedentsOf (index : LemmaIndex) (own : Array Lemma) (before : String) (goal : MVarId) (count : Nat) :
    MetaM (Array Precedent) := goal.withContext do
  let env ← getEnv
  let types := (← visibleHypotheses).map (·.type) |>.push (← instantiateMVars (← goal.getType))
  let symbols := (types.flatMap symbolsOf).toList.eraseDups.toArray
  let placed := own.filterMap fun entry => (declarationRange? env entry.name).map (entry, ·)
  let newest := placed.qsort fun a b => b.2.pos.line < a.2.pos.line || a.2.pos.line == b.2.pos.line && a.1.name.lt b.1.name
  let scored := newest.mapIdx fun behind (entry, range) =>
    let shared := index.mass (entry.symbols.filter symbols.contains)
    let similarity := shared / max 1 (index.mass entry.symbols + index.mass symbols - shared)
    (similarity + 0.4 / (behind + 1).toFloat.sqrt, entry, range, similarity, behind)
  let source := before.toFileMap
  let mut found := #[]
  for (_, entry, range, similarity, behind) in (scored.qsort (·.1 > ·.1)).take (4 * count) do
    if found.size ≥ count then break
    let some (proof, moves) := proofIn? env source range | continue
    let without (these those : Array Name) := (these.filter (!those.contains ·)).map toString
    found := found.push {
      name := ← spell entry.name, similarity, behind, proof, moves,
      lacks := without entry.symbols symbols, adds := without symbols entry.symbols,
      binders := (Matching.Rule.of entry.type).binders.filterMap fun binder => do
        guard (!binder.name.hasMacroScopes && !binder.info.isInstImplicit && !binder.type.getForallBody.isSort)
        return (toString binder.name, toString binder.type.getAppFn.constName) }
  return found

end Tacwright
