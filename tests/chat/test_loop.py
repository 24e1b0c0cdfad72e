"""`--model`, with scripted replies and real Lean. Searches are held to a few expansions."""

import json

import pytest
from support.commands import json_lines, tacwright, write_records
from support.servers import Choice, ScriptedServer, error
from support.stock import stock_complaints

from tacwright import TacwrightError, prove_async

DEFINITIONS = """def rev : List Nat → List Nat
  | [] => []
  | x :: xs => rev xs ++ [x]
def onto : List Nat → List Nat → List Nat
  | [], acc => acc
  | x :: xs, acc => onto xs (x :: acc)
"""
STATEMENT = "theorem onto_nil (xs : List Nat) : onto xs [] = rev xs"
FILE = f"{DEFINITIONS}{STATEMENT} := by\n  sorry\n"
GENERAL = "theorem general (ys acc : List Nat) : onto ys acc = rev ys ++ acc := by\n  "
INDUCTION = "induction ys generalizing acc <;> simp_all [onto, rev]"
HARD = "theorem hard (ys : List Nat) : rev (rev ys) = ys := by\n  sorry\n"
BOUNDED = {"expansions": 1, "width": 30, "timeout": 6000, "search_timeout": 600, "jobs": 1}
FLAGS = [word for name, value in BOUNDED.items() for word in (f"--{name.replace('_', '-')}", value)]


def reply(proof, *lemmas, idea=""):
    note = f"-- Idea: {idea}\n" if idea else ""
    code = "\n".join([*lemmas, f"{STATEMENT} := by\n  {proof}"])
    return f"Thus:\n```lean\n{note}{code}\n```"


GOOD = reply("simp [general]", GENERAL + INDUCTION)
USELESS = reply("exact nothing")


@pytest.fixture
def talk(context, tmp_path):
    async def run(replies, text=FILE, **options):
        """The last reply is given again and again."""
        waiting = list(replies)
        (tmp_path / "A.lean").write_text(text, "utf-8")
        with ScriptedServer(lambda _: waiting.pop(0) if waiting[1:] else waiting[0]) as server:
            options = {**BOUNDED, "model": server.spec(), **options}
            (result,) = await prove_async(tmp_path / "A.lean", **options)
        if all(hole.proof for hole in result.holes):
            assert stock_complaints(context, result.edited) == []
        return result.holes, [request.messages[-1]["content"] for request in server.requests]

    return run


async def test_easy_and_false_holes_cost_no_request(talk):
    text = "theorem easy (n : Nat) : n + 0 = n := sorry\ntheorem no (n : Nat) : n < 3 := sorry\n"
    holes, prompts = await talk([USELESS], text)
    assert [(h.outcome, h.requests) for h in holes] == [("proved", 0), ("disproved", 0)]
    assert prompts == []


async def test_a_lemma_with_a_sorry_is_proved_by_search_with_no_second_request(talk):
    lemma = f"{GENERAL}induction ys generalizing acc with\n  | nil => sorry\n  | cons y ys ih => "
    (hole,), (prompt,) = await talk([reply("simp [general]", lemma + "simp [onto, rev, ih]")])
    assert (hole.outcome, hole.requests) == ("proved", 1) and hole.prompt_tokens > 0
    assert "| x :: xs, acc => onto xs (x :: acc)" in prompt and "⊢ onto xs [] = rev xs" in prompt


async def test_a_turn_has_the_last_proof_in_full_and_the_others_as_notes(talk):
    false = "theorem swapped (ys acc : List Nat) : onto ys acc = acc ++ rev ys := by\n  sorry"
    replies = [
        reply("simp [swapped]", false, idea="swap them"),
        reply("exact List.apend_nil"),
        GOOD,
    ]
    (hole,), (first, second, third) = await talk(replies)
    assert hole.outcome == "proved"
    assert "is FALSE: it fails for" in second and "have swapped" in second
    assert "<error>List.apend_nil</error>" in third and "List.append_nil {α" in third
    assert "1. swap them: `onto ys acc = acc ++ rev ys` is false" in third
    assert "have swapped" not in third and "Shown to be false" in third
    stable = first[: first.index("⊢")]
    assert second.startswith(stable) and third.startswith(stable)


