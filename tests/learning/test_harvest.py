from random import Random

from support.runs import make_run, result

from tacwright.core.states import Failure
from tacwright.learning.examples import Comparison
from tacwright.learning.harvest import SearchTree, cleaned, trees
from tacwright.learning.iteration.corpus import shortest_proofs
from tacwright.runs.reader import read_run
from tacwright.runs.trace import Trace, TracedEdge, TracedNode


def edge(tactic, *children, failure=None):
    return TracedEdge(tactic, -1.0, 0.0, children, failure)


def node(goal, *edges, best=None):
    return TracedNode((goal,) if goal else (), edges=edges, best=best)


def chain(*tactics):
    ends = [(n + 1,) for n in range(len(tactics) - 1)] + [()]
    return Trace(
        tuple(node(f"s{n}", edge(t, *ends[n]), best=0) for n, t in enumerate(tactics)), name="t"
    )


ROOT = node(
    "A",
    edge("wrong", failure=Failure.ERROR),
    edge("slow", failure=Failure.TIMEOUT),
    edge("heavy", failure=Failure.HEARTBEATS),
    edge("fatal", failure=Failure.CRASH),
    edge("astray", 3),
    edge("unprinted", 4),
    edge("first", 1),
    best=6,
)
SECOND = node("B", edge("off", 5), edge("second", 2), best=1)
LAST = node("C", edge("bad", failure=Failure.ERROR), edge("last"), best=1)
TRACE = Trace((ROOT, SECOND, LAST, node("X"), node(""), node("Y")), name="N.t")
TREE = SearchTree("t", result(0, "P"), TRACE)


def test_steps_follow_the_proof():
    assert [(s.state, s.tactic, s.before, s.name) for s in TREE.steps()] == [
        ("A", "first", (), "N.t"),
        ("B", "second", ("first",), "N.t"),
        ("C", "last", ("first", "second"), "N.t"),
    ]


def test_only_errors_lose():
    pairs = [(p.state, p.chosen, p.rejected) for p in TREE.preferences()]
    assert pairs == [("A", "first", "wrong"), ("C", "last", "bad")]


def test_path_and_sibling_pairs():
    assert {(p.better, p.worse, p.kind) for p in TREE.comparisons()} == {
        *(("B", "A", "path"), ("C", "A", "path"), ("C", "B", "path")),
        *(("no goals", state, "path") for state in "ABC"),
        *(("B", "X", "sibling"), ("C", "Y", "sibling")),
    }


def test_goals_that_were_solved_apart_are_compared_with_those_that_wait():
    leaves = (node("L", edge("l"), best=0), node("R", edge("r"), best=0))
    tree = SearchTree("t", result(0, "P"), Trace((node("A", edge("split", 1, 2), best=0), *leaves)))
    assert [step.tactic for step in tree.steps()] == ["split", "l", "r"]
    compared = {(p.better, p.worse) for p in tree.comparisons() if p.better != "no goals"}
    assert compared == {("L\n\nR", "A"), ("R", "A"), ("R", "L\n\nR")}


def test_cleaning_drops_repeats_ties_contradictions_and_most_easy_pairs():
    pairs = [("B", "A"), ("B", "A"), ("C", "C"), ("D", "E"), ("E", "D")]
    pairs += [("no goals", str(n)) for n in range(30)] * 2
    kept = cleaned([Comparison("t", *pair) for pair in pairs], 0.1, Random(0))
    assert [pair.better for pair in kept] == ["B", *["no goals"] * 3]


def test_a_graph_without_a_passing_verdict_is_never_learnt(tmp_path):
    table = {"proved": "P", "disproved": "D", "unaudited": "u", "late": "t", "crashed": "!"}
    make_run(tmp_path, table, traces={(name, 0): chain("done") for name in table})
    with read_run(tmp_path) as run:
        assert [tree.theorem for tree in trees(run)] == ["proved", "disproved"]


def test_the_shortest_proof_is_kept_and_the_old_one_is_the_fallback(tmp_path):
    old = {"a": chain("x", "y"), "b": chain("x"), "c": chain("x"), "d": chain("x")}
    new = {"a": chain("z"), "b": chain("y", "z"), "d": chain("z")}
    folders = [
        make_run(
            tmp_path / name,
            {key: "P" if key in traces else "t" for key in old},
            traces={(key, 0): trace for key, trace in traces.items()},
        )
        for name, traces in (("old", old), ("new", new))
    ]
    proofs = {key: [s.tactic for s in steps] for key, steps in shortest_proofs(folders).items()}
    assert proofs == {"a": ["z"], "b": ["x"], "c": ["x"], "d": ["z"]}
