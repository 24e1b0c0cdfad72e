"""Each tool of `tacwright mcp`, through the official client and on real Lean."""

import uuid

import pytest
from support.agents import connected
from support.stock import stock_complaints

TWO = (
    "namespace N\ntheorem one (a b : Nat) : a + b = b + a := by\n  sorry\n"
    "theorem two (p q : Prop) (h : p ∧ q) : q ∧ p := sorry\nend N\n"
)
OPAQUE = "opaque f : Nat → Nat\n"
WRITES = 'IO.FS.writeFile "ran.txt" ""'


@pytest.fixture(scope="module")
async def agent(context, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    (folder / "tacwright.toml").write_text("[prove]\nwrite = true\ntimeout = 900\n")
    async with connected(folder, "--policy", "portfolio", "--expansions", "3") as opened:
        yield opened


def statuses(trials):
    return [trial["status"] for trial in trials]


async def test_the_tools_and_their_arguments_are_described(agent):
    tools = (await agent.client.list_tools()).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        **dict.fromkeys(["prove", "try_tactics", "prove_with_plan", "repair"], False),
        **dict.fromkeys(["verify", "goal", "diagnostics", "search_lemmas", "counterexample"], True),
    }
    for tool in tools:
        assert tool.description
        assert tool.output_schema["properties"]
        assert all(each["description"] for each in tool.input_schema["properties"].values())


async def test_prove_writes_only_when_the_call_asks(agent, context):
    file = agent.file(TWO)
    result = await agent.call("prove", file="A.lean")
    assert [(h["declaration"], h["outcome"], h["complete"]) for h in result["holes"]] == [
        ("N.one", "proved", True),
        ("N.two", "proved", True),
    ]
    assert "-  sorry" in result["diff"]
    assert (result["written"], file.read_text()) == (False, TWO)

    result = await agent.call("prove", file=file, declaration="two", write=True)
    assert ([hole["line"] for hole in result["holes"]], result["written"]) == ([4], True)
    assert stock_complaints(context, file.read_text()) == ["2: declaration uses `sorry`"]
    await agent.call("prove", file=file, write=True)
    assert stock_complaints(context, file.read_text()) == []
    assert (await agent.call("prove", file=file))["holes"] == []


async def test_a_hole_that_is_left_is_not_written_and_waits_for_no_other(agent):
    text = OPAQUE + "@[simp] theorem a : f 0 = 1 := sorry\ntheorem b : f 0 = 1 := sorry\n"
    file = agent.file(text)
    result = await agent.call("prove", file=file, line=3, write=True)
    (hole,) = result["holes"]
    assert (hole["outcome"], hole["proof"], hole["goal"]) == ("exhausted", None, "⊢ f 0 = 1")
    assert (result["written"], file.read_text()) == (False, text)


async def test_a_proof_is_returned_even_if_it_cannot_be_written(agent):
    file = agent.file(TWO, "Locked.lean")
    file.chmod(0o444)
    result = await agent.call("prove", file=file, line=3, write=True)
    assert (result["holes"][0]["outcome"], result["written"]) == ("proved", False)
    assert "read-only" in result["error"]


async def test_with_no_tactics_the_holes_and_errors_are_listed(agent):
    file = agent.file(TWO + "def n : Nat := sorry\nexample : 1 = 2 := rfl\n")
    result = await agent.call("try_tactics", file=file)
    one, two, data = result["holes"]
    assert (one["line"], one["column"], one["goals"]) == (3, 2, ["a b : Nat\n⊢ a + b = b + a"])
    assert (two["obstacle"], data["obstacle"].partition(":")[0]) == (None, "skipped")
    assert {error["line"] for error in result["lean_errors"]} == {7}
    assert "stands for data" in await agent.error("try_tactics", file=file, line=6, tactics=["rfl"])


async def test_a_sequence_stops_at_its_first_error(agent):
    tactics = ["constructor", "exact h.1", "exact h.1"]
    result = await agent.call("try_tactics", file=agent.file(TWO), line=4, tactics=tactics)
    split, wrong = result["tactics"]
    assert [goal.splitlines()[-1] for goal in split["goals"]] == ["⊢ q", "⊢ p"]
    assert (wrong["status"], wrong["audit"]) == ("error", None)
    assert "mismatch" in wrong["message"]
    assert result["notes"] == ["nothing was run after tactics[1], which fails"]