@pytest.mark.parametrize("role", ["model", "planner"])
async def test_a_model_is_told_where_the_search_got_stuck(context, tmp_path, role):
    (tmp_path / "A.lean").write_text(FILE, "utf-8")
    with ScriptedServer(lambda _: "No idea.") as server:
        options = {**BOUNDED, "width": None, "turns": 1, "plan_requests": 1, role: server.spec()}
        await prove_async(tmp_path / "A.lean", **options)
    stuck = server.requests[0].prompt.partition("got stuck:")[2]
    assert "⊢ onto" in stuck.partition("This leaves:")[2]


async def test_the_prompt_stops_growing(talk):
    replies = [reply(f"exact nothing{n}", idea=f"idea {n}") for n in range(10, 22)]
    (hole,), prompts = await talk(replies, turns=12)
    assert hole.outcome == "exhausted" and "--turns" in hole.detail and len(prompts) == 12
    assert len(prompts[-1]) <= len(prompts[-4]) + 4 and "idea 10" not in prompts[-1]


async def test_a_proved_lemma_is_offered_to_later_turns_and_later_runs(talk):
    false = "theorem no (ys : List Nat) : rev ys = ys := by\n  sorry"
    wrong = "theorem bad (ys : List Nat) : ys = rev ys := by\n  exact (no ys).symm"
    first = reply("rw [← bad]\n  sorry", GENERAL + INDUCTION, false, wrong)
    (hole,), prompts = await talk([first, "No idea."], turns=2)
    proved = prompts[1].partition("Proved already")[2].partition("```\n\n")[0]
    assert "have general (ys acc" in proved and "bad" not in proved
    assert hole.outcome == "exhausted" and "is FALSE: it fails for" in prompts[1]
    (hole,), (prompt,) = await talk([reply("rw [general]\n  exact List.append_nil _")])
    assert hole.outcome == "proved" and "Proved already" in prompt and "have general" in hole.proof


async def test_a_stuck_gap_becomes_a_problem_of_its_own_to_a_bounded_depth(talk):
    snoc = "theorem snoc (zs : List Nat) (z : Nat) : rev (zs ++ [z]) = z :: rev zs := by\n  "
    snoc += "induction zs <;> simp_all [rev]"
    inner = f"```lean\n{snoc}\ntheorem subgoal : _ := by\n  induction ys <;> simp_all [rev]\n```"
    text = f"{DEFINITIONS}theorem pair (xs : List Nat) : rev (rev xs) = xs ∧ xs = xs := sorry\n"
    outer = f"```lean\n{HARD}theorem pair : _ := by\n  exact ⟨hard xs, rfl⟩\n```"
    (hole,), prompts = await talk([outer], text, depth=0, turns=2)
    assert hole.outcome == "exhausted" and not any("theorem subgoal" in one for one in prompts)
    assert "have hard" in hole.sketch and hole.open_goals[0].endswith("⊢ rev (rev ys) = ys")
    (hole,), (_, asked) = await talk([outer, inner], text)
    assert hole.outcome == "proved" and "theorem subgoal (xs ys : List Nat)" in asked
    (hole,), prompts = await talk([outer], text, remember=False)
    assert (hole.outcome, len(prompts)) == ("proved", 1)


async def test_a_pooled_fact_does_not_get_into_a_later_induction(talk):
    first = reply("have h : xs.length = xs.length := rfl\n  exact nothing h")
    step = "have h := general xs []\n  rw [h]\n  sorry"
    (hole,), prompts = await talk([first, reply(step, GENERAL + INDUCTION)])
    assert "have h : xs.length" in prompts[1].partition("Proved already")[2]
    assert hole.outcome == "proved" and "length" not in hole.proof


