import Tacwright.Worker
import Tacwright.LemmaIndex

/-! The lemmas in reach of a session, for the parts that look through them. -/

namespace Tacwright
open Lean

/-- A process has one set of imports, and so one index. -/
private initialize index : IO.Ref (Option LemmaIndex) ← IO.mkRef none

def importedLemmas : RequestM LemmaIndex := do
  if let some made ← index.get then return made
  let made := LemmaIndex.ofImports (← loaded).env
  index.set made
  return made

private structure OwnLemmas where
  lemmas : Array Lemma
  deriving TypeName

def sessionLemmas : RequestM (Array Lemma) := do
  let opened ← session
  let own : OwnLemmas ← opened.keep fun _ => pure ⟨ownLemmas opened.session.root.env⟩
  return own.lemmas

initialize serve "index" do return json% { lemmas: $((← importedLemmas).lemmas.size) }

end Tacwright
