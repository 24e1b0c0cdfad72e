"""One executor on two nodes, each with a copy of the project and a key of its own."""

import asyncio
import itertools
import json
import shutil
import threading
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.cluster import fail, node, whereabouts
from support.plans import CLIMB, FIRST, GOOD, SECOND
from support.projects import lake_build, write_files
from support.servers import ScriptedServer

from tacwright import Outcome, TacwrightError
from tacwright.core.plugin import with_plugins
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings, Settings
from tacwright.evaluation.schedule import Watcher
from tacwright.executors.choose import open_executor
from tacwright.learning.searches import Searcher
from tacwright.runs.reader import read_run

FILES = {
    "lakefile.toml": 'name = "shop"\n[[lean_lib]]\nname = "Shop"\nglobs = ["Shop.+"]\n'
    "leanOptions = { autoImplicit = false }\n",
    "Shop/Base.lean": "def price := 3\n",
}
KEYS = {name: f"the-long-secret-key-of-{name}" for name in "ab"}
SERVED = {"format": "bfs-prover", "timeout": 3600, "width": 2}


@pytest.fixture(scope="module")
async def cluster(context, tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster").resolve()
    lake_build(context, write_files(home / "driver", FILES), "Shop")
    for name in KEYS:
        shutil.copytree(home / "driver", home / name)

    def own(name):
        return {"TACWRIGHT_NODE_PROJECT": home / name, "TACWRIGHT_API_KEY": KEYS[name]}

    notes = []
    # Ray takes a node's word for its GPUs, and a model that finds none uses the CPU.
    with node("a", **own("a")) as a, node("b", a, 1, **own("b"), CUDA_VISIBLE_DEVICES="0") as b:
        settings = Settings(ray=b.address(), project=home / "driver")
        opened, done = asyncio.Future(), asyncio.Event()

        async def hold():  # A fixture is torn down in another task than it was set up in.
            async with open_executor(settings, None, notes.append) as executor:
                while executor.jobs < 2:
                    await asyncio.sleep(0.1)
                opened.set_result(executor)
                await done.wait()

        holder = asyncio.create_task(hold())
        await asyncio.wait([opened, holder], return_when=asyncio.FIRST_COMPLETED)
        executor = await (opened if opened.done() else holder)
        yield SimpleNamespace(executor=executor, home=home, notes=notes)
        done.set()
        await holder


async def search(cluster, folder, problems, watcher=None, **settings):
    watch = lambda: nullcontext(watcher or Watcher())  # noqa: E731
    searcher = Searcher(cluster.executor, watch, cluster.notes.append)
    await searcher.search(folder, problems, EvalSettings(**settings))
    with read_run(folder) as run:
        return [standing.results for standing in run.standings()]


def sums(count):
    return [Problem(f"p{n}", "", f"theorem p (x : Nat) : x + {n} = {n} + x := by") for n in count]


def asker(request):
    return request.headers["authorization"][-1]


async def test_a_file_is_found_in_each_nodes_own_project(cluster):
    source = cluster.home / "driver" / "Shop" / "Base.lean"
    asked = (cluster.executor.with_lean(whereabouts, f"import M{n}", source) for n in range(2))
    found = dict(await asyncio.gather(*asked))
    assert found == {name: (cluster.home / name, "Shop.Base") for name in KEYS}


async def test_a_problem_has_its_files_options_and_imports(cluster, tmp_path):
    source = cluster.home / "driver" / "Shop" / "Base.lean"
    statement = "theorem t (h : n = price) : price = n := by"
    problems = [
        Problem("strict", "import Shop.Base\n", statement, source=source),
        Problem("lax", "import Shop.Base\n", statement),
    ]
    results = await search(cluster, tmp_path, problems, policy="portfolio", timeout=3600)
    assert [result.outcome for (result,) in results] == [Outcome.BROKEN_STATEMENT, Outcome.PROVED]
    assert cluster.executor.cpu_seconds > 0
    assert cluster.executor.runtime.pool.workers == []


async def test_the_same_imports_go_to_the_same_node(cluster):
    await asyncio.gather(*(cluster.executor.with_lean(whereabouts, f"import {m}") for m in "AB"))
    went = {(m, (await cluster.executor.with_lean(whereabouts, f"import {m}"))[0]) for m in "ABBAB"}
    assert len(went) == len({name for _, name in went}) == 2


async def test_an_error_on_a_node_is_raised_here(cluster):
    with pytest.raises(KeyError, match="on purpose"):
        await cluster.executor.with_lean(fail, "")


async def test_nodes_ask_a_server_within_one_limit_and_passes_share_a_memo(cluster, tmp_path):
    with ScriptedServer(lambda _: ["rfl", "omega"], delay=0.05) as server:
        settings = {"policy": server.spec(), "requests": 1, "concurrency": 4, "passes": 2}
        results = await search(cluster, tmp_path, sums(range(1, 9)), **settings, **SERVED)
    assert {result.outcome for passes in results for result in passes} == {Outcome.PROVED}
    assert (server.most_at_once, set(map(asker, server.requests))) == (1, {"a", "b"})
    with read_run(tmp_path) as run:
        assert all(edge.remembered for edge in run.trace(1, 1).nodes[0].edges)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"secret-key" not in stored + "".join(cluster.notes).encode()


async def test_nodes_run_python_code_by_name_or_as_an_object(cluster, tmp_path, monkeypatch):
    (tmp_path / "on_a_node.py").write_text(
        "import os\ndef policy(goals):\n    return [f\"omega -- {os.environ['NODE_NAME']}\"]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    tactic, lock = "grind", threading.Lock()

    async def result(name, policy):
        settings = with_plugins({"policy": policy, "strategy": "mcts", "tactic_timeout": 600})
        return (await search(cluster, tmp_path / name, sums([1]), **settings))[0][0]

    named = await result("named", "python:on_a_node:policy")
    assert named.proof.strip() in ("omega -- a", "omega -- b")
    assert (await result("given", lambda goals: [tactic])).proof.strip() == tactic
    with pytest.raises(TacwrightError, match="1 model_error"):
        await result("raises", lambda goals: 1 / 0)
    with pytest.raises(TacwrightError, match="cannot be sent to the cluster"):
        await result("locked", lambda goals: lock)


async def test_an_endless_attempt_is_stopped(cluster):
    numbers = itertools.count()
    with ScriptedServer(lambda _: f"have h{next(numbers)} : True := trivial") as server:
        settings = EvalSettings(policy=server.spec(), **SERVED)
        async with cluster.executor.provers(settings) as provers:
            case = provers.open(*sums([1]))
            result, _ = await case.attempt(0, lambda: len(server.requests) > 2, print)
            case.close()
    assert result.outcome is Outcome.TIMEOUT
    assert result.seconds < SERVED["timeout"]


async def test_the_provers_of_one_theorem_span_nodes(cluster, tmp_path):
    """Each node is told the proof of one step, so neither can do it alone."""
    knows = {"a": FIRST.partition(" : ")[2], "b": SECOND.partition(" : ")[2]}

    def script(request):
        return "exact hf _" if f"⊢ {knows[asker(request)]}" in request.prompt else "omega"

    seen = []
    watcher = Watcher()
    watcher.planned = lambda entry, number, planning: seen.append(planning)
    plan = write_files(tmp_path, {"plan.lean": GOOD}) / "plan.lean"
    with ScriptedServer(script) as server:
        settings = {"policy": server.spec(), "plan": plan, "provers": 2, "concurrency": 1}
        ((result,),) = await search(
            cluster, tmp_path / "run", [CLIMB], watcher, **settings, **SERVED
        )
    assert (result.outcome, result.strategy) == (Outcome.PROVED, "planned")
    assert {"proving", "proven"} <= {s.status for p in seen for s in p.plans[0].subgoals}
    with read_run(tmp_path / "run") as run:
        query = "SELECT statement FROM subgoals WHERE proof = 'exact hf _'"
        assert sorted(run.database.execute(query)) == [(FIRST,), (SECOND,)]
        nodes = run.trace(1, 0).nodes
    searched = {n.goals[0].rpartition("⊢ ")[2] for n in nodes if n.goals and n.best is not None}
    assert searched >= set(knows.values())


async def test_each_checkpoint_replaces_the_last_in_the_model_actor(cluster, tmp_path, monkeypatch):
    from support.tiny_models import Tiny, byte_tokenizer

    monkeypatch.setattr("tacwright.executors.cluster.replicas.CHUNK_BYTES", 50_000)
    policy = Tiny(tmp_path / "policy", tokenizer=byte_tokenizer())
    critic = Tiny(tmp_path / "critic", tokenizer=byte_tokenizer(), scorer=True)
    assert Path(policy.folder, "model.safetensors").stat().st_size > 100_000
    metadata = {"version": 1, "format": "bfs-prover"}
    Path(policy.folder, "tacwright.json").write_text(json.dumps(metadata))
    problems = [Problem(f"p{n}", "", f"theorem p{n} : 1 = 1 := by") for n in range(4)]
    settings = {"policy": policy.folder, "width": 1, "temperature": 0, "max_tokens": 9}
    settings |= {"critic": critic.folder, "strategy": "critic", "timeout": 3600}
    for tactic in ("rfl", "decide"):
        policy.teach([("⊢ 1 = 1:::", tactic)], steps=60)
        results = await search(cluster, tmp_path / tactic, problems, **settings)
        assert {result.proof.strip() for (result,) in results} == {tactic}
        assert all(r.completion_tokens and 0 < r.model_seconds <= r.seconds for (r,) in results)
    Path(policy.folder, "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(TacwrightError, match=rf"^{policy.folder}: it cannot be loaded.*node b"):
        await search(cluster, tmp_path / "damaged", problems, **settings)