async def test_the_first_alternative_that_passes_is_written_after_the_sequence(agent, context):
    file = agent.file(TWO.replace("\n", "\r\n"))
    result = await agent.call(
        "try_tactics",
        file=file,
        declaration="N.two",
        tactics=["by\n    -- Split.\n    constructor\n    · exact h.2"],
        alternatives=["exact h.2", "skip", "exact h.1 -- The other half.", "simp [h]"],
        write=True,
    )
    assert statuses(result["alternatives"]) == ["error", "open", "closed", "closed"]
    audit = result["alternatives"][2]["audit"]
    assert (audit["outcome"], audit["complete"], result["written"]) == ("proved", True, True)
    assert result["alternatives"][3]["audit"] is None
    written = file.read_bytes().decode()
    assert ":= by\r\n  constructor\r\n  · exact h.2\r\n  exact h.1\r\nend N" in written
    assert stock_complaints(context, written) == ["2: declaration uses `sorry`"]


async def test_a_suggestion_takes_the_place_of_its_tactic(agent):
    file = agent.file("example (n : Nat) : n * 1 = n := by\n  sorry\n")
    (trial,) = (await agent.call("try_tactics", file=file, tactics=["simp?"]))["tactics"]
    assert trial["tactic"] == trial["audit"]["proof"] == "simp only [Nat.mul_one]"


async def test_tactics_must_serve_every_goal_that_the_sorry_closes(agent):
    file = agent.file("example (p : Prop) (h : p) : p ∧ True := by\n  constructor <;> sorry\n")
    result = await agent.call("try_tactics", file=file, alternatives=["exact h", "skip", "trivial"])
    assert statuses(result["alternatives"]) == ["error", "open", "closed"]
    assert len(result["alternatives"][1]["goals"]) == 2
    assert result["alternatives"][2]["audit"]["complete"]


async def test_closing_the_goal_is_not_enough(agent):
    text = "theorem t (n : Nat) : n + 1 = n := by\n  sorry\n"
    file = agent.file(text)
    result = await agent.call("try_tactics", file=file, tactics=["exact t n"], write=True)
    (trial,) = result["tactics"]
    assert (trial["status"], trial["audit"]["outcome"]) == ("closed", "rejected")
    assert (result["diff"], result["written"], file.read_text()) == ("", False, text)


async def test_tactics_that_cheat_run_code_or_never_end_are_stopped(agent):
    text = "import Lean\ntheorem a : 2 < 3 := sorry\ntheorem b : 2 < 3 := sorry\n"
    file, cheats = agent.file(text), ["sorry", "exact a", "native_decide", f"run_tac {WRITES}"]
    result = await agent.call("try_tactics", file=file, line=3, alternatives=cheats, write=True)
    assert statuses(result["alternatives"]) == ["refused"] * 4
    plan = f"have h : by_elab do {WRITES}; return .const `True []"
    result = await agent.call("prove_with_plan", file=file, line=3, plan=plan, write=True)
    assert "refused" in result["rejection"]
    endless = ["repeat skip"]
    result = await agent.call("try_tactics", file=file, line=3, tactics=endless, timeout=0.2)
    assert statuses(result["tactics"]) == ["timeout"]
    assert (file.read_text(), (agent.folder / "ran.txt").exists()) == (text, False)


async def test_an_agent_mends_its_plan_from_what_it_is_told(agent, context):
    # Subgoals are kept in the user's cache, under their theorem's name.
    file = agent.file(
        "@[irreducible] def g (n : Nat) := n\n"
        f"theorem t{uuid.uuid4().hex} : ∀ n, g n + n = 2 * n := by\n  sorry\n"
    )
    start = "intro n\nhave double : 2 * n = n + n\n"
    result = await agent.call("prove_with_plan", file=file, plan=start + "have h : g m = n")
    assert (result["hole"]["outcome"], result["steps"]) == ("rejected", [])
    assert "Unknown identifier `m`" in result["rejection"]

    plan = start + "have small : n < 1\nsimp\nhave same : g n = n"
    result = await agent.call("prove_with_plan", file=file, plan=plan, write=True)
    assert statuses(result["steps"]) == ["proven", "proven", "false", "stuck", "proven"]
    assert "n = 1" in result["steps"][2]["detail"]
    assert result["stuck_goal"] == "n : Nat\ndouble : 2 * n = n + n\n⊢ n < 1"
    assert result["steps"][3]["goal"] == "n : Nat\ndouble : 2 * n = n + n\n⊢ g n = n"
    assert result["notes"] == ["not a step of a plan, and so passed over: simp"]
    assert (result["hole"]["outcome"], result["written"]) == ("exhausted", False)
    assert "sorry" in result["hole"]["sketch"]

    plan = start + "have same : g n = n := by unfold g; rfl"
    result = await agent.call("prove_with_plan", file=file, plan=plan, write=True)
    assert (result["hole"]["outcome"], result["stuck_goal"]) == ("proved", None)
    assert result["steps"][1]["recalled"]
    assert stock_complaints(context, file.read_text()) == []


