import Tacwright.Prefixes

/-!
Lets a text skip the commands with which an earlier one began, without parsing them again. An entry
also keeps its prefixes alive, however many statements pass through the cache.
-/

namespace Tacwright
open Lean

private structure Mark where
  after : Prefix
  /-- The furthest byte at which the parser was seen to stop, up to and including this command. -/
  reach : Nat
  /-- `Hooks.mayConsultKernel` of all the text so far, which is too long to search for each proof. -/
  mayConsultKernel : Bool

private def Mark.stop (mark : Mark) : Nat := mark.after.snapshot.parser.pos.byteIdx

/-- The prefixes of a text, from its imports on, for as long as nothing went wrong. -/
private structure Entry where
  setup : Setup
  text : String
  marks : Array Mark

/-- The most recently used first. -/
private initialize entries : IO.Ref (List Entry) ← IO.mkRef []

private def capacity := 8

/-- A text that adds fewer commands than this to what is known does not get an entry of its own. -/
private def worthKeeping := 8

partial def commonBytes (one other : String) (byte := 0) : Nat :=
  match Compat.byteAt? one byte, Compat.byteAt? other byte with
  | some left, some right => if left == right then commonBytes one other (byte + 1) else byte
  | _, _ => byte

/-- The first `count` marks of an entry, whose commands another text has too. -/
private structure Overlap where
  entry : Entry
  count : Nat

private def overlap? (setup : Setup) (text : String) (limit : Nat) : BaseIO (Option Overlap) := do
  let mut best? : Option Overlap := none
  for entry in ← entries.get do
    if entry.setup != setup then continue
    let common := min limit (commonBytes entry.text text)
    let count := (entry.marks.findIdx? (common < ·.stop)).getD entry.marks.size
    if count > (best?.map (·.count)).getD 0 then best? := some { entry, count }
  return best?

private def others (entry : Entry) : BaseIO (List Entry) :=
  return (← entries.get).filter fun other => !unsafe ptrEq other.marks entry.marks

/--
The marks that hold whatever follows the overlap. The parser looks past a command's end, so the
command in which it gave up, and one more, must lie in the overlap too.
-/
private def Overlap.settled (overlap : Overlap) : Array Mark :=
  let marks := overlap.entry.marks.take (overlap.count - 1)
  marks.back?.elim #[] fun lastButOne => marks.popWhile (lastButOne.stop ≤ ·.reach)

/-- How far the parser gets with the next command, counting the alternatives that it gives up. -/
private def reachFrom (before : Snapshot) (input : Parser.InputContext) : Nat :=
  let scope := before.state.scopes.head!
  let state := (Parser.andthenFn Parser.whitespace Parser.topLevelCommandParserFn).run input
    { env := before.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls }
    (Parser.getTokenTable before.env) ((Parser.mkParserState input.inputString).setPos before.parser.pos)
  state.cache.parserCache.fold (fun reach _ entry => max reach entry.newPos.byteIdx) state.pos.byteIdx

private def mayConsultKernelUpTo (marks : Array Mark) (input : Parser.InputContext) (stop : Nat) : Bool :=
  marks.back?.any (·.mayConsultKernel) || Hooks.mayConsultKernel (input.extract ⟨marks.back?.elim 0 (·.stop)⟩ ⟨stop⟩)

/-- The way through a text so far. -/
structure Walk where private mk ::
  private setup : Setup
  private input : Parser.InputContext
  private skipped : Array Mark
  /-- The prefixes after those. -/
  private walked : Array Prefix := #[]
  /-- Whether every command so far can be shared. -/
  private clean := true

namespace Walk

/-- The prefix that it skipped to, if it skipped any. -/
def landing? (walk : Walk) : Option Prefix := walk.skipped.back?.map (·.after)

def commandsSkipped (walk : Walk) : Nat := walk.skipped.size - 1

def mayConsultKernel (walk : Walk) : Bool :=
  mayConsultKernelUpTo walk.skipped walk.input walk.input.inputString.utf8ByteSize

/-- With `limit?`, it skips known commands, on the evidence of that many bytes alone. -/
def start (setup : Setup) (input : Parser.InputContext) (limit? : Option Nat) : BaseIO Walk := do
  let some overlap ← overlap? setup input.inputString (limit?.getD input.inputString.utf8ByteSize)
    | return { setup, input, skipped := #[] }
  entries.set (overlap.entry :: (← others overlap.entry))
  let skipped := if limit?.isSome then overlap.settled else #[]
  -- The commands that are parsed again need not be elaborated again.
  for mark in overlap.entry.marks.extract skipped.size overlap.count do mark.after.renew
  return { setup, input, skipped }

/-- The prefix to go on from: where it landed, or else that after the imports. -/
def first (walk : Walk) (imports : Imports) : ExceptT Message IO (Walk × Prefix) := do
  if let some landing := walk.landing? then return (walk, landing)
  let root ← Prefix.start imports walk.setup walk.input
  return ({ walk with walked := #[root] }, root)

def push (walk : Walk) (next : Prefix) : Walk :=
  if walk.clean && next.key?.isSome then { walk with walked := walk.walked.push next }
  else { walk with clean := false }

/-- Leaves an entry, if it lengthens one or goes far enough from them all. -/
def finish (walk : Walk) : BaseIO Unit := do
  let size := walk.skipped.size + walk.walked.size
  if size < worthKeeping then return
  let text := walk.input.inputString
  let mut rest ← entries.get
  if let some { entry, count } ← overlap? walk.setup text text.utf8ByteSize then
    if entry.marks.size ≤ count + 1 && entry.marks.size < size then rest ← others entry
    else if size < count + worthKeeping then return
  let marks := walk.walked.foldl (init := walk.skipped) fun marks after =>
    let reach := marks.back?.elim 0 fun last => max last.reach (reachFrom last.after.snapshot walk.input)
    let stop := after.snapshot.parser.pos.byteIdx
    marks.push { after, reach := max reach stop, mayConsultKernel := mayConsultKernelUpTo marks walk.input stop }
  entries.set (({ setup := walk.setup, text, marks } :: rest).take capacity)

end Walk
end Tacwright
