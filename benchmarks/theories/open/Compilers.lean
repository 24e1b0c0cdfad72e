inductive Expr where
  | lit (n : Int)
  | var (x : String)
  | neg (a : Expr)
  | add (a b : Expr)
  | bind (x : String) (value body : Expr)

def update (env : String → Int) (x : String) (v : Int) : String → Int :=
  fun y => if y = x then v else env y

def Expr.eval (env : String → Int) : Expr → Int
  | lit n => n
  | var x => env x
  | neg a => -a.eval env
  | add a b => a.eval env + b.eval env
  | bind x value body => body.eval (update env x (value.eval env))

def Expr.free : Expr → List String
  | lit _ => []
  | var x => [x]
  | neg a => a.free
  | add a b => a.free ++ b.free
  | bind x value body => value.free ++ body.free.filter (· ≠ x)

def Expr.subst (x : String) (e : Expr) : Expr → Expr
  | lit n => lit n
  | var y => if y = x then e else var y
  | neg a => neg (subst x e a)
  | add a b => add (subst x e a) (subst x e b)
  | bind y value body => bind y (subst x e value) (if y = x then body else subst x e body)

def Expr.size : Expr → Nat
  | lit _ | var _ => 1
  | neg a => a.size + 1
  | add a b | bind _ a b => a.size + b.size + 1

def negate : Expr → Expr
  | .lit n => .lit (-n)
  | .neg a => a
  | .add a b => .add (negate a) (negate b)
  | a => .neg a

def Expr.pushNeg : Expr → Expr
  | neg a => negate a.pushNeg
  | add a b => add a.pushNeg b.pushNeg
  | bind x value body => bind x value.pushNeg body.pushNeg
  | e => e

def Expr.prune : Expr → Expr
  | neg a => neg a.prune
  | add a b => add a.prune b.prune
  | bind x value body => if x ∈ body.prune.free then bind x value.prune body.prune else body.prune
  | e => e

def Expr.evalThen {β : Type} (env : String → Int) : Expr → (Int → β) → β
  | lit n, k => k n
  | var x, k => k (env x)
  | neg a, k => a.evalThen env fun v => k (-v)
  | add a b, k => a.evalThen env fun v => b.evalThen env fun w => k (v + w)
  | bind x value body, k => value.evalThen env fun v => body.evalThen (update env x v) k

inductive Instr where
  | const (n : Int) | fetch (x : String) | negate | plus | enter (x : String) | leave

structure Machine where
  stack : List Int
  scope : List (String × Int)

def find : List (String × Int) → String → Int
  | [], _ => 0
  | (x, v) :: rest, y => if y = x then v else find rest y

def step : Machine → Instr → Machine
  | ⟨stack, scope⟩, .const n => ⟨n :: stack, scope⟩
  | ⟨stack, scope⟩, .fetch x => ⟨find scope x :: stack, scope⟩
  | ⟨v :: stack, scope⟩, .negate => ⟨-v :: stack, scope⟩
  | ⟨w :: v :: stack, scope⟩, .plus => ⟨(v + w) :: stack, scope⟩
  | ⟨v :: stack, scope⟩, .enter x => ⟨stack, (x, v) :: scope⟩
  | ⟨stack, _ :: scope⟩, .leave => ⟨stack, scope⟩
  | m, _ => m

def run (code : List Instr) (m : Machine) : Machine := code.foldl step m

def compile : Expr → List Instr
  | .lit n => [.const n]
  | .var x => [.fetch x]
  | .neg a => compile a ++ [.negate]
  | .add a b => compile a ++ compile b ++ [.plus]
  | .bind x value body => compile value ++ .enter x :: compile body ++ [.leave]

def emit : Expr → List Instr → List Instr
  | .lit n, next => .const n :: next
  | .var x, next => .fetch x :: next
  | .neg a, next => emit a (.negate :: next)
  | .add a b, next => emit a (emit b (.plus :: next))
  | .bind x value body, next => emit value (.enter x :: emit body (.leave :: next))

inductive Evals : (String → Int) → Expr → Int → Prop where
  | lit : Evals env (.lit n) n
  | var : Evals env (.var x) (env x)
  | neg : Evals env a v → Evals env (.neg a) (-v)
  | add : Evals env a v → Evals env b w → Evals env (.add a b) (v + w)
  | bind : Evals env a v → Evals (update env x v) b w → Evals env (.bind x a b) w

/-! ## True statements -/

