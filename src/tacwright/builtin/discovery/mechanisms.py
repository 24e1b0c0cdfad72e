"""The names by which `--without` turns off the parts of the prover that are not rules."""

from tacwright.builtin.registry import Pack

_TESTING = Pack("testing", "Evaluates statements on small values.")
TESTER = _TESTING.mechanism("tester", "A false statement has a small counterexample, as a rule.")
PRUNING = _TESTING.mechanism("pruning", "A subgoal that fails a test is not worth a search.")

_DISCOVERY = Pack("discovery", "Finds and proves the lemmas that an induction lacks.")
PLANNER = _DISCOVERY.mechanism("planner", "Tries the inductions that the definitions call for.")
GENERALISE = _DISCOVERY.mechanism("generalise", "A more general goal has a stronger hypothesis.")
STUCK_LEMMAS = _DISCOVERY.mechanism("stuck-lemmas", "A law about a stuck term can free it.")
ACCUMULATORS = _DISCOVERY.mechanism("accumulators", "An accumulator needs a law for any start.")
INVARIANTS = _DISCOVERY.mechanism("invariants", "A loop's claim must hold midway through it too.")
CASE_SEARCH = _DISCOVERY.mechanism("case-search", "The library may have what a stuck case needs.")
EXPLORATION = _DISCOVERY.mechanism("exploration", "The simple laws of a definition often serve.")
LATER_THEOREMS = _DISCOVERY.mechanism("later-theorems", "The file may state the lemma further on.")

_LEARNT = Pack("learnt", "The parts of what `tacwright learn` has fitted for a project.")
RANKING = _LEARNT.mechanism("ranking", "A project has its own likely tactics and lemmas.")
CRITIC = _LEARNT.mechanism("critic", "Some states look nearer to a proof than others.")
GIVING_UP = _LEARNT.mechanism("giving-up", "Most time goes to holes that are never proved.")

_REACH = Pack("reach", "How far the prover looks for steps and lemmas.")
IMPORTED_PROOFS = _REACH.mechanism("imported-proofs", "Other modules show a project's habits too.")
WIDE_RETRIEVAL = _REACH.mechanism("wide-retrieval", "A lemma may share no constant with the goal.")
