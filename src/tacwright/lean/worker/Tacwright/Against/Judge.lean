import Tacwright.Against.Match
import Tacwright.Compiled

/-!
Judges a solution against its task, in a process that has run none of its code. Both come as saved
constants. Only the libraries are imported, so the kernel checks all else that a theorem rests on.
-/

namespace Tacwright.Against
open Lean Meta

structure Saved where
  /-- For each imported module of its own, the parts of its `.olean`. -/
  modules : Array (Array String)
  file : String
  obligations : Array Obligation
  equations : Array (String × Nat)
  confirmed : Array String
  deriving FromJson

structure JudgeRequest where
  task : Saved
  solution : Saved
  allow : Allowances
  /-- Where to save what the kernel accepted, for another checker. -/
  folder : Option String
  deriving FromJson

/-- A declaration, and a difference in it or the value that fills its hole. -/
structure Remark where
  name : String
  text : String
  deriving ToJson

structure Judged where
  verdict : Verdict
  /-- In the solution, if it is there. -/
  line : Option Nat := none
  differences : Array Remark := #[]
  filled : Array Remark := #[]
  deriving ToJson

/-- Lean never frees such a file, so each is read once. -/
private initialize savedFiles : IO.Ref (Std.HashMap (Array String) (Array ConstantInfo)) ← IO.mkRef {}

private def readConstants (parts : Array String) : IO (Array ConstantInfo) := do
  if let some known := (← savedFiles.get)[parts]? then return known
  let constants := (← readModuleDataParts (parts.map System.FilePath.mk)).back?.elim #[] (·.1.constants)
  savedFiles.modify (·.insert parts constants)
  return constants

private def Saved.read (saved : Saved) : IO (Array ConstantInfo × Constants) := do
  let own ← readConstants #[saved.file]
  let all := (← saved.modules.flatMapM readConstants) ++ own
  return (own, all.foldl (fun constants info => constants.insertIfNew info.name info) {})