async def test_a_plan_that_is_not_needed_is_said_to_be(agent):
    file = agent.file(TWO)
    result = await agent.call("prove_with_plan", file=file, line=3, plan="have h : a = a")
    assert (result["hole"]["outcome"], result["steps"]) == ("proved", [])
    assert "not needed" in result["notes"][0]


@pytest.mark.parametrize(
    ("fields", "outcome", "detail"),
    [
        ({"code": "theorem t : 1 < 2 := by decide", "file": ""}, "proved", ""),
        ({"code": "axiom no : False\ntheorem t : 2 < 1 := no.elim"}, "rejected", "no"),
        ({"header": "def n := 1", "formal_statement": "example : n < 2 := by"}, "proved", ""),
        ({"formal_statement": "example : 2 < 1 := by"}, "rejected", "decide"),
        (
            {"formal_statement": "example : 2 < 1", "proof": " ∨ True := .inr ⟨⟩"},
            "rejected",
            "text that is not part of it",
        ),
        ({"code": f"#eval {WRITES}\nexample : True := trivial"}, "rejected", "refused"),
        (
            {"header": f"#eval {WRITES}", "formal_statement": "example : True := by"},
            "broken_statement",
            "refused",
        ),
        (
            {"header": "def n : Nat := sorry", "formal_statement": "example : 1 < 2 := by"},
            "proved",
            "",
        ),
        ({"formal_statement": "example : 1 < Nat.nothing := by"}, "broken_statement", "nothing"),
    ],
)
async def test_text_is_verified_and_none_of_it_may_run_code(agent, fields, outcome, detail):
    proof = {"proof": "decide"} if "formal_statement" in fields else {}
    result = await agent.call("verify", **{**proof, **fields})
    assert (result["outcome"], result["valid"]) == (outcome, outcome == "proved")
    assert detail in result["detail"]
    assert not (agent.folder / "ran.txt").exists()


async def test_a_file_is_trusted_to_run_but_is_audited(agent):
    file = agent.file('#eval IO.println "no JSON"\ntheorem t : 1 < 2 := by decide\n')
    assert (await agent.call("verify", file=file))["valid"]
    result = await agent.call("verify", file=agent.file(TWO))
    assert (result["valid"], "sorry" in result["detail"]) == (False, True)


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("prove", {"file": "Missing.lean"}, "Missing.lean: no such file"),
        ("prove", {"file": "."}, "not a file"),
        ("prove", {"file": "tacwright.toml"}, "not a .lean file"),
        ("prove", {"line": 9}, "no hole has line 9; its holes are 3:2 (N.one), 4:48 (N.two)"),
        ("prove", {"lines": 3}, "prove has no `lines`"),
        ("prove", {"timeout": 0}, "greater than 0"),
        ("try_tactics", {"tactics": ["rfl"]}, "2 holes match"),
        ("try_tactics", {"tactics": ["rfl", "-- Later."]}, "tactics[1]: it has no tactic"),
        ("try_tactics", {"write": True}, "nothing to write"),
        ("prove_with_plan", {"line": 3, "plan": "omega"}, "no step of the form"),
        ("verify", {"code": "example : True := trivial"}, "not `file`, `code`"),
        ("verify", {"file": "", "code": "import Missing"}, "an import cannot be loaded"),
    ],
)
async def test_bad_input_is_a_tool_error_that_says_why(agent, tool, arguments, message):
    assert message in await agent.error(tool, **{"file": agent.file(TWO), **arguments})
