import Tacwright.Testing.Value

/-! Writes a value as a term that Lean reads back, given its type. -/

namespace Tacwright.Testing
open Lean

def parenthesised (text : String) : String :=
  let enclosed := [("[", "]"), ("#[", "]"), ("⟨", "⟩"), ("{", "}"), ("\"", "\""), ("'", "'"), ("(", ")")]
  if enclosed.any (fun (first, last) => text.startsWith first && text.endsWith last) || !text.contains ' ' && !text.startsWith "-"
  then text else s!"({text})"

/-- With `plain`, it is for a reader, who has no use for the `ULift` that a universe forced on a number. -/
partial def Value.spell (env : Environment) (plain : Bool) (value : Value) : String :=
  let spell := Value.spell env plain
  let listed (items : Array Value) := ", ".intercalate (items.map spell).toList
  match value with
  | .nat n => toString n
  | .erased => "by decide"
  | .table inputs outputs otherwise =>
    let arms := (inputs.zip outputs).filter (·.2.digest != otherwise.digest)
    if arms.isEmpty then s!"fun _ => {spell otherwise}" else
    let arm := fun (input, output) => s!"| {spell input} => {parenthesised (spell output)} "
    s!"fun {String.join (arms.map arm).toList}| _ => {spell otherwise}"
  | .ctor ``List.nil .. | .ctor ``List.cons .. => s!"[{listed value.items}]"
  | .ctor ``Array.mk _ #[list] => s!"#[{listed list.items}]"
  | .ctor ``Prod.mk _ fields => s!"({listed fields})"
  | .ctor ``PUnit.unit .. => "⟨⟩"
  | .ctor ``String _ #[list] => (String.ofList (list.items.toList.map (.ofNat ·.number))).quote
  | .ctor ``Char.mk .. => (Char.ofNat value.number).quote
  | .ctor ``Int.negSucc .. => s!"-{value.number + 1}"
  | .ctor ``ULift.up _ #[inner] => if plain then spell inner else s!"⟨{spell inner}⟩"
  | .ctor name _ fields => Id.run do
    if name == `Rat.mk' then
      return spell fields[0]! ++ if fields[1]!.number == 1 then "" else s!" / {fields[1]!.number}"
    if [``Int.ofNat, ``Fin.mk, ``BitVec.ofFin].contains name || name.getString! == "ofBitVec" then return toString value.number
    if [``True, ``False, ``Bool.true, ``Bool.false].contains name then return name.getString!
    let some (.ctorInfo info) := env.find? name | return "_"
    if let some layout := getStructureInfo? env info.induct then
      if !layout.parentInfo.isEmpty || fields.isEmpty || info.induct == ``Subtype then return s!"⟨{listed fields}⟩"
      return "{ " ++ ", ".intercalate (layout.fieldNames.zipWith (s!"{·} := {spell ·}") fields).toList ++ " }"
    let shown := (fields.zip ((explicitness info.type).drop info.numParams).toArray).filter (·.2)
    let head := (if info.induct == ``Option then "" else ".") ++ toString (Name.mkSimple name.getString!)
    return " ".intercalate (head :: (shown.map (parenthesised <| spell ·.1)).toList)
  | _ => "_"
where explicitness : Expr → List Bool
  | .forallE _ _ body info => info.isExplicit :: explicitness body
  | _ => []

end Tacwright.Testing