/-- The constants that `roots` lead to, up to those that are `known`. -/
private def reachable (constants : Constants) (known : Name → Bool) (roots : Array Name) (throughProofs : Bool) :
    Array ConstantInfo := Id.run do
  let mut (found, todo) := (#[], roots)
  let mut seen : NameSet := {}
  while let some name := todo.back? do
    todo := todo.pop
    let some info := constants[name]? | continue
    if seen.contains name || known name then continue
    (found, seen) := (found.push info, seen.insert name)
    let terms := if info matches .thmInfo _ && !throughProofs then #[info.type] else termsOf info
    todo := todo ++ terms.flatMap (·.getUsedConstants)
    match info with
    | .inductInfo value => todo := todo ++ (value.all ++ value.ctors).toArray
    | .recInfo value => todo := todo ++ value.all.toArray
    | .opaqueInfo _ => unless throughProofs do todo := todo.push (Compiler.mkUnsafeRecName name)
    | _ => pure ()
  return found

/-- Enough of the constants under `roots` to infer types and to print. No audit looks at it. -/
private def outline (libraries : Environment) (constants : Constants) (roots : Array Name) : BaseIO Environment :=
  let unchecked := debug.skipKernelTC.set (warn.sorry.set (Elab.async.set {} false) false) true
  (reachable constants libraries.contains roots (throughProofs := false)).foldlM (init := libraries) fun env info => do
    let declaration : Declaration := match info with
      | .defnInfo value => .defnDecl { value with safety := .safe }
      | _ => .axiomDecl { info.toConstantVal with isUnsafe := false }
    return (← Compat.runCore env unchecked none (addDecl declaration *> getEnv)).toOption.getD env

private structure Auditor where
  libraries : Environment
  constants : Constants
  confirmed : PHashSet Name
  allow : Allowances
  cancel : IO.CancelToken
  ledger : IO.Ref Ledger

/-- Only the time limit bounds the kernel here, since the file's own limits are not known. -/
private def unlimited : Options := maxRecDepth.set (maxHeartbeats.set {} 0) 1000000

private def Auditor.audit (auditor : Auditor) (info : ConstantInfo) : BaseIO Verdict := do
  let { libraries, allow, cancel, confirmed, .. } := auditor
  let ledger ← auditor.ledger.get
  let needed := reachable auditor.constants ledger.env.constants.contains #[info.name] (throughProofs := true)
  let ledger := ledger.replay libraries needed unlimited cancel
  auditor.ledger.set ledger
  let verdict ← judge libraries ledger #[info] allow cancel confirmed
  if confirmed.isEmpty || !verdict.passed then return verdict
  -- The solution's code is not loaded here, so its claims of compiled evaluation were confirmed beforehand.
  let axioms := (← Basis.extend {} libraries ledger.env allow #[info.name]).axioms.toArray
  unless axioms.any confirmed.contains do return verdict
  return { verdict with axioms := (axioms.map toString).qsort (· < ·), detail := "trusts the compiler (--allow-native)" }

private structure Compared where
  difference? : Option String
  uses : Array Name := #[]
  filled : Array String := #[]

private abbrev JudgeM := ReaderT Sides (StateRefT (Std.HashMap Name Compared) MetaM)

private def comparePair (task solution : ConstantInfo) : JudgeM Compared := do
  let (difference?, found) ← ((difference? task solution).run (← read)).run {}
  -- What a changed declaration uses is beside the point.
  return if difference?.isSome then { difference? } else { difference?, uses := found.uses, filled := found.filled }

private def compareNamed (name : Name) : JudgeM Compared := do
  if let some known := (← get)[name]? then return known
  let { libraries, task, solution, .. } ← read
  let differs (text : String) : JudgeM Compared := pure { difference? := text }
  let compared ← match task[name]?, solution[name]?, libraries.find? name with
    | some old, some new, none | some old@(.thmInfo _), none, some new => comparePair old new
    | some _, none, some _ => differs "it comes from a library, and the task declares it"
    | some _, none, none =>
      let namesake? := solution.keys.find? (privateToUserName · == privateToUserName name)
      differs <| namesake?.elim "it is missing from the solution" fun _ =>
        "it is missing from the solution, whose declaration of that name differs in being private"
    | _, _, _ => differs "it is declared in the solution, and also in a library that is imported"
  modify (·.insert name compared)
  return compared

/-- Adds what is found in all that `root` uses, however indirectly. -/
private def withUses (name : String) (root : Compared) : JudgeM (Array Remark × Array Remark) := do
  let mut (differences, filled, todo) := (#[], #[], #[(name, root)])
  let mut seen : NameSet := {}
  while let some (name, compared) := todo.back? do
    todo := todo.pop
    differences := differences ++ compared.difference?.toArray.map ({ name, text := · })
    filled := filled ++ compared.filled.map ({ name, text := · })
    for used in compared.uses do
      unless seen.contains used do
        seen := seen.insert used
        todo := todo.push (toString (privateToUserName ((Compiler.isUnsafeRecName? used).getD used)), ← compareNamed used)
  return (differences, filled)

private def settle (auditor : Auditor) (name : String) (compared : Compared) (solution? : Option ConstantInfo)
    (line : Option Nat) : JudgeM Judged := do
  let (differences, filled) ← withUses name compared
  let verdict ← match solution?, differences.isEmpty with
    | some solution, true => auditor.audit solution
    | _, _ => pure (.rejected ("\n".intercalate (differences.toList.map fun d => s!"`{d.name}`: {d.text}")))
  return { verdict, line, differences, filled }

/-- An example has no name, so any of the solution's with its statement will do, each for one. -/
private def settleExample (auditor : Auditor) (task : ConstantInfo) (candidates : Array (Obligation × ConstantInfo)) :
    JudgeM (Judged × Option Nat) := do
  let mut first? := none
  for (candidate, solution) in candidates do
    let compared ← comparePair task solution
    if compared.difference?.isNone then
      let judged ← settle auditor "example" compared solution candidate.line
      if judged.verdict.passed then return (judged, candidate.index)
      first? := first? <|> some (judged, none)
  let missing := s!"no example of the solution has its statement\n  task:     {← shown task.type}"
  first?.getDM do return (← settle auditor "example" { difference? := missing } none none, none)

/-- One result for each of the task's obligations. -/
def judgeSolution (libraries : Environment) (request : JudgeRequest) (limits : Limits) : IO (Array Judged) := do
  let ((taskOwn, task), (solutionOwn, solution)) := (← request.task.read, ← request.solution.read)
  let placed (own : Array ConstantInfo) (saved : Saved) := saved.obligations.filterMap fun one => (one, ·) <$> own[one.index]?
  let obligations := placed taskOwn request.task
  -- A name means the constant that the kernel will be given for it, and no namesake.
  let offered := (placed solutionOwn request.solution).filterMap fun (one, info) => (one, ·) <$> solution[info.name]?
  let confirmed := solution.fold (init := {}) fun confirmed name info =>
    if request.allow.native && info matches .axiomInfo _ && isNamedNative libraries name &&
      request.solution.confirmed.contains (toString name) then confirmed.insert name else confirmed
  let auditor : Auditor := {
    libraries, constants := solution, confirmed, allow := request.allow, cancel := limits.cancel,
    ledger := ← IO.mkRef { env := libraries.toKernelEnv } }
  let mut equations := {}
  for (name, index) in request.task.equations do
    let new? := request.solution.equations.toList.lookup name >>= (solutionOwn[·]?) >>= (solution[·.name]?)
    if let (some old, some new) := (taskOwn[index]?, new?) then
      if !libraries.contains new.name && (← auditor.audit new).passed then equations := equations.insert name (old, new)
  let roots := obligations.map (·.2.name) ++ equations.valuesArray.map (·.1.name)
  let solutionEnv ← outline libraries solution (roots ++ offered.map (·.2.name))
  let sides := { libraries, task, solution, equations, solutionEnv }
  let run : JudgeM (Array Judged) := do
    let mut (results, examples) := (#[], offered.filter fun (one, info) => one.isExample && !libraries.contains info.name)
    for (obligation, info) in obligations do
      if obligation.isExample then
        let (judged, taken?) ← settleExample auditor info examples
        (results, examples) := (results.push judged, examples.filter (some ·.1.index != taken?))
      else
        let line := offered.find? (·.2.name == info.name) |>.map (·.1.line)
        let found? := solution[info.name]? <|> libraries.find? info.name
        results := results.push (← settle auditor obligation.name (← compareNamed info.name) found? line)
    return results
  let deep := withTheReader Core.Context ({ · with maxRecDepth := maxRecDepth.get unlimited }) ((run.run sides).run' {}).run'
  match ← Compat.runCore (← outline libraries task roots) unlimited limits.cancel deep with
  | .ok results =>
    request.folder.forM fun folder => do saveForRecheck folder libraries.header.imports #[(← auditor.ledger.get).env]
    return results
  | .error error => throw <| .userError (← error.toMessageData.toString)

end Tacwright.Against
