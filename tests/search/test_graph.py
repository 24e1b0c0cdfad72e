import math

from hypothesis import given
from hypothesis import strategies as st

from tacwright.core.states import Failure, State, Step, TacticBudget
from tacwright.search.graph import Graph
from tacwright.search.memo import Memo

KEYS = st.integers(0, 5)


@given(
    st.lists(st.tuples(KEYS, st.lists(KEYS, max_size=3), st.booleans()), max_size=20),
    st.integers(0),
)
def test_the_proof_is_the_shortest_whatever_the_cycles_and_retractions(moves, retracted):
    graph = Graph(State("0"))
    for parent, children, fails in moves:
        if node := graph.nodes.get(State(str(parent))):
            states = () if fails else tuple(State(str(child)) for child in children)
            graph.add(node, Step("t", states, Failure.ERROR if fails else None), 0.0)
    edges = list(graph.edges)
    if edges and retracted % 2:
        graph.retract(edges[retracted % len(edges)], "refused")

    sizes = dict.fromkeys(graph.nodes.values(), math.inf)
    for _ in graph.nodes:
        for edge in edges:
            if edge.step.failure is None:
                size = 1 + sum(sizes[child] for child in edge.children)
                sizes[edge.parent] = min(sizes[edge.parent], size)
    for node, size in sizes.items():
        assert (graph.proof(node).size if node.proved else math.inf) == size


@given(
    st.lists(st.tuples(KEYS, st.none() | st.lists(KEYS, max_size=3), st.booleans()), max_size=25)
)
def test_what_is_proved_failed_and_wanted_follows_from_the_edges(moves):
    """A move runs a tactic at a node that still has some; None is a tactic that fails."""
    graph = Graph(State("0"))
    for parent, children, is_last in moves:
        node = graph.nodes.get(State(str(parent)))
        if node and not node.spent:
            states = tuple(State(str(child)) for child in children or ())
            graph.add(node, Step("t", states, Failure.ERROR if children is None else None), -1.0)
            if is_last:
                graph.mark_spent(node)

    nodes, edges = list(graph.nodes.values()), list(graph.edges)
    failed, wanted = set(), {graph.root}
    for _ in nodes:
        for node in nodes:
            if node.spent and all(e.step.failure or failed & set(e.children) for e in node.edges):
                failed.add(node)
    settled = failed | {node for node in nodes if node.proved}
    for _ in nodes:
        for edge in edges:
            if edge.parent in wanted - settled and not failed & set(edge.children):
                wanted.update([child for child in edge.children if not child.proved][:1])
    for node in nodes:
        assert set(node.parents) == {edge for edge in edges if node in edge.children}
        assert node.logp == -node.depth
        assert node.failed == (node in failed)
        assert not (node.failed and node.proved)
        assert graph.is_wanted(node) == (node in wanted - settled)


def test_a_remembered_time_out_carries_its_budget_and_a_crash_is_not_remembered():
    memo, state, small = Memo(), State("s"), TacticBudget(10, 1.0)
    for failure in (Failure.HEARTBEATS, Failure.TIMEOUT, Failure.CRASH):
        memo.remember(state, failure, small, Step(failure, (), failure))
    assert memo.recall(state, Failure.HEARTBEATS, TacticBudget(10, 9.0))
    assert not memo.recall(state, Failure.HEARTBEATS, TacticBudget(11, 1.0))
    assert memo.recall(state, Failure.TIMEOUT, TacticBudget(99, 1.0))
    assert not memo.recall(state, Failure.TIMEOUT, TacticBudget(10, 1.1))
    assert not memo.recall(state, Failure.CRASH, small)


def test_a_recalled_state_has_the_path_of_the_pass_that_recalls_it():
    root, memo = State("root"), Memo()
    theirs, ours = State("x", 1, root, "theirs"), State("x", 1, root, "ours")
    memo.remember(theirs, "t", TacticBudget(), Step("t", (State("y", 1, theirs, "t"),)))
    assert memo.recall(ours, "t", TacticBudget()).states[0].path == ("ours", "t")


def test_a_charged_memo_gives_a_small_budget_nothing_that_a_large_one_found():
    state, small, large = State("s"), TacticBudget(10), TacticBudget(1000)
    charged, free = Memo(charged=True), Memo()
    for memo in (charged, free):
        memo.remember(state, "t", small, Step("t", (), Failure.HEARTBEATS))
        memo.remember(state, "t", large, Step("t"))
        assert memo.recall(state, "t", large).closes
    assert charged.recall(state, "t", small).failure is Failure.HEARTBEATS
    assert charged.recall(state, "t", TacticBudget(100)) is None
    assert free.recall(state, "t", small).closes
