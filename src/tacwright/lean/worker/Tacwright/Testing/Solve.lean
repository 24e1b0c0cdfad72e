import Tacwright.Testing.Generate

/-!
Decides propositions, and finds values that meet conditions. An inductive relation is run as a logic
program, so `HasType t τ` yields well-typed terms, which random terms seldom are.
-/

namespace Tacwright.Testing
open Lean

/-- It is not `sure` if a quantifier could try only some of its values. -/
structure Truth where
  holds : Bool
  sure : Bool := true
  deriving Inhabited

/-- An unknown. `type` is missing from one that stands for the result of a calculation. -/
structure Cell where
  value? : Option Value := none
  type? : Option (Guarded × List Value) := none
  deriving Inhabited

structure Store where
  cells : Array Cell := #[]
  sure : Bool := true

structure Task where
  atom : Atom
  env : List Value
  /-- Digests of the calls that it is a premise of. -/
  callers : List UInt64 := []

structure Strategy where
  /-- With a size, choices are drawn at random; without, the smallest are tried in order. -/
  size? : Option Nat := none
  /-- Set when a search that fails may have missed something. -/
  gaps : IO.Ref Bool

private def deepest := 24

namespace Store

/-- Inside a nested search, the variables that it does not need may hold unknowns of another store. -/
partial def walk (store : Store) (value : Value) : Value :=
  if let .unknown id := value then (store.cells[id]? >>= (·.value?)).elim value store.walk else value

/-- Puts in what is known. The state gathers the unknowns that are left. -/
partial def resolve (store : Store) (value : Value) : StateM (Array Nat) Value :=
  match store.walk value with
  | .unknown id => do modify (·.push id); return .unknown id
  | .ctor ``Nat.succ tag #[inner] => do
    match ← store.resolve inner with
    | .nat n => return .nat (n + 1)
    | other => return .ctor ``Nat.succ tag #[other]
  | .ctor name tag fields => .ctor name tag <$> fields.mapM store.resolve
  | other => return other

def ground? (store : Store) (value : Value) : Option Value :=
  let (resolved, unknowns) := (store.resolve value).run #[]
  if unknowns.isEmpty then some resolved else none

/-- `env`, with what `term` needs put in. -/
def prepare (store : Store) (term : Guarded) (env : List Value) : StateM (Array Nat) (List Value) :=
  term.needs.foldlM (init := env) fun env index => return env.set index (← store.resolve env[index]!)

def fresh (store : Store) (cell : Cell) : Value × Store :=
  (.unknown store.cells.size, { store with cells := store.cells.push cell })

def bind (store : Store) (id : Nat) (value : Value) : Store :=
  { store with cells := store.cells.modify id ({ · with value? := value }) }

/-- Brings a clause's variables into scope. -/
def declare (store : Store) (clause : Clause) (env : List Value) : List Value × Store :=
  clause.types.foldl (init := (env, store)) fun (env, store) type =>
    let (unknown, store) := store.fresh { type? := some (type, env) }
    (unknown :: env, store)

partial def unify (store : Store) (left right : Value) : Option Store :=
  match store.walk left, store.walk right with
  | .unknown a, .unknown b =>
    if a == b then store else if store.cells[a]!.type?.isNone then store.bind a (.unknown b) else store.bind b (.unknown a)
  | .unknown id, value | value, .unknown id =>
    if ((store.resolve value).run #[]).2.contains id then none else store.bind id value
  | .nat n, .ctor _ _ fields | .ctor _ _ fields, .nat n => if n == 0 then none else store.unify (.nat (n - 1)) fields[0]!
  | .nat a, .nat b => if a == b then store else none
  | .ctor _ tag fields, .ctor _ tag' fields' =>
    if tag != tag' then none else (fields.zip fields').foldlM (init := store) fun store (a, b) => store.unify a b
  | _, _ => some { store with sure := store.sure && (store.walk left).digest == (store.walk right).digest }

end Store

