"""Placement, the line between driver and host, and the rest that needs no cluster."""

import asyncio
import sqlite3
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from ray.exceptions import RayError
from support.projects import write_files

from tacwright import TacwrightError
from tacwright.core.plans import Status, SubgoalKey
from tacwright.core.usage import Usage
from tacwright.executors.cluster.connect import RayNode
from tacwright.executors.cluster.dispatch import Dispatcher
from tacwright.executors.cluster.fingerprint import EnvironmentFingerprint, Paths, fingerprint_of
from tacwright.executors.cluster.fleet import allot
from tacwright.executors.cluster.placement import HostHandle, Placement
from tacwright.executors.cluster.replica import ModelRef
from tacwright.executors.cluster.replicas import Replicas
from tacwright.executors.cluster.subgoals import SubgoalReplica, history, make
from tacwright.executors.cluster.wire import Lost, Peer
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.store import SubgoalTables


def placed(*jobs):
    placement = Placement()
    for number, count in enumerate(jobs):
        placement.add(HostHandle(str(number), count, Peer()))
    return placement, *placement.hosts


async def queued(placement, headers):
    tasks = [asyncio.create_task(placement.take(header)) for header in headers]
    await asyncio.sleep(0)
    return tasks


async def test_work_waits_for_room_and_then_goes_where_its_imports_are():
    placement, a, b = placed(1, 1)
    assert [await placement.take(header) for header in "AB"] == [a, b]
    wants_a, wants_b, new = await queued(placement, "ABC")
    assert not any(task.done() for task in (wants_a, wants_b, new))
    placement.give_back(b)
    assert await wants_b is b
    placement.give_back(b)
    assert await new is b
    placement.add(joined := HostHandle("c", 1, Peer()))
    assert await wants_a is joined


async def test_only_quick_work_is_sent_ahead():
    placement, a = placed(1)
    for seconds, sent in ((60.0, False), (0.01, True)):
        for _ in range(1000):
            a.count(seconds)
        assert (a.ahead > 0) is sent
    await queued(placement, "A" * 1000)
    assert 1 < a.load <= 65


async def test_a_seat_is_not_lost_to_work_that_is_cancelled():
    placement, a = placed(1)
    await placement.take("A")
    early, late, last = await queued(placement, "AAA")
    early.cancel()
    placement.give_back(a)
    late.cancel()
    assert (await last, a.load) == (a, 1)


async def test_a_prover_stays_at_home_while_there_is_room():
    placement, a, b = placed(2, 2)
    assert [placement.squeeze("A", b) for _ in range(5)] == [b, b, a, a, b]


async def test_calls_are_cancelled_and_an_answer_from_a_lost_host_is_not_heard():
    driver, host = Peer(), Peer()

    async def serve(request, wait):
        await asyncio.sleep(wait)
        return "done"

    host.methods["serve"] = serve
    slow, quick = driver.ask("serve", 3600), driver.ask("serve", 0)
    slow.cancel()
    host.deliver(driver.collect())
    await host.has_mail.wait()
    assert host.serving == {}
    driver.close()
    driver.deliver(host.collect())
    for call in (quick, driver.ask("serve", 0)):
        with pytest.raises(Lost):
            await call.wait()


async def test_a_batch_that_overtakes_another_waits_for_it():
    driver, host, heard, batches = Peer(), Peer(), [], []
    host.listeners["word"] = heard.append
    for word in "abc":
        driver.tell("word", word)
        batches.append(driver.collect())
    for batch in reversed(batches):
        assert heard == []
        host.deliver(batch)
    assert heard == ["a", "b", "c"]


def test_workers_go_where_cpus_and_memory_are_free():
    def node(name, memory=80, free_cpus=8, free_memory=80):
        return RayNode(name, name, 8, memory, 0, free_cpus, free_memory)

    nodes = [node("held", free_cpus=0), node("part", free_memory=35), node("small", 20), node("z")]
    assert allot(nodes, Counter(), 10, None) == [0, 3, 2, 8]
    assert allot(nodes, Counter({node("small", 20): 2}), 10, 9) == [0, 3, 0, 4]


async def test_a_request_outlives_a_node_with_many_replicas():
    async def dead(*_):
        raise RayError

    async def alive(*_):
        return "answer", Usage()

    def actor(ask):
        return SimpleNamespace(ask=SimpleNamespace(remote=ask))

    reported = asyncio.Queue()
    dispatcher = Dispatcher(reported.put_nowait)
    dispatcher.update({number: actor(dead) for number in range(8)}, None)
    asking = asyncio.create_task(dispatcher.ask(ModelRef("generate", "m"), (), Usage()))
    await reported.get()
    dispatcher.update({8: actor(alive)}, None)
    assert await asking == "answer"


