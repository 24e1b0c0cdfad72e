import Tacwright.Recursion.Basic

/-! Loops and folds: how to restate one over a list, and guesses at its invariant. -/

namespace Tacwright.Recursion
open Lean Meta

/-- The user's definitions in the goal, as terms. -/
private def bodies (view : View) : MetaM (Array Expr) := do
  let env ← getEnv
  return (view.constants.filter (isOwn env)).filterMap (source? env · |>.map (·.value))

private def isFor (term : Expr) : Bool := term.isAppOf ``ForIn.forIn || term.isAppOf ``ForIn'.forIn'

/--
Rewriting rules that move operations on arrays, iterators and ranges over to lists, about which
the library knows most. They are found by the library's way of naming them.
-/
def transfers (view : View) : MetaM (Array String) := do
  let env ← getEnv
  let terms := (← bodies view).foldl (fun found body => found ++ Matching.subterms env body) view.terms
  let mut rules : Array (String × Name) := #[]
  for term in terms do
    if isFor term && term.getAppNumArgs > 1 then
      let family := (term.getArg! 1).getAppFn.constName
      let own := [("", "forIn_eq_forIn_toList"), ("← ", "forIn_toList"), ("← ", "forIn'_toList")]
      rules := rules ++ (own.map fun (arrow, name) => (arrow, family.str name))
      if env.contains (family.str "forIn'_eq_forIn'_toList") && !env.contains (family.str "forIn_toList") then
        rules := rules ++ #[("", ``ForIn.forIn), ("", family.str "forIn'_eq_forIn'_toList")]
    else if let .const (.str family operation) _ := term.getAppFn then
      if [`List, `Option].contains family || isOwn env (family.str operation) then continue
      let names := [s!"{operation}_toList", s!"{operation}l_toList", s!"{operation}_toList_eq_{operation}"]
      rules := rules ++ (names.map fun name => ("← ", family.str name))
  (distinct (rules.filter (env.contains ·.2))).mapM fun (arrow, name) => return arrow ++ (← spell name)

/-- Whether the goal has a `for` loop, or a definition of the user's in it has. -/
def hasFor (view : View) : MetaM Bool :=
  return view.terms.any isFor || (← bodies view).any fun body => (body.find? isFor).isSome

structure Loop where
  /-- "foldl", "forIn" or "forIn'". -/
  kind : String
  /-- The hypothesis that it stands in, if it is not in the target. -/
  premise : Option String
  /-- The variables that decide how long it runs. -/
  lists : Array String
  bounds : Array String
  /-- Functions of the number of turns so far and of the state, the likeliest first. -/
  invariants : Array String
  deriving ToJson

private structure Parts where
  kind : String
  list : Expr
  start : Expr
  body : Expr

private def parts? (term : Expr) : Option Parts := do
  guard !term.hasLooseBVars
  if term.isAppOfArity ``List.foldl 5 then return ⟨"foldl", term.getArg! 4, term.getArg! 3, term.getArg! 2⟩
  guard (term.isAppOfArity ``Id.run 2 && isFor term.appArg! && term.appArg!.getAppNumArgs ≥ 8)
  let (loop, args) := (term.appArg!, term.appArg!.getAppArgs.reverse)
  guard ((loop.getArg! 1).isAppOf ``List)
  return ⟨if loop.isAppOf ``ForIn.forIn then "forIn" else "forIn'", args[2]!, args[1]!, args[0]!⟩

