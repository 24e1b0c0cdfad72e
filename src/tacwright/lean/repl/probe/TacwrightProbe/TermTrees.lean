import TacwrightProbe.Describe
import Tacwright.Terms

/-! A goal as trees. `Tacwright.Terms` is the worker's own module, which needs only Lean. -/

namespace TacwrightProbe
open Lean Elab Tactic

def termTrees (_ : Json) : TacticM Json := do
  let goal ← getMainGoal
  withNames fun _ _ _ => Tacwright.Terms.ofGoal goal

initialize tacticProbes.modify (·.insert `terms termTrees)

end TacwrightProbe