async def test_models_move_to_a_gpu_and_never_back(monkeypatch):
    cpu, gpu = (RayNode(name, name, 1, 1, gpus, 1, 1) for gpus, name in enumerate(["cpu", "gpu"]))
    living = set()
    monkeypatch.setattr("ray.kill", living.remove)
    monkeypatch.setattr(
        "tacwright.executors.cluster.replicas.start_actor",
        lambda _, node, **__: living.add(node) or node,
    )
    fleet = SimpleNamespace(on_join=[], placement=Placement(), working_nodes=lambda: [cpu])
    fleet.spawn = lambda work: work.close()
    replicas = Replicas(fleet, print)
    for nodes, had, where in (([cpu], False, cpu), ([cpu, gpu], True, gpu), ([cpu], True, gpu)):
        fleet.nodes, fleet.has_had_gpus = nodes, had
        await replicas._reconcile()
        assert living == {where}


async def test_a_copy_of_the_subgoal_store_follows_it():
    store = SubgoalTables(sqlite3.connect(":memory:"))
    old, new = SubgoalKey("old", "old"), SubgoalKey("new", "new")
    store.note(old, "have h : A", Status.PROVEN, "simp")
    store.keep_plan("plan", "have h : A")
    changes = []
    one, other = (SubgoalReplica(history(store), changes.append) for _ in range(2))
    assert (one.proofs(old, 1), one.plan("plan"), changes) == (["simp"], "have h : A", [])
    other.cache = SubgoalCache(other)
    with other.cache.proving(new, "have k : B") as beaten:
        one.note(new, "have k : B", Status.PROVEN, "omega")
        other.apply(changes[-1])
        assert beaten.result() == "omega"
    for change in changes:
        make(change, store)
    assert store.proofs(new, 1) == ["omega"]


def test_revisions_and_builds_are_compared():
    driver = EnvironmentFingerprint({"the revision of mathlib": "abc"}, {"A.lean": "1"}, {"A": "7"})
    assert (
        EnvironmentFingerprint(driver.facts, driver.sources, {"A": "7", "B": "8"}).differences(
            driver
        )
        == []
    )
    assert EnvironmentFingerprint(
        {"the revision of mathlib": "def"}, driver.sources, {}
    ).differences(driver) == ["the revision of mathlib is def there and abc here"]
    assert EnvironmentFingerprint(driver.facts, driver.sources, {"A": "6"}).differences(driver) == [
        "it has another build, or none, of A (run `lake build`)"
    ]


def test_the_builds_of_dependencies_are_compared(context, tmp_path):
    def fingerprint(name, files):
        library = write_files(tmp_path / name, files)
        return fingerprint_of(replace(context, search_path=(str(library), *context.search_path)))

    built = {"Dep/A.olean": "", "Dep/A.trace": '{"depHash": "1"}', "Dep/ByHand.olean": "1"}
    driver = fingerprint("driver", built)
    assert fingerprint("same", built).differences(driver) == []
    for name, files in {
        "unbuilt": {},
        "stale": built | {"Dep/A.trace": '{"depHash": "2"}', "Dep/ByHand.olean": "2"},
    }.items():
        assert fingerprint(name, files).differences(driver) == [
            "it has another build, or none, of Dep.A, Dep.ByHand (run `lake build`)"
        ]


def test_paths_are_translated(tmp_path):
    home = tmp_path.resolve()
    write_files(home, {f"{name}/lakefile.toml": "" for name in ("ours", "other", "linked")})
    (home / "ours/.lake/packages").mkdir(parents=True)
    (home / "ours/.lake/packages/dep").symlink_to(home / "linked")
    (home / "theirs/.lake/packages/dep").mkdir(parents=True)
    ours, theirs = Paths(home / "lean", home / "ours"), Paths(Path("/opt/lean"), home / "theirs")
    for here, there in {
        "lean/src/lean/Init.lean": Path("/opt/lean/src/lean/Init.lean"),
        "ours/A/B.lean": home / "theirs/A/B.lean",
        "linked/C.lean": home / "theirs/.lake/packages/dep/C.lean",
    }.items():
        assert theirs.file(ours.place(home / here, None)) == there
    assert ours.place(home / "other/D.lean", home / "ours") is None
    with pytest.raises(TacwrightError, match="a cluster's run has only one"):
        ours.place(home / "other/D.lean", None)
