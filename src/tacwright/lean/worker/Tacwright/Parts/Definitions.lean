import Tacwright.Worker
import Tacwright.Glossary
-- Optional part: without it, prompts lack the scope of a goal, its definitions and similar proofs.

namespace Tacwright.Definitions
open Lean

initialize serve "glossary" do
  let libraries := (← field (Option Bool) "libraries").getD false
  return json% { entries: $(← onMainGoal (glossary (← session).text.toFileMap libraries)) }

-- Of each name, the text in this file, if it is there.
initialize serve "sources" do
  let (names, text) := (← field (Array String) "names", (← session).text.toFileMap)
  let sources ← onMainGoal fun _ => names.mapM fun name => do
    let env ← getEnv
    let some found := [name.toName, mkPrivateName env name.toName].find? env.contains | return none
    sourceOf? text found
  return json% { sources: $sources }

-- The commands that are in force, and which of the `tactics` cannot be parsed.
initialize serve "scope" do
  let (opened, tactics) := (← session, ← field (Array String) "tactics")
  let (root, scope) := (opened.session.root, opened.before.state.scopes.head!)
  let imports := root.env.header.imports.filter (·.module != `Init) |>.map (s!"import {·.module}")
  let opens := scope.openDecls.reverse.map fun
    | .simple name _ => s!"open {name}"
    | .explicit short name => s!"open {name.getPrefix} ({short})"
  let variables := scope.varDecls.toList.filterMap (·.raw.getSubstring? false false |>.map (s!"variable {·}"))
  let lines := imports.toList ++ (if scope.currNamespace.isAnonymous then [] else [s!"namespace {scope.currNamespace}"]) ++ opens ++ variables
  let missing := tactics.filter fun text => !(parseTactics root.env root.coreContext text).isOk
  return json% { version: $Lean.versionStringCore, commands: $(lines.eraseDups), unparsed: $missing }

end Tacwright.Definitions