/-- The unknowns that hold up the calculations in a pattern; with `all`, those at its leaves too. -/
private partial def awaited (store : Store) (env : List Value) (all : Bool) : Pattern → Array Nat
  | .value value => if all then ((store.resolve value).run #[]).2 else #[]
  | .var index => if all then ((store.resolve env[index]!).run #[]).2 else #[]
  | .ctor _ _ fields => fields.flatMap (awaited store env all)
  | .succ inner => awaited store env all inner
  | .computed term => ((store.prepare term env).run #[]).2

/-- The unknowns that must get values before a task can be done without guessing. -/
private def Task.blockers (task : Task) (store : Store) : Array Nat :=
  let (part, all) := (awaited store task.env false, awaited store task.env true)
  match task.atom with
  | .check proposition => all (.computed proposition)
  | .equal left right => part left ++ part right
  | .member item whole | .below item whole => all whole ++ part item
  | .append whole left right => if (all whole).isEmpty then part left ++ part right else all left ++ all right ++ part whole
  | .call _ arguments => arguments.flatMap all

/-- A calculation that cannot be made yet gets an unknown for its result, and a task. -/
private partial def build (env : List Value) : Pattern → StateT (Store × List Task) EvalM Value
  | .value value => return value
  | .var index => return env[index]!
  | .ctor name tag fields => .ctor name tag <$> fields.mapM (build env)
  | .succ inner => return .ctor ``Nat.succ 1 #[← build env inner]
  | .computed term => do
    let (store, tasks) ← get
    let (known, unknowns) := (store.prepare term env).run #[]
    if unknowns.isEmpty then
      let value ← eval known term.code
      return ← if value.isSmall then pure value else throw .outOfFuel
    let (result, store) := store.fresh {}
    set (store, { atom := .equal (.value result) (.computed term), env : Task } :: tasks)
    return result

/-- The numbers that lie about, which are the likeliest to matter to a quantifier. -/
private partial def numbersIn (found : Array Nat) : Value → Array Nat
  | .nat n => if found.contains n || found.size > 40 then found else found.push n
  | .ctor _ _ fields => fields.foldl numbersIn found
  | _ => found

/-- Goes on from a solution. True ends the search. -/
abbrev Continuation := Store → EvalM Bool

mutual

partial def holds (proposition : Value) : EvalM Truth := do
  let (formula, env) ← force proposition
  let truth (code : Code) : EvalM Truth := do holds (← eval env code)
  let either (decisive : Bool) (left right : Code) : EvalM Truth := do
    let first ← truth left
    if first.holds == decisive then return first
    let second ← truth right
    return { second with sure := second.sure && (first.sure || second.holds == decisive) }
  match formula with
  | .code (.value (.ctor _ tag _)) => return { holds := tag == 1 }
  | .not inner => let result ← truth inner; return { result with holds := !result.holds }
  | .and left right => either false left right
  | .or left right => either true left right
  | .iff left right => let (a, b) := (← truth left, ← truth right); return ⟨a.holds == b.holds, a.sure && b.sure⟩
  | .equal left right => return { holds := ← ((← eval env left).equal? (← eval env right)).getDM (throw .stuck) }
  | .exists clause =>
    let (env, store) := Store.declare {} clause env
    solvable fun strategy found => solve strategy (clause.atoms.toList.map ({ atom := ·, env })) store found
  | _ => throw .stuck

partial def solvable (search : Strategy → Continuation → EvalM Bool) : EvalM Truth := do
  let (gaps, sure) := (← IO.mkRef false, ← IO.mkRef true)
  let found ← search { gaps } fun store => do sure.set store.sure; return true
  return { holds := found, sure := ← if found then sure.get else not <$> gaps.get }

partial def solve (strategy : Strategy) (tasks : List Task) (store : Store) (next : Continuation) : EvalM Bool := do
  spend 2
  if tasks.isEmpty then return ← next store
  let ready? := tasks.findIdx? (·.blockers store |>.isEmpty)
  if let some index := ready? <|> tasks.findIdx? (·.atom matches .call ..) then
    let some task := tasks[index]? | return false
    return ← perform strategy task (tasks.eraseIdx index) store next
  let some id := (tasks.flatMap (·.blockers store |>.toList)).find? (store.cells[·]!.type?.isSome) | throw .stuck
  guess strategy id store (solve strategy tasks · next)

/-- Tries values for an unknown, or first for one that its type depends on. -/
partial def guess (strategy : Strategy) (id : Nat) (store : Store) (next : Continuation) : EvalM Bool := do
  let some (type, outer) := store.cells[id]!.type? | throw .stuck
  let (env, unknowns) := (store.prepare type outer).run #[]
  if let some first := unknowns[0]? then return ← guess strategy first store next
  let type ← eval env type.code
  if let some size := strategy.size? then
    return ← (2 : Nat).anyM fun _ _ => do (← draw type size).elim (pure false) (next <| store.bind id ·)
  let mut (values, complete) ← smallest type
  unless complete do strategy.gaps.set true
  if (← force type).1 matches .inductive ``Nat _ then
    values := (outer.foldl (numbersIn · <| store.walk ·) (values.map (·.number))).map .nat
  values.anyM (next <| store.bind id ·)

partial def perform (strategy : Strategy) (task : Task) (rest : List Task) (store : Store) (next : Continuation) : EvalM Bool := do
  let built (patterns : Array Pattern) := (patterns.mapM (build task.env)).run (store, rest)
  let judged (truth : Truth) (store : Store) (rest : List Task) : EvalM Bool := do
    unless truth.holds || truth.sure do strategy.gaps.set true
    if truth.holds then solve strategy rest { store with sure := store.sure && truth.sure } next else return false
  let oneOf (count : Nat) (attempt : Nat → Option Store) (rest : List Task) : EvalM Bool := do
    let start ← if strategy.size?.isSome then random count else pure 0
    count.anyM fun offset _ => do spend; (attempt ((start + offset) % count)).elim (pure false) (solve strategy rest · next)
  match task.atom with
  | .check proposition =>
    judged (← holds (← eval ((store.prepare proposition task.env).run' #[]) proposition.code)) store rest
  | .equal left right =>
    let (sides, store, rest) ← built #[left, right]
    (store.unify sides[0]! sides[1]!).elim (pure false) (solve strategy rest · next)
  | .member item whole =>
    let (sides, store, rest) ← built #[item, whole]
    let items := ((store.ground? sides[1]!).getD .erased).items
    if let some known := store.ground? sides[0]! then judged { holds := items.any (·.equal? known == some true) } store rest
    else oneOf items.size (store.unify sides[0]! items[·]!) rest
  | .below small large =>
    let (sides, store, rest) ← built #[small, large]
    let bound := ((store.ground? sides[1]!).getD .erased).number
    if let some known := store.ground? sides[0]! then judged { holds := known.number ≤ bound } store rest
    else oneOf (bound + 1) (store.unify sides[0]! <| .nat ·) rest
  | .append whole left right =>
    let (sides, store, rest) ← built #[whole, left, right]
    let items? (index : Nat) := (store.ground? sides[index]!).map (·.items.toList)
    let some items := items? 0 | oneOf 1 (fun _ => do store.unify sides[0]! (.list ((← items? 1) ++ (← items? 2)))) rest
    oneOf (items.length + 1) (fun cut => do (← store.unify sides[1]! (.list (items.take cut))).unify sides[2]! (.list (items.drop cut))) rest
  | .call relation arguments =>
    let (arguments, store, rest) ← built arguments
    let (arguments, unknowns) := (arguments.mapM store.resolve).run #[]
    let digest := arguments.foldl (mixHash · ·.digest) relation.hash
    let callers := digest :: task.callers
    if unknowns.isEmpty then
      -- A derivation that needs its own conclusion has a shorter one.
      if task.callers.contains digest then return false
      judged (← solvable (derive · relation arguments callers [] {} ·)) store rest
    else if strategy.size?.isNone && task.callers.count digest > 1 then strategy.gaps.set true; return false
    else derive strategy relation arguments callers rest store next

partial def derive (strategy : Strategy) (relation : Name) (arguments : Array Value) (callers : List UInt64)
    (rest : List Task) (store : Store) (next : Continuation) : EvalM Bool := do
  if callers.length > deepest then strategy.gaps.set true; return false
  let mut inferences ← inferencesFor relation
  if let some size := strategy.size? then
    -- Rules with premises come first near the root, and last below the depth that the size allows.
    let ranked ← inferences.mapM fun inference => do
      let recurses := inference.clause.atoms.any (· matches .call ..)
      return (inference, (← random 100) + if recurses then 0 else if 2 * callers.length ≤ size + 1 then 30 else 0,
        recurses && 2 * callers.length > size + 2)
    inferences := (ranked.qsort fun a b => if a.2.2 == b.2.2 then a.2.1 < b.2.1 else b.2.2).map (·.1)
  inferences.anyM fun inference => do
    spend 2
    let (env, store) := store.declare inference.clause []
    let (conclusion, store, rest) ← (inference.conclusion.mapM (build env)).run (store, rest)
    let some store := (conclusion.zip arguments).foldlM (init := store) fun store (a, b) => store.unify a b | return false
    solve strategy (inference.clause.atoms.toList.map ({ atom := ·, env, callers }) ++ rest) store next

end

/-- Gives values to whatever is still unknown in `values`. -/
partial def complete (strategy : Strategy) (values : List Value) (store : Store) (next : List Value → Store → EvalM Bool) : EvalM Bool :=
  let (resolved, unknowns) := (values.mapM store.resolve).run #[]
  match unknowns[0]? with
  | none => next resolved store
  | some id => guess strategy id store (complete strategy values · next)

end Tacwright.Testing
