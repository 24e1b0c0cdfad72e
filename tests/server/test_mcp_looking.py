"""The tools of `tacwright mcp` with which an agent looks around, repairs and works top-down."""

import pytest
from support.agents import connected
from support.stock import stock_complaints

BROKEN = """def double (n : Nat) := n + n
theorem double_eq (n : Nat) : double n = 2 * n := by simp [double, Nat.two_mul]
theorem t (xs : List Nat) (unused : Nat) : double xs.reverse.length = 2 * xs.length := by
  rw [double_eq]
  rw [List.reverse_length]
theorem after (a b : Nat) : a - b + b = a := by
  have h : a ≤ a + b := Nat.le_add_right a b
  omega
#check double
"""
TOP_DOWN = "opaque P : Prop\ntheorem part : P := sorry\ntheorem whole : P ∨ False := sorry\n"


@pytest.fixture(scope="module")
async def agent(context, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    async with connected(folder, "--timeout", 900, "--expansions", 6) as opened:
        yield opened


async def test_the_goal_is_shown_at_any_place_of_a_broken_proof(agent):
    async def target(line, **more):
        goals = (await agent.call("goal", file=agent.file(BROKEN), line=line, **more))["goals"]
        return goals and [goal.rpartition("⊢ ")[2] for goal in goals]

    assert await target(4) == ["double xs.reverse.length = 2 * xs.length"]
    assert (
        await target(4, column=16) == await target(5) == ["2 * xs.reverse.length = 2 * xs.length"]
    )
    assert await target(2, column=200) == []
    assert await target(1, column=25) == ["Nat"]
    assert await target(10) is None
    assert (await agent.call("goal", file="A.lean", line=4))["errors"][0]["line"] == 5
    assert "has only 10 lines" in await agent.error("goal", file="A.lean", line=11)


async def test_diagnostics_have_errors_warnings_and_notes(agent):
    text = BROKEN + "def idle (n : Nat) := 0\ndef := 1\n"
    said = (await agent.call("diagnostics", file=agent.file(text)))["messages"]
    assert {(one["severity"], one["line"]) for one in said} == {
        *(("error", line) for line in (3, 5, 8, 11)),
        *(("information", 9), ("warning", 10)),
    }
    assert (said[0]["column"], said[0]["end_column"]) == (6, 25)


async def test_lemmas_are_found_by_name_by_pattern_and_by_goal(agent):
    async def names(**query):
        found = await agent.call("search_lemmas", file=agent.file(BROKEN), **query)
        return [lemma["name"] for lemma in found["lemmas"]]

    assert "List.length_reverse" in await names(name="list REVERSE length")
    assert (await names(name="List.lenght_reverse"))[0] == "List.length_reverse"
    assert "List.length_reverse" in await names(pattern="(List.reverse _).length")
    assert await names(pattern="double _", line=3) == ["double_eq"]
    assert await names(pattern="double _", line=2) == []
    assert "Nat.add_comm" in await names(pattern="⊢ ?a + ?b = ?b + ?a", name="Nat")
    assert "List.length_reverse" in await names(line=5, limit=10)
    found = await agent.call("search_lemmas", file="A.lean", name="double_eq")
    assert found["lemmas"][0]["statement"] == "double_eq (n : Nat) : double n = 2 * n"


@pytest.mark.parametrize(
    "pattern", ["nonesuch _", "(", "_", 'by run_tac IO.FS.writeFile "ran.txt" ""']
)
async def test_a_bad_pattern_is_an_error_and_runs_nothing(agent, pattern):
    file = agent.file(f"import Lean\n{BROKEN}" if "run_tac" in pattern else BROKEN)
    assert "pattern: " in await agent.error("search_lemmas", file=file, pattern=pattern)
    assert not (agent.folder / "ran.txt").exists()


async def test_a_statement_or_the_goal_at_a_step_is_tested(agent):
    async def test(**place):
        found = await agent.call("counterexample", file=agent.file(BROKEN), timeout=900, **place)
        return found["outcome"], found["counterexample"]

    assert await test(declaration="after") == ("disproved", {"a": "0", "b": "1"})
    assert await test(line=8) == ("disproved", {"a": "0", "b": "1"})
    assert await test(line=5) == ("none_found", None)
    assert "no declaration named x" in await agent.error(
        "counterexample", file="A.lean", declaration="x"
    )
    found = await agent.call("counterexample", file=agent.file(TOP_DOWN), declaration="part")
    assert found["outcome"] == "untestable"


async def test_repair_mends_the_declaration_that_it_is_given(agent, context):
    file = agent.file(BROKEN)
    result = await agent.call("repair", file=file, declaration="t", write=True)
    assert [(h["outcome"], h["proof"]) for h in result["holes"]] == [
        ("proved", "[List.length_reverse]")
    ]
    assert [said.partition(":")[0] for said in stock_complaints(context, file.read_text())] == ["8"]


async def test_an_agent_can_work_top_down(agent):
    place = {"file": agent.file(TOP_DOWN), "declaration": "whole"}
    (hole,) = (await agent.call("prove", **place))["holes"]
    assert (hole["proof"], hole["would_close"]) == (None, ["part"])
    tried = await agent.call(
        "try_tactics", **place, tactics=["exact .inl part"], assume_sorried=True
    )
    assert tried["tactics"][0]["audit"]["outcome"] == "conditional"
    (hole,) = (await agent.call("prove", **place, assume_sorried=True, write=True))["holes"]
    assert (hole["outcome"], hole["assumes"]) == ("conditional", ["part"])

    strict = await agent.call("verify", file="A.lean")
    assert [one["declaration"] for one in strict["failures"]] == ["part", "whole"]
    lenient = await agent.call("verify", file="A.lean", assume_sorried=True)
    assert [(r["outcome"], r["valid"]) for r in (strict, lenient)] == [
        ("rejected", False),
        ("conditional", False),
    ]


async def test_verify_holds_a_solution_against_its_original(agent):
    task = agent.file("theorem t : 1 < 2 := sorry\n", "Task.lean")
    for statement, valid in (("1 < 2", True), ("1 < 3", False)):
        file = agent.file(f"theorem t : {statement} := by decide\n")
        result = await agent.call("verify", file=file, against=task, timeout=900)
        assert (result["valid"], len(result["failures"])) == (valid, not valid)
    assert "`file` alone" in await agent.error("verify", code="def a := 1", against=task)