private theorem run_compile (e : Expr) (stack : List Int) (scope : List (String × Int)) :
    run (compile e) ⟨stack, scope⟩ = ⟨e.eval (find scope) :: stack, scope⟩ := by
  have (x : String) (v : Int) (scope) : find ((x, v) :: scope) = update (find scope) x v := rfl
  induction e generalizing stack scope <;> simp_all [run, compile, step, Expr.eval]

theorem compile_correct (e : Expr) (scope : List (String × Int)) :
    (run (compile e) ⟨[], scope⟩).stack = [e.eval (find scope)] := by
  rw [run_compile]

theorem compile_keeps_scope (e : Expr) (m : Machine) : (run (compile e) m).scope = m.scope := by
  cases m
  rw [run_compile]

theorem emit_nil (e : Expr) : emit e [] = compile e := by
  have (next : List Instr) : emit e next = compile e ++ next := by
    induction e generalizing next <;> simp_all [emit, compile]
  simp [this]

theorem length_emit (e : Expr) : (emit e []).length < 2 * e.size := by
  rw [emit_nil]
  induction e <;> grind [compile, Expr.size]

theorem evalThen_id (env : String → Int) (e : Expr) : e.evalThen env id = e.eval env := by
  have (k : Int → Int) : e.evalThen env k = k (e.eval env) := by
    induction e generalizing env k <;> simp_all [Expr.evalThen, Expr.eval]
  exact this id

theorem evals_iff (env : String → Int) (e : Expr) (v : Int) : Evals env e v ↔ e.eval env = v := by
  constructor
  · intro h
    induction h <;> simp_all [Expr.eval]
  · rintro rfl
    induction e generalizing env with
    | lit => exact .lit
    | var => exact .var
    | neg _ ih => exact .neg (ih _)
    | add _ _ a b => exact .add (a _) (b _)
    | bind _ _ _ a b => exact .bind (a _) (b _)

theorem evals_unique {env : String → Int} {e : Expr} {v w : Int} (a : Evals env e v)
    (b : Evals env e w) : v = w := by
  grind [evals_iff]

theorem eval_pushNeg (env : String → Int) (e : Expr) : e.pushNeg.eval env = e.eval env := by
  have (env : String → Int) (e : Expr) : (negate e).eval env = -e.eval env := by
    fun_induction negate e <;> grind [Expr.eval]
  induction e generalizing env <;> simp_all [Expr.pushNeg, Expr.eval]

theorem eval_agree (e : Expr) (f g : String → Int) (h : ∀ x ∈ e.free, f x = g x) :
    e.eval f = e.eval g := by
  induction e generalizing f g with
  | bind x a b iha ihb =>
    simp only [Expr.eval, iha f g (by grind [Expr.free])]
    exact ihb _ _ (by grind [Expr.free, update])
  | add a b iha ihb =>
    simp only [Expr.eval, iha f g (by grind [Expr.free]), ihb f g (by grind [Expr.free])]
  | neg a ih => simp only [Expr.eval, ih f g h]
  | _ => simp_all [Expr.eval, Expr.free]

theorem eval_prune (env : String → Int) (e : Expr) : e.prune.eval env = e.eval env := by
  induction e generalizing env with
  | bind x a b iha ihb =>
    simp only [Expr.prune]
    split
    · simp [Expr.eval, iha, ihb]
    · rw [Expr.eval, ← ihb]
      exact eval_agree _ _ _ (by grind [update])
  | _ => simp_all [Expr.prune, Expr.eval]

theorem eval_subst_lit (env : String → Int) (x : String) (n : Int) (e : Expr) :
    (Expr.subst x (.lit n) e).eval env = e.eval (update env x n) := by
  induction e generalizing env with
  | bind y a b iha ihb =>
    simp only [Expr.subst, Expr.eval, iha]
    split
    · exact eval_agree _ _ _ (by grind [update])
    · rw [ihb]
      exact eval_agree _ _ _ (by grind [update])
  | _ => grind [Expr.subst, Expr.eval, update]

theorem subst_not_free (x : String) (r e : Expr) (h : x ∉ e.free) : Expr.subst x r e = e := by
  induction e <;> grind [Expr.subst, Expr.free]

/-! ## False statements -/

theorem eval_subst : ¬ ∀ (env : String → Int) (x : String) (r e : Expr),
    (Expr.subst x r e).eval env = e.eval (update env x (r.eval env)) := by
  intro h
  exact absurd (h (fun _ => 0) "x" (.var "y") (.bind "y" (.lit 1) (.var "x"))) (by decide)

theorem size_pushNeg : ¬ ∀ (e : Expr), e.pushNeg.size ≤ e.size := by
  intro h
  exact absurd (h (.neg (.add (.var "x") (.var "x")))) (by decide)