async def test_a_lemma_that_the_run_has_proved_reaches_later_prompts(context, tmp_path):
    def script(request):
        if "⊢ onto ys acc" in request.prompt:
            return f"```lean\n{INDUCTION}\n```"
        return reply("simp [general]") if "theorem general" in request.prompt else "No idea."

    second = "theorem both (xs : List Nat) : onto xs [] = rev xs ∧ rev (rev xs) = xs := sorry\n"
    (tmp_path / "A.lean").write_text(f"{DEFINITIONS}{GENERAL}sorry\n{second}", "utf-8")
    with ScriptedServer(script) as server:
        options = {**BOUNDED, "model": server.spec(), "turns": 1, "policy": "portfolio"}
        await prove_async(tmp_path / "A.lean", **options)
    asked = [request.prompt for request in server.requests if "theorem both" in request.prompt]
    assert "theorem general (ys acc" in asked[-1]


async def test_a_limit_that_the_server_refuses_is_taken_back(context, tmp_path):
    replies = iter([Choice("```lean\nsimp [", truncated=True), GOOD])

    def script(request):
        is_over = request.body["max_tokens"] > 8192
        return (
            error(400, "the valid range of that value is [1, 8192]") if is_over else next(replies)
        )

    (tmp_path / "A.lean").write_text(FILE, "utf-8")
    with ScriptedServer(script) as server:
        (result,) = await prove_async(tmp_path / "A.lean", model=server.spec(), **BOUNDED)
    assert (result.holes[0].outcome, len(server.requests)) == ("proved", 3)


async def test_a_hole_inside_a_proof_is_shown_in_its_declaration_with_names(talk):
    text = f"{DEFINITIONS}theorem t : ∀ xs, onto xs [] = rev xs := by\n  intro _\n  sorry\n"
    (hole,), (prompt,) = await talk([GOOD.replace("simp [general]", "simp [general xs]")], text)
    assert "sorry /- the goal is here -/" in prompt and "✝" not in prompt.partition("theorem:")[2]
    assert hole.outcome == "proved"


@pytest.mark.parametrize(
    ("bound", "count"),
    [
        ({"hole_requests": 2}, 2),
        ({"run_requests": 3}, 3),
        ({"hole_tokens": 99}, 0),
        ({"run_tokens": 99}, 0),
    ],
)
async def test_each_bound_ends_the_asking_and_is_named(talk, bound, count):
    (hole,), prompts = await talk([USELESS], **bound)
    assert (hole.outcome, hole.requests, len(prompts)) == ("exhausted", count, count)
    assert f"(--{next(iter(bound)).replace('_', '-')})" in hole.detail


async def test_a_repair_asks_only_for_the_whole_proof(talk):
    broken = f"{DEFINITIONS}{STATEMENT} := by\n  induction xs\n  · rfl\n  · exact gone\n"
    (hole,), (prompt,) = await talk([GOOD], broken, repair=True)
    assert (hole.outcome, hole.requests) == ("proved", 1) and STATEMENT in prompt


async def test_on_the_repl_the_model_still_hears_of_its_error(talk, repl):
    (hole,), (_, second) = await talk([USELESS, GOOD], repl=repl)
    assert hole.outcome == "proved" and "onto" in second and "`nothing`" in second


async def test_a_holes_bound_is_for_all_of_its_passes(talk):
    (hole,), prompts = await talk([USELESS], passes=3, hole_requests=4, assume_sorried=True)
    assert hole.requests == len(prompts) == 4


async def test_a_small_context_and_a_long_thought_are_made_room_for(context, tmp_path):
    def script(request):
        if "Lemmas that exist" in request.prompt and "cut for length" not in request.prompt:
            return error(400, "This model's maximum context length is 4096 tokens: prompt too long")
        return GOOD if request.body["max_tokens"] > 8192 else Choice("<think>", truncated=True)

    (tmp_path / "A.lean").write_text(FILE, "utf-8")
    with ScriptedServer(script) as server:
        options = {"model": server.spec(), **BOUNDED}
        (result,) = await prove_async(tmp_path / "A.lean", transcript=tmp_path / "talk", **options)
    assert result.holes[0].outcome == "proved" and "reached its limit" in server.requests[-1].prompt
    (again,) = await prove_async(tmp_path / "A.lean", replay=tmp_path / "talk", **options)
    assert again.edited == result.edited


