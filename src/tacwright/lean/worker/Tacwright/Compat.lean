import Lean

/-!
Every call of the worker's that differs between releases of Lean. Each picks its form by what the
toolchain offers: `first` takes the first form that elaborates, and `#unless_known` gives an older
release a name that it lacks. The rest of the worker is written as for Lean 4.33.

A form that a guard relies on has no fallback that would weaken the guard. Where none fits, this
module does not compile, and so neither does the worker.
-/

open Lean Elab Command in
/-- Elaborates the command only if this release has no constant of that name. -/
local elab "#unless_known " name:ident body:command : command => do
  unless (← getEnv).contains name.getId do elabCommand body

-- Before 4.25.
#unless_known String.Pos.Raw abbrev String.Pos.Raw := String.Pos
#unless_known String.Pos.Raw.extract def String.Pos.Raw.extract := String.extract
#unless_known IO.Process.forceExit def IO.Process.forceExit {α} : UInt8 → IO α := IO.Process.exit
-- Where `grind` has no tactics of its own there are none to guard, and guarding twice does no harm.
#unless_known Lean.Parser.Category.grind
def Lean.Elab.Tactic.Grind.grindTacElabAttribute := Lean.Elab.Tactic.tacticElabAttribute

-- Before 4.26.
#unless_known String.rawEndPos def String.rawEndPos := String.endPos
#unless_known Lean.Syntax.Range abbrev Lean.Syntax.Range := String.Range

-- Before 4.27, these gave strings and not slices.
#unless_known String.trimAscii def String.copy (text : String) : String := text
#unless_known String.trimAscii def String.trimAscii := String.trim
#unless_known String.trimAsciiEnd def String.trimAsciiEnd := String.trimRight

-- Before 4.31, a plugin was only a path.
#unless_known Lean.Plugin abbrev Lean.Plugin := System.FilePath

namespace Tacwright.Compat
open Lean Elab

def mentions (text part : String) : Bool := by
  first
  | exact text.contains part
  | exact decide ((text.splitOn part).length > 1)

@[inline] def byteAt? (text : String) (index : Nat) : Option UInt8 := by
  first
  | exact if inside : (⟨index⟩ : String.Pos.Raw) < text.rawEndPos then some (text.getUTF8Byte ⟨index⟩ inside) else none
  | exact if inside : index < text.utf8ByteSize then some (text.getUtf8Byte index inside) else none

/--
Has the kernel check a declaration, within the limits that `options` set. No other option is passed
on, so none can switch the check off. `addDeclCore` took no limit on depth before 4.33.
-/
def addChecked (env : Kernel.Environment) (options : Options) (declaration : Declaration)
    (cancel? : Option IO.CancelToken) : Except Kernel.Exception Kernel.Environment :=
  let limits := maxRecDepth.set (maxHeartbeats.set {} (maxHeartbeats.get options)) (maxRecDepth.get options)
  by first
  | exact env.addDecl (debug.skipKernelTC.set limits false) declaration cancel?
  | exact env.addDeclCore (Core.getMaxHeartbeats limits).toUSize (maxRecDepth.get limits).toUSize declaration cancel?
  | exact env.addDeclCore (Core.getMaxHeartbeats limits).toUSize declaration cancel?

/--
Runs `action` outside any command, with a fresh count of heartbeats. Options go in through
`withOptions`, since newer releases derive other fields of the context from them.
-/
def runCore {α} (env : Environment) (options : Options) (cancel? : Option IO.CancelToken) (action : CoreM α)
    (currNamespace := Name.anonymous) (openDecls : List OpenDecl := []) : BaseIO (Except Exception α) := do
  let context : Core.Context := {
    fileName := "", fileMap := default, currNamespace, openDecls, cancelTk? := cancel?,
    initHeartbeats := ← IO.getNumHeartbeats, maxHeartbeats := Core.getMaxHeartbeats options }
  (withOptions (fun _ => options) action).run' context { env } |>.toBaseIO

/-- Elaborates a command without linters. `seed` keeps its macro scopes apart from those of others. -/
def elabWithoutLinters (seed : UInt64) (stx : Syntax) : Command.CommandElabM Unit := by
  first
  | exact Command.withInitQuotContext (some seed) (Command.elabCommand stx)
  | exact Command.elabCommand stx

/--
Whether compiled evaluation finds `claim` true. Before 4.29 the kernel ran such code itself, which
it cannot do in the audit's replay, so nothing is confirmed there.
-/
def confirmsNatively (claim : Expr) : MetaM Bool := by
  first
  | exact Meta.nativeEqTrue `audit claim >>= fun result => pure (result matches .success _)
  | exact pure false

/-- Whether code is compiled to be run at once. Lean marks all such code only from 4.30 on. -/
def runsAtOnce (env : Environment) (name : Name) : Bool :=
  (by first | exact isMarkedMeta env name | exact isMeta env name) || Lean.version.minor < 30 && name.isInternalDetail

/-- Gives an environment's code symbols of its own, where a package's name is a part of them: from 4.27. -/
def ownSymbols? : Option (Environment → Environment) := by
  first
  | exact some fun (env : Environment) => env.setModulePackage (some "tacwright-text")
  | exact none

end Tacwright.Compat
