import Tacwright.Discovery.Bank

/-!
Finds the other side of a law. Given `rev (app xs ys)`, it looks through the bank for a term with the
same values, such as `app (rev ys) (rev xs)`. Given `revAcc xs acc` it finds the accumulator's invariant.
-/

namespace Tacwright.Discovery
open Lean Meta Testing

/-- The left side of a law. Its variables are loose, and numbered as a bank numbers them. -/
structure Subject where
  expr : Expr
  types : Array Nat
  output : Nat
  deriving Inhabited, BEq

/-- Makes a subject of a term, with `variables` for its variables. -/
def Theory.subject? (theory : Theory) (term : Expr) (variables : Array Expr) : MetaM (Option Subject) := OptionT.run do
  let number (x : Expr) : OptionT MetaM Nat := do OptionT.mk (return theory.types.idxOf? (← normalType (← inferType x)))
  let typed := (← variables.mapM fun x => return (x, ← number x)).insertionSort (·.2 < ·.2)
  let expr := term.abstract (typed.map (·.1)).reverse
  guard (typed.size ≤ 5 && (← (collectFVars {} expr).fvarIds.allM (isParameter <| .fvar ·)))
  return { expr, types := typed.map (·.2), output := ← number term }

def Theory.withVariables [Inhabited α] (theory : Theory) (subject : Subject) (action : Array Expr → TestM α) : TestM α :=
  withLocalDeclsDND (subject.types.map (`x, theory.types[·]!)) action

/-- Whether its recursive calls build on an argument, where others only take it apart or hand it on. -/
def accumulates (env : Environment) (name : Name) : Bool := Id.run do
  let some { body, position? } := recursion? env name | return false
  let arity := body.getNumHeadLambdas
  -- Under well-founded recursion the arguments that shrink are calculated too, so only a last of many counts.
  let mayGrow (position : Nat) := position?.elim (arity > 2 && position + 1 == arity) (· != position)
  return (body.find? fun part => part.isAppOfArity name arity &&
    part.getAppArgs.zipIdx.any fun (argument, position) => mayGrow position && argument.isApp && argument.hasLooseBVars).isSome

/-- A subject, with what it comes to on the samples of a bank. -/
private structure Question extends Subject where
  theory : Theory
  bank : Bank
  target : Term
  /-- The variables on which its value depends. -/
  relevant : Nat

private def ask? (theory : Theory) (subject : Subject) (depth : Nat) : TestM (Option Question) := OptionT.run do
  let bank ← OptionT.mk (theory.bank? subject.types depth)
  let function ← OptionT.mk (theory.function? subject.types subject.expr)
  let valueAt (sample : Nat) (shifted? : Option Nat := none) : TestM Observed := do
    let arguments := bank.variables.mapIdx fun index x => x.column[if shifted? == index then (sample + 1) % sampleCount else sample]!
    observeAt function arguments (subject.output == 0)
  let column ← OptionT.mk (column? (valueAt ·))
  let relevant ← bank.variables.zipIdx.foldlM (init := 0) fun set (x, index) => do
    let matters ← sampleCount.anyM fun sample _ => do
      let other ← valueAt sample index
      return other.2 != 0 && column[sample]!.2 != 0 && other.2 != column[sample]!.2
    return if matters then set ||| x.variables else set
  return { subject with theory, bank, relevant, target := { expr := subject.expr, size := ← weight subject.expr, variables := 0, column } }

private def Question.agreement (question : Question) (term : Term) : Nat :=
  samplesWhere fun sample => let wanted := question.target.column[sample]!.2; wanted == 0 || [wanted, 0].contains term.column[sample]!.2

private def Question.isCircular (question : Question) (term : Expr) : Bool := (term.find? (· == question.expr)).isSome

/-- How much counts against `side` as the other side of a law. None if it would lead in a circle. -/
private def Question.drawback? (question : Question) (side : Expr) : MetaM (Option Nat) := do
  let (env, head) := (← getEnv, question.expr.getAppFn.constName)
  let foreign := side.getUsedConstants.filter fun name => isDefined env (mkConst name) && !question.expr.getUsedConstants.contains name
  let spoken := (question.expr.getUsedConstants.filter fun name => isDefined env (mkConst name) && isOwn env name).push head
  if (symbolsIn env (foreign.map mkConst)).any spoken.contains then return none
  let keepsCall := (question.expr.getAppArgs.filter fun inner => inner.hasLooseBVars && isDefined env inner).any (·.occurs side)
  if keepsCall && (← weight side) > question.target.size then return none
  let isPlain := question.expr.getAppArgs.all fun argument => !argument.hasLooseBVars || argument.isBVar
  -- A special case of commutativity, of its head or of arithmetic.
  if !isPlain && side.getAppFn == question.expr.getAppFn && (side.getAppArgs.all question.expr.getAppArgs.contains ||
      (Matching.subterms env side).countP (isDefined env) == 1 && (← weight side) == question.target.size) then return none
  unless (Matching.subterms env side).any (covers env question.types.size question.expr) do return some (foreign.countP (isOwn env))
  -- With the subject in it again, it must only reorder the variables or move an accumulator out.
  let reorders := covers env question.types.size question.expr side && covers env question.types.size side question.expr
  let movesOut := question.expr.getUsedConstants.any (accumulates env) && side.getAppFn != question.expr.getAppFn
  return if movesOut then some 2 else if reorders then some 4 else none

/-- Terms that have the subject's values on the samples in `care`, the most useful first. -/
private def Question.equals (question : Question) (care : Nat) (tries : Nat) : TestM (Array Expr) := do
  let { theory, bank, target, .. } := question
  let agrees (term : Term) := question.agreement term &&& care == care
  let same := (bank.ofType question.output).filter agrees
  let isPlain (term : Term) := pure (term.size ≤ 2 && !question.isCircular term.expr) <&&> (·.isSome) <$> question.drawback? term.expr
  if let some plain ← same.findM? (isPlain ·) then return #[plain.expr]
  let samples := (Array.range sampleCount).filter (fun sample => care.testBit sample && target.column[sample]!.2 != 0)
    |>.insertionSort fun a b => min target.column[a]!.1.size 6 > min target.column[b]!.1.size 6
  if samples.size < 8 then return #[]
  let (found, left) := (← IO.mkRef (#[] : Array (Expr × Nat)), ← IO.mkRef tries)
  for size in [2:min (target.size + 6) 11] do
    if (← found.get).any (·.2 + 1 < size) || (← left.get) == 0 || (← isLate) then break
    for operation in theory.operations, number in 0...* do
      if operation.output != question.output then continue
      discard <| bank.anyArguments operation.inputs (size - 1) (linear := false) fun arguments variables => do
        if variables != question.relevant && care == everySample then return false
        if (← left.modifyGet fun count => (count, count - 1)) == 0 then return true
        let mut compared := 0
        for sample in samples do
          let result := (← theory.applyAt number arguments sample).2
          if result == target.column[sample]!.2 then compared := compared + 1 else if result != 0 || compared == 0 then return false
        let expr := theory.build number arguments
        if 3 * compared < 2 * samples.size || question.isCircular expr || arguments.any (fun argument => same.any (·.expr == argument.expr)) then
          return false
        let some drawback ← question.drawback? expr | return false
        found.modify (·.push (expr, size + drawback))
        return (← found.get).size ≥ 12
  return ((← found.get).insertionSort (·.2 < ·.2)).map (·.1)

/-- The bank, with the goal's own terms among its small ones: a law's other side is often made of those. -/
private def Question.seeded (question : Question) (terms : Array Expr) : TestM Question := do
  let { theory, types, .. } := question
  let seeds ← terms.flatMapM fun term => forallTelescope term fun _ body => do
    (← parts body).flatMapM fun part => do
      let some { expr, types := own, output } ← do theory.subject? part (← (← variablesIn #[part]).filterM (not <$> isParameter ·)) | return #[]
      let size ← weight part
      if output == 0 || size < 3 || size > 9 then return #[]
      let choices := own.foldl (init := #[#[]]) fun choices type =>
        choices.flatMap fun chosen => (Array.range types.size).filter (fun x => types[x]! == type && !chosen.contains x) |>.map chosen.push
      return (choices.take 4).map fun chosen => (expr.instantiate (chosen.map .bvar), output)
  let mut bank := question.bank
  for (expr, type) in seeds.toList.eraseDups.take 24 do
    let some term ← theory.term? bank types expr 2 | continue
    -- One that always equals a variable would only bring the goal itself into the law.
    if question.bank.terms[1]![type]!.any (·.column.map (·.2) == term.column.map (·.2)) then continue
    bank := { bank with terms := bank.terms.modify 2 (·.modify type (·.push term)) }
    for operation in theory.operations, number in 0...* do
      unless operation.inputs.size == 2 && operation.output != 0 && !operation.defined do continue
      for position in [0, 1], other in [operation.inputs[1]!, operation.inputs[0]!] do
        if operation.inputs[position]! != type then continue
        for x in question.bank.terms[1]![other]!.filter fun x => x.variables != 0 && x.variables &&& term.variables == 0 do
          let arguments := if position == 0 then #[term, x] else #[x, term]
          let some column ← column? (theory.applyAt number arguments) | continue
          let wider := { expr := theory.build number arguments, size := 3, variables := x.variables ||| term.variables, column }
          bank := { bank with terms := bank.terms.modify 3 (·.modify operation.output (·.push wider)) }
  return { question with bank }

/-- The closest bounds on a number from below and from above, each a sum of at most two terms and a constant. -/
private def Question.bounds (question : Question) : MetaM (Array Expr) := do
  let env ← getEnv
  let values (term : Term) : Array Int := term.column.map (·.1.number)
  let terms := ((question.bank.ofType question.output).filter fun term => term.variables != 0 && term.column.all (·.2 != 0) &&
    !term.expr.isAppOf ``HAdd.hAdd && !(Matching.subterms env term.expr).any (covers env question.types.size question.expr)).take 20
  let sums := terms.map (fun term => (term.expr, term.size, values term)) ++ terms.zipIdx.flatMap fun (b, index) =>
    (terms.take (index + 1)).map fun a =>
      (if a.expr == b.expr then mkNatMul (mkNatLit 2) a.expr else mkNatAdd a.expr b.expr, a.size + b.size + 1, (values a).zipWith (· + ·) (values b))
  let known := (Array.range sampleCount).filter (question.target.column[·]!.2 != 0)
  let target := values question.target
  return #[true, false].filterMap fun above => do
    let fits := sums.filterMap fun (expr, size, column) => do
      let gaps := known.map fun sample => if above then column[sample]! - target[sample]! else target[sample]! - column[sample]!
      let offset := -gaps.foldl min 0
      guard (offset ≤ 1 && gaps.countP (· + offset == 0) ≥ 6)
      let padded (side : Expr) := if offset == 0 then side else mkNatAdd side (mkNatLit 1)
      let bound := if above then mkNatLE question.expr (padded expr) else mkNatLE expr (padded question.expr)
      return (bound, gaps.foldl (· + · + offset) 0 + 6 * size)
    (·.1) <$> (fits.insertionSort (·.2 < ·.2))[0]?

private structure Literal where
  expr : Expr
  size : Nat
  truths : Nat
  deriving Inhabited

/-- The bank's propositions and their negations, the smallest first. -/
private def Question.literals (question : Question) (env : Environment) : Array Literal :=
  let usable := (question.bank.ofType 0).filter fun atom =>
    ![0, everySample].contains atom.truths && !(Matching.subterms env atom.expr).any (covers env question.types.size question.expr)
  usable.flatMap (fun atom => #[⟨atom.expr, atom.size, atom.truths⟩, ⟨mkNot atom.expr, atom.size + 1, everySample ^^^ atom.truths⟩])
    |>.insertionSort (·.size < ·.size)

/-- The smallest choice of up to three literals that `accepts` takes, given where they all hold. -/
private def conjunction? (literals : Array Literal) (accepts : Nat → Bool) : Option (Array Literal) := Id.run do
  let mut best : Option (Array Literal × Nat) := none
  let consider (best : Option (Array Literal × Nat)) (choice : Array Literal) :=
    let size := choice.foldl (· + ·.size) choice.size
    if best.all (size < ·.2) && accepts (choice.foldl (· &&& ·.truths) everySample) then some (choice, size) else best
  for a in literals.take 40, i in 0...* do
    best := consider best #[a]
    for b in literals.take i, j in 0...* do
      best := consider best #[b, a]
      if i < 16 then for c in literals.take j do best := consider best #[c, b, a]
  return best.map (·.1)

/-- A law as its premises and its conclusion. -/
private abbrev Draft := Array Expr × Expr

/-- Whether it says more than that one variable has some particular value. -/
private def isTelling (env : Environment) (condition : Expr) : Bool :=
  (condition.find? (isDefined env)).isSome || (List.range 5).countP condition.hasLooseBVar > 1

private def negated (proposition : Expr) : Expr := proposition.not?.getD (mkNot proposition)

private def Question.characterise (question : Question) (proposition : Expr) : TestM (Array Draft) := do
  let (env, truths) := (← getEnv, question.target.truths)
  let known := samplesWhere (question.target.column[·]!.2 != 0)
  if truths == known then return #[(#[], proposition)]
  if truths == 0 then return #[(#[], mkNot proposition)]
  let literals := question.literals env
  let exactly (set : Nat) := conjunction? (literals.filter (·.truths &&& set == set)) (· &&& known == set)
  let joined (connective : Expr → Expr → Expr) (all : Array Expr) := all.pop.foldr connective all.back!
  let mut drafts : Array Draft := #[]
  if let some all := exactly truths then drafts := drafts.push (#[], mkIff proposition (joined mkAnd (all.map (·.expr))))
  if let some all := (exactly (known ^^^ truths)).filter (·.size > 1) then
    drafts := drafts.push (#[], mkIff proposition (joined mkOr (all.map (negated ·.expr))))
  -- That a function keeps an invariant, perhaps under a condition.
  let head := (question.expr.getAppFn.constName?).getD .anonymous
  for kept in (literals.filter fun literal => literal.expr.not?.isNone && literal.expr.getUsedConstants.contains head && isTelling env literal.expr).take 3 do
    let suffices' (set : Nat) := let set := set &&& kept.truths &&& known; set &&& truths == set && population set ≥ 6
    let others := literals.filter fun other => isTelling env other.expr && other.truths != kept.truths &&
      (sides? other.expr).all (·.2.isConstOf ``Bool.true)
    if let some more := if suffices' everySample then some #[] else conjunction? others suffices' then
      drafts := drafts.push ((#[kept] ++ more).map (·.expr), proposition)
  return drafts

/-- `if c then a else b`, for a subject that no single term equals. -/
private def Question.branches (question : Question) : TestM (Array (Expr × Expr × Expr)) := do
  let terms ← (question.bank.ofType question.output).filterMapM fun term => do
    let agreement := question.agreement term
    unless population agreement ≥ 5 && agreement != everySample && !question.isCircular term.expr do return none
    return (← question.drawback? term.expr).map fun _ => (term, agreement)
  let on (set : Nat) := (terms.find? (·.2 &&& set == set)).map (·.1.expr)
  let conditions := (question.literals (← getEnv)).filter fun literal => literal.expr.not?.isNone && population literal.truths ≥ 5
  return ((conditions.take 30).filterMap fun condition => do
    return (condition.expr, ← on condition.truths, ← on (everySample ^^^ condition.truths))).take 2

/-- What a goal says about which laws would serve it. -/
structure Wishes where
  /-- A law may rest on a condition whose head is among these. -/
  conditions : Array Name := #[]
  /-- Whether a number that no term equals should get bounds. -/
  bounds : Bool := false
  /-- The goal's target and facts. -/
  terms : Array Expr := #[]

/-- The first that passes the tests, and another if it speaks of other functions. None holds by mere unfolding. -/
private def Question.tested (question : Question) (drafts : Array Draft) (most := 2) : TestM (Array Expr) :=
  question.theory.withVariables question.toSubject fun xs => do
    let mut (laws, seen) := (#[], #[])
    for (premises, conclusion) in drafts.take 6 do
      let (premises, conclusion) := (premises.map (·.instantiate xs), conclusion.instantiate xs)
      let symbols := ((premises.push conclusion).flatMap (·.getUsedConstants)).qsort Name.quickLt
      if laws.size == most || seen.contains symbols then continue
      if ← (sides? conclusion).elim (pure false) fun (left, right) => withDefault (isDefEq left right) then continue
      let some claim ← claimOf? premises conclusion | continue
      if ← passes claim 64 then (laws, seen) := (laws.push claim, seen.push symbols)
    return laws

private def Question.equation (question : Question) (right : Expr) : MetaM Expr := do
  let type := question.theory.types[question.output]!
  return mkApp3 (.const ``Eq [← getLevel type]) type question.expr right

private def Question.equations (question : Question) (tries : Nat) (most : Nat) : TestM (Array Expr) := do
  question.tested (← (← question.equals everySample tries).mapM fun right => return (#[], ← question.equation right)) most

private def Question.laws (question : Question) (wishes : Wishes) (effort : Nat) : TestM (Array Expr) := do
  let (env, type, tries) := (← getEnv, question.theory.types[question.output]!, 4000 * 3 ^ effort)
  if question.output == 0 then return ← question.tested (← question.characterise question.expr)
  let plain ← question.equations tries (1 + effort.min 1)
  if type.isConstOf ``Bool then
    return plain ++ (← question.tested (← question.characterise (← question.equation (mkConst ``Bool.true))))
  unless plain.isEmpty do return plain
  let branching ← (← question.branches).mapM fun (condition, yes, no) => question.theory.withVariables question.toSubject fun xs => do
    (← attempt? (mkAppM ``ite (#[condition, yes, no].map (·.instantiate xs)))).mapM fun right =>
      return (#[], ← question.equation (right.abstract xs.reverse))
  let branching ← question.tested branching.reduceOption 1
  unless branching.isEmpty do return branching
  let guards := (question.literals env).filter fun literal => literal.expr.not?.isNone && isTelling env literal.expr &&
    population literal.truths ≥ 10 && literal.expr.getUsedConstants.any wishes.conditions.contains
  let guarded ← (guards.take 2).flatMapM fun guard => do
    question.tested (← (← question.equals guard.truths (tries / 2)).mapM fun right => return (#[guard.expr], ← question.equation right)) 1
  unless wishes.bounds && type.isConstOf ``Nat do return guarded
  return guarded ++ (← (← question.bounds).flatMapM fun bound => question.tested #[(#[], bound)])

/-- Laws that have `subject` on the left and pass the tests. `effort` is 0, 1 or 2. -/
def Theory.lawsFor (theory : Theory) (subject : Subject) (wishes : Wishes) (effort : Nat) : TestM (Array Expr) := do
  let env ← getEnv
  let remembering (key : UInt64) (search : Question → TestM (Array Expr)) : TestM (Array Expr) := do
    let key := mixHash key (hash (theory.digest, subject.expr, subject.types, effort))
    if let some known := (← theory.memory.get).laws[key]? then return known
    let decides := subject.output == 0 || theory.types[subject.output]!.isConstOf ``Bool
    let isLoop := accumulates env subject.expr.getAppFn.constName && (Matching.subterms env subject.expr).countP (isDefined env) == 1
    let laws ← (← ask? theory subject (3 + effort.max ((decides || isLoop) && subject.types.size < 4).toNat)).elim (pure #[]) search
    unless ← isLate do theory.memory.modify fun memory => { memory with laws := memory.laws.insert key laws }
    return laws
  let laws ← remembering (hash (wishes.conditions, wishes.bounds)) (·.laws wishes effort)
  if laws.any (!loops env ·) || subject.output == 0 || subject.types.size < 2 || wishes.terms.isEmpty then return laws
  return (← remembering (hash wishes.terms) fun question => do (← question.seeded wishes.terms).equations 4000 1) ++ laws

end Tacwright.Discovery
