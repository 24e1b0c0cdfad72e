import Tacwright.Describe

/-! Lets a suggested tactic mention hypotheses that have no name yet. -/

namespace Tacwright
open Lean Meta

/-- `withNamedContext`, for any monad over `MetaM`. -/
def withNames [MonadControlT MetaM m] [Monad m] (goal : MVarId) (action : Array Name → m α) : m α :=
  map1MetaM (withNamedContext goal ·) action

/-- The `rename_i` line that a tactic needs if it mentions `used`, given the names of `withNamedContext`. -/
def naming (hidden used : Array Name) : String :=
  let needed := hidden.toList.dropWhile (!used.contains ·)
  if needed.isEmpty then "" else
  s!"rename_i {" ".intercalate (needed.map fun name => if used.contains name then toString name else "_")}\n"

end Tacwright
