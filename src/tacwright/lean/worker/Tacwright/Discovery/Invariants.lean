import Tacwright.Discovery.Subjects

/-!
Finds what a loop's accumulators hold after some turns. From `fibLoop n 0 1 = fib n` it comes to
`fibLoop n (fib k) (fib (k + 1)) = fib (k + n)`, where `k` stands for the input that is used up.
-/

namespace Tacwright.Discovery
open Lean Meta Testing

/-- The first choice of a term from each column that `accepts` takes, the small ones first. -/
private partial def firstChoice? (columns : Array (Array Term)) (accepts : Array Term → TestM Bool) : TestM (Option (Array Term)) := do
  let (tries, found) := (← IO.mkRef 8000, ← IO.mkRef none)
  let rec go (chosen : Array Term) (room : Nat) : TestM Bool := do
    let some column := columns[chosen.size]? | do
      if room != 0 then return false
      if ← accepts chosen then found.set chosen; return true
      return (← tries.modifyGet fun count => (count, count - 1)) == 0 || (← isLate)
    column.anyM fun term => pure (term.size ≤ room) <&&> go (chosen.push term) (room - term.size)
  discard <| (List.range (4 * columns.size + 1)).anyM (go #[] ·)
  found.get

private def Theory.invariantOf? (theory : Theory) (facts : Array Expr) (target call : Expr) : OptionT TestM Expr := do
  let name := call.getAppFn.constName
  let position ← OptionT.mk (return (recursion? (← getEnv) name).bind (·.position?))
  let input ← OptionT.mk (pure (call.getAppArgs[position]?.filter (·.isFVar)))
  let starts := (← changingPositions name).filter fun other => other != position && call.getAppArgs[other]?.any (!·.isFVar)
  let others := (← (← variablesIn (facts.push target)).filterM fun x => isData x <&&> not <$> isParameter x).erase input
  guard (!starts.isEmpty && starts.size ≤ 3 && others.size ≤ 3)
  let number (term : Expr) : OptionT TestM Nat := do OptionT.mk (return theory.types.idxOf? (← normalType (← inferType term)))
  let (types, held) := (← (#[input] ++ others).mapM number, ← starts.mapM (number <| call.getArg! ·))
  let joining ← match (theory.types[types[0]!]!).getAppFn.constName with
    | ``Nat => pure ``HAdd.hAdd
    | ``List => pure ``HAppend.hAppend
    | _ => failure
  let bank ← OptionT.mk (theory.bank? types 4)
  let used := bank.variables[0]!.column
  let unused := (Array.range sampleCount).filter (used[·]!.1.size == 0)
  let columns ← (starts.zip held).mapM fun (position, type) => do
    let start ← OptionT.mk (theory.term? bank types ((call.getArg! position).abstract (#[input] ++ others).reverse) 1)
    return (bank.ofType type).filter fun term => !term.expr.getUsedConstants.contains name && unused.all fun sample => term.column[sample]!.2 == start.column[sample]!.2
  OptionT.mk <| withLocalDeclD `k (← inferType input) fun done => withLocalDeclsDND (held.map (`x, theory.types[·]!)) fun slots => OptionT.run do
    let going := mkAppN call.getAppFn ((starts.zip slots).foldl (fun arguments (position, slot) => arguments.set! position slot) call.getAppArgs)
    let whole ← mkAppM joining #[done, input]
    let midway (term : Expr) := term.replace fun part => if part == call then some going else if part == input then some whole else none
    let (premises, conclusion) := (facts.map midway, midway target)
    guard (conclusion.containsFVar done.fvarId! && (← isTypeCorrect conclusion))
    let statement ← mkLambdaFVars (#[done] ++ others ++ #[input] ++ slots) (← mkArrowN premises conclusion)
    let function ← OptionT.mk (Theory.value? theory.space theory.model statement)
    let claimFor (chosen : Array Term) : MetaM (Option Expr) :=
      let filled (term : Expr) := term.replaceFVars slots (chosen.map (·.expr.instantiate (#[done] ++ others)))
      claimOf? (premises.map filled) (filled conclusion)
    let chosen ← OptionT.mk <| firstChoice? columns fun chosen => do
      let holdsAt (sample : Nat) : TestM Bool := do
        let arguments := bank.variables.map (·.column[sample]!) ++ #[used[(sample + 3) % sampleCount]!] ++ chosen.map (·.column[sample]!)
        return !((← observeAt function arguments true).1 matches .ctor _ 0 _)
      (List.range sampleCount).allM holdsAt <&&> do (← claimFor chosen).elim (pure false) (passes ·)
    OptionT.mk (claimFor chosen)

/-- The goal as it stands midway through one of its loops. -/
def Theory.invariants (theory : Theory) (facts : Array Expr) (target : Expr) : TestM (Array Expr) := do
  let env ← getEnv
  let calls := (← parts target).filter fun call => isDefined env call && accumulates env call.getAppFn.constName
  (calls.take 2).filterMapM fun call => (theory.invariantOf? facts target call).run

end Tacwright.Discovery
