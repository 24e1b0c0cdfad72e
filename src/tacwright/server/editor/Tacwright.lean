module

public meta import Lean.Elab.Tactic.ElabTerm
public meta import Lean.Meta.Tactic.TryThis

/-!
The tactic `tacwright`. `tacwright init` wrote this file, and would replace any change to it.
It holds nothing that belongs to one machine, so it can be committed.
-/

public meta section

namespace TacwrightTactic
open Lean Elab Tactic

/--
`tacwright` searches for a proof of the goal, and offers it as a suggestion. If it finds none, it
shows a counterexample or a partial proof.

* `tacwright [h, f]` also tries the facts or definitions `h` and `f`.
* `tacwright (timeout := 60)` searches for up to 60 seconds.
-/
syntax (name := search) "tacwright" (atomic(" (" &"timeout") " := " num ")")? (" [" term,* "]")? : tactic

/-- `tacwright init` notes where the program is, since an editor's `PATH` often lacks it. -/
def program : IO (String × Array String) := do
  let noted ← (IO.FS.lines ".lake/tacwright-program" <|> pure #[])
  if let name :: arguments := noted.toList then
    if ← System.FilePath.pathExists name then return (name, arguments.toArray)
  return ("tacwright", #[])

/-- Sends one line to `tacwright ask`. An edit ends that program, and with it the search. -/
def ask (request : Json) : CoreM Json := do
  let (cmd, arguments) ← program
  let missing (cause : String) := m!"`{cmd}` gave no answer: {cause}\n\
    Install Tacwright if need be, and run `tacwright init` in this project."
  let options : IO.Process.SpawnArgs := { cmd, args := arguments.push "ask", stdin := .piped, stdout := .piped, stderr := .piped }
  let child ← try IO.Process.spawn { options with stdin := .piped, stdout := .piped, stderr := .piped }
    catch error => throwError (missing (← error.toMessageData.toString))
  let answer ← IO.asTask child.stdout.readToEnd .dedicated
  let complaint ← IO.asTask child.stderr.readToEnd .dedicated
  let _ ← IO.asTask (child.stdin.putStrLn request.compress *> child.stdin.flush) .dedicated
  try
    while !(← IO.hasFinished answer) do
      Core.checkInterrupted
      IO.sleep 10
  finally
    unless ← IO.hasFinished answer do discard child.kill.toBaseIO
    discard child.wait
  match Json.parse (answer.get.toOption.getD "") with
  | .ok reply => return reply
  | .error _ => throwError (missing (complaint.get.toOption.getD ""))

/-- Runs a script whose lines start at column 0, as if it stood at `place`. -/
def runScript (script : String) (place : Syntax) : TacticM Unit := do
  let text := "(" ++ script.replace "\n" "\n " ++ ")"
  let parsed ← ofExcept (Parser.runParserCategory (← getEnv) `tactic text)
  let placed := parsed.rewriteBottomUp (·.setInfo (.fromRef place))
  focusAndDone <| withoutRecover <| withEnableInfoTree false (evalTactic placed)

@[tactic search, inherit_doc search]
def evalSearch : Tactic := fun stx => withMainContext do
  if (← IO.getEnv "TACWRIGHT_INSIDE").isSome then
    throwError "`tacwright` is for the editor; replace it with its suggestion, or with `sorry`"
  let some start := stx.getPos? (canonicalOnly := true) | throwError "`tacwright` cannot be used in a macro"
  for hint in stx[2][1].getSepArgs do
    withoutModifyingState <| Term.withoutErrToSorry <| discard (Term.elabTerm hint none)
  let reply ← ask <| Json.mkObj [
    ("protocol", toJson 1), ("file", toJson (← getFileName)), ("text", toJson (← getFileMap).source),
    ("start", toJson start.byteIdx), ("lean", toJson (← IO.appPath).toString)]
  let field (name : String) := (reply.getObjValAs? String name).toOption
  let offer (text header : String) := Meta.Tactic.TryThis.addSuggestion stx { suggestion := .string text } (header := header)
  if let (some script, some text) := (field "script", field "proof") then
    try runScript script stx
    catch error => throwError "a proof was found, but it fails here:\n{script}\n{error.toMessageData}"
    offer text "Try this:"
  else
    if let some text := field "sketch" then offer text "A sketch, which is not a proof:"
    throwError (field "message").getD "it gave no reason"

end TacwrightTactic