def test_a_run_names_its_host_first_and_is_replayed_with_no_server(tmp_path):
    (tmp_path / "A.lean").write_text(FILE, "utf-8")
    replies = iter([USELESS, GOOD])
    with ScriptedServer(lambda _: next(replies)) as server:
        command = "prove", "A.lean", "--json", "--model", server.spec(), *FLAGS
        first = tacwright(*command, "--transcript", "talk", cwd=tmp_path)
    host = server.url.split("/")[2]
    assert first.stderr.startswith(f"Goals and other text from your project will be sent to {host}")
    saved = [json.loads(file.read_text("utf-8")) for file in sorted(tmp_path.glob("talk/*"))]
    assert [one["prompt"] for one in saved] == [request.messages for request in server.requests]
    assert [one["completions"][0]["text"] for one in saved] == [USELESS, GOOD]
    again = tacwright(*command, "--replay", "talk", "--context-tokens", 900, cwd=tmp_path)
    for done in (first, again):
        (hole,) = json_lines(done.stdout)
        assert (hole["outcome"], hole["requests"]) == ("proved", 2)
        assert "Models got 2 requests" in done.stderr
    assert "will be sent" not in again.stderr
    (other,) = json_lines(tacwright(*command, "--replay", "talk", "--seed", 1, cwd=tmp_path).stdout)
    assert other["outcome"] == "model_error" and "has no reply" in other["detail"]


async def test_a_bad_transcript_is_named(talk, tmp_path):
    with pytest.raises(TacwrightError, match="there is no transcript"):
        await talk([GOOD], replay=tmp_path / "none")
    with pytest.raises(TacwrightError, match="need a model"):
        await talk([GOOD], model=None, transcript=tmp_path / "none")
    (tmp_path / "1.json").write_text('{"version": 2}')
    with pytest.raises(TacwrightError, match=r"1\.json: it is no part of a transcript: version"):
        await talk([GOOD], replay=tmp_path)


def test_a_benchmark_stops_at_the_runs_bound_and_resumes(tmp_path):
    record = {"name": "onto_nil", "header": DEFINITIONS, "formal_statement": f"{STATEMENT} := by"}
    write_records(tmp_path / "d.jsonl", [record])
    replies = iter([USELESS, GOOD])
    with ScriptedServer(lambda _: next(replies)) as server:
        command = "eval", "d.jsonl", "--run", "run", "--model", server.spec(), *FLAGS
        stopped = tacwright(*command, "--run-requests", 1, cwd=tmp_path)
        assert stopped.returncode == 2 and "(--run-requests)" in stopped.stderr
        assert tacwright(*command, cwd=tmp_path).returncode == 0
    assert (
        json_lines(tacwright("report", "run", "--json", cwd=tmp_path).stdout)[-1]["solved"]["rate"]
        == 1
    )


async def test_a_prover_has_its_failing_blocks_mended_and_hears_of_every_error(talk, tmp_path):
    damaged = reply(
        "rw [general]\n  ring",
        GENERAL + "induction ys generalizing acc with\n  | cons y ys ih => simp [onto, rev, ih]",
    )
    two = reply("have a : rev (rev xs) = xs := gone\n  have b : rev xs = xs := by rfl\n  exact b")
    (tmp_path / "A.lean").write_text(FILE, "utf-8")
    replies = iter([two, damaged])
    with ScriptedServer(lambda _: next(replies)) as server:
        options = {"prover": server.spec(), "format": "chat", "repairs": 1, **BOUNDED}
        (result,) = await prove_async(tmp_path / "A.lean", **options)
    assert result.holes[0].outcome == "proved" and "have general" in result.edited
    told = server.requests[1].messages[-1]["content"]
    assert (
        "<error>gone</error>" in told and "<error>rfl</error>" in told and "⊢ rev xs = xs" in told
    )
