import Tacwright.Ledger
import Tacwright.Basis
import Tacwright.Guard

/-! What "proved" means. Every route ends in `judge`, and nothing else makes that outcome. -/

namespace Tacwright
open Lean

structure Verdict where
  outcome : String
  detail : String := ""
  axioms : Array String := #[]
  /-- The sorried declarations on which a conditional proof rests. -/
  assumes : Array String := #[]
  deriving ToJson, Inhabited

def Verdict.rejected (detail : String) : Verdict := { outcome := "rejected", detail }

def Verdict.passed (verdict : Verdict) : Bool := ["proved", "conditional"].contains verdict.outcome

private def sorted (names : Array String) : Array String := (names.qsort (· < ·)).eraseReps

/-- The verdict on several things together: the first that fails, or else all that they rest on. -/
def Verdict.all (verdicts : Array Verdict) : Verdict :=
  match verdicts.find? (!·.passed), verdicts.find? (·.outcome != "proved") <|> verdicts[0]? with
  | some failed, _ => failed
  | none, none => .rejected "it declares nothing"
  | none, some weakest => { weakest with
      detail := (verdicts.find? (!·.detail.isEmpty)).elim "" (·.detail),
      axioms := sorted (verdicts.flatMap (·.axioms)), assumes := sorted (verdicts.flatMap (·.assumes)) }

def Verdict.ofRefusal (name : Name) (reason : Kernel.Exception) : BaseIO Verdict := do
  let text ← (reason.toMessageData {}).toString
  let outcome := if reason matches .deterministicTimeout | .interrupted then "timeout" else "rejected"
  return { outcome, detail := s!"the kernel refuses `{displayName name}`: {text}" }

/-- Anyone can name an axiom like one of compiled evaluation, so its claim is evaluated again. -/
private def evaluatesToTrue (env : Environment) (info : ConstantInfo) (cancel : IO.CancelToken) : BaseIO Bool := do
  let some (_, claim, .const ``Bool.true _) := info.type.eq? | return false
  let evaluate := Compat.runCore (env.setExporting false) (maxHeartbeats.set {} 0) cancel (Compat.confirmsNatively claim).run'
  return (← Guard.withUntrusted evaluate) matches .ok true

/--
Judges `own`, the constants that some error-free text added to `env`, once `ledger` has been
offered them: the kernel accepted each, and they rest on allowed axioms alone. Constants in
`proved` had that outcome before, under the same allowances, so their axioms are not listed again.
With `unfinished`, any `sorry` makes the outcome "conditional", even its own or one left by an error.
-/
def judge (env : Environment) (ledger : Ledger) (own : Array ConstantInfo) (allow : Allowances)
    (cancel : IO.CancelToken) (proved : PHashSet Name := {}) (unfinished := false) : BaseIO Verdict := do
  let safe := own.filter (fun info => !info.isUnsafe && !info.isPartial) |>.map (·.name)
  if safe.isEmpty then return .rejected "it declares nothing that the kernel can vouch for"
  for name in safe do
    if let some (culprit, reason) := ledger.cause? name then return ← Verdict.ofRefusal culprit reason
    unless ledger.env.constants.contains name do
      return .rejected s!"`{displayName name}` did not pass the kernel"
  let basis ← Basis.extend { seen := proved } env ledger.env allow safe
  let axioms := sorted (basis.axioms.toArray.map toString)
  let reject (detail : String) : Verdict := { outcome := "rejected", detail, axioms }
  if let (false, some name) := (unfinished, safe.find? basis.sorried.contains) then
    return reject s!"`{displayName name}` uses `sorry`"
  if let some objection := basis.objection? env ledger.env allow unfinished then return reject objection
  let native := basis.axioms.toArray.filter (isNamedNative env)
  for name in native do
    unless env.isImportedConst name || (← (ledger.env.find? name).toArray.anyM (evaluatesToTrue env · cancel)) do
      return reject s!"it rests on the axiom `{name}`, which compiled evaluation does not confirm"
  return {
    outcome := if basis.axioms.contains ``sorryAx then "conditional" else "proved", axioms,
    detail := if native.isEmpty then "" else "trusts the compiler (--allow-native)",
    assumes := sorted (basis.sorried.toArray.map displayName) }

end Tacwright