/-- The mutable variables of a state, which is a tuple of them. -/
private partial def components (state : Expr) : MetaM (Array Expr) := do
  let type ← whnfR (← inferType state)
  let some family := [``Prod, ``MProd].find? (type.isAppOfArity · 2) | return #[state]
  let side (field : Name) (position : Nat) :=
    if state.isAppOfArity (family ++ `mk) 4 then pure (state.getArg! position) else mkAppM (family ++ field) #[state]
  return #[← side `fst 2] ++ (← components (← side `snd 3))

/-- The states with which a loop's body may go on to the next turn, or none if they are unclear. -/
private partial def nextStates? (body : Expr) : Option (Array Expr) :=
  let body := body.consumeMData.headBeta
  if body.isAppOfArity ``ite 5 then (· ++ ·) <$> nextStates? (body.getArg! 3) <*> nextStates? (body.getArg! 4)
  else if body.isAppOfArity ``Pure.pure 4 || body.isAppOfArity ``ForInStep.yield 2 then nextStates? body.appArg!
  else if body.isAppOfArity ``ForInStep.done 2 then some #[]
  else if body.isAppOf ``Prod.mk || body.isAppOf ``MProd.mk then some #[body]
  else none

/--
Closed forms for the mutable variables that stay as they began, or that grow in every turn by an
amount that no mutable variable affects. A `return` in a loop keeps a flag of the first kind.
-/
private def closedForms (loop : Parts) (turns state : Expr) : MetaM (Array (Expr × Expr)) := do
  let (now, starts) := (← components state, ← components loop.start)
  if now.size < 2 then return #[]
  withLocalDeclD `x (← whnfR (← inferType loop.list)).appArg! fun element => do
    let turn ← if loop.kind == "foldl" then pure (loop.body.beta #[state, element])
      else if loop.kind == "forIn" then pure (loop.body.beta #[element, state])
      else pure (loop.body.beta #[element, ← mkSorry (← mkAppM ``Membership.mem #[loop.list, element]) true, state])
    let nexts ← ((nextStates? turn).getD #[]).mapM components
    (Array.range now.size).filterMapM fun position => do
      let (old, start) := (now[position]!, starts[position]!)
      if position == 0 && loop.kind != "foldl" && start.isAppOf ``Option.none
          && nexts.all (·[0]!.isAppOf ``Option.none) then return some (old, start)
      let #[next] := distinct (nexts.map (·[position]!)) | return none
      if next == old || next == start then return some (old, start)
      unless next.isAppOfArity ``HAdd.hAdd 6 && next.getArg! 4 == old do return none
      let gain := next.appArg!
      if gain.containsFVar state.fvarId! || gain.hasSorry then return none
      if gain.nat? == some 1 && (← inferType old).isConstOf ``Nat then return some (old, ← mkAdd start turns)
      let gains ← mkAppM ``List.map #[← mkLambdaFVars #[element] gain, ← mkAppM ``List.take #[turns, loop.list]]
      return some (old, ← mkAdd start (← mkAppM ``List.sum #[gains]))

/-- Printed terms are read back, which a leftover `match` of a `do` block would not survive. -/
private def simplified (statement : Expr) : MetaM Expr := do
  let context ← Simp.mkContext { failIfUnchanged := false } #[← getSimpTheorems] (← getSimpCongrTheorems)
  return (← simp statement context #[← Simp.getSimprocs]).1.expr

/--
The usual invariant is the goal itself, said of the part of the input that has been seen. The
facts about that input may have to come along, or the goal may hold unchanged at every turn.
-/
private def invariants (view : View) (whole : Expr) (loop : Parts) (lists bounds : Array Expr) : MetaM (Array String) := do
  let fresh := (← getLCtx).getUnusedName
  withLocalDeclD (fresh `i) (mkConst ``Nat) fun turns => do
  withLocalDeclD (fresh `s) (← inferType loop.start) fun state => do
    let forms ← orElse #[] (closedForms loop turns state)
    let goal := view.target.replace fun term => if term == whole then some state else none
    let goal := goal.replace fun term => (forms.find? fun (old, value) => old == term && !value.hasFVar).map (·.2)
    let first := (loop.list.find? (·.isAppOfArity ``List.range' 3)).map (·.getArg! 0)
    let offsets ← (first.filter (·.nat? != some 0)).toArray.mapM (mkAdd turns)
    let prefixes ← lists.mapM fun list => mkAppM ``List.take #[turns, list]
    let progress := (if lists.isEmpty then #[] else #[(lists, prefixes)])
      ++ (bounds.flatMap fun bound => (#[turns] ++ offsets).map fun value => (#[bound], #[value])) ++ #[(#[], #[])]
    let claims ← progress.flatMapM fun (inputs, seen) => do
      let facts := view.facts.filter fun fact => inputs.any (fact.type.containsFVar ·.fvarId!)
      let whole ← mkForallFVars (facts.map (·.toExpr)) goal
      (distinct #[whole, goal]).filterMapM fun claim => orElse none do
        let claim := claim.replaceFVars inputs seen
        unless ← isTypeCorrect claim do return none
        let claim ← if (claim.find? (·.isAppOf ``Id.run)).isSome then simplified claim else pure claim
        let known ← forms.mapM fun (old, value) => do simplified (← mkEq old value)
        spellStatement? ((known.filter (!·.isTrue)).foldr mkAnd claim)
    return (distinct claims).map (s!"fun {fresh `i} {fresh `s} => {·}")

/-- The first fold or `for` loop over a list in the target, or else in the newest fact that has one. -/
def loop? (view : View) : MetaM (Option Loop) := do
  let hasLoop (term : Expr) := (term.find? (parts? · |>.isSome)).isSome
  let premise := if hasLoop view.target then none else view.facts.reverse.find? (hasLoop ·.type)
  let view ← premise.elim (pure view) fun fact => return { view with
    target := ← mkForallFVars #[fact.toExpr] view.target, facts := view.facts.filter (·.fvarId != fact.fvarId) }
  let some whole := view.target.find? (parts? · |>.isSome) | return none
  let some loop := parts? whole | return none
  let inputs (family : Name) := view.variables.filter fun hyp => hyp.type.isAppOf family && loop.list.containsFVar hyp.fvarId
  let (lists, bounds) := (inputs ``List, inputs ``Nat)
  return some {
    kind := loop.kind, premise := premise.map (toString ·.userName), lists := lists.map (toString ·.userName), bounds := bounds.map (toString ·.userName),
    invariants := ← invariants view whole loop (lists.map (·.toExpr)) (bounds.map (·.toExpr)) }

end Tacwright.Recursion
