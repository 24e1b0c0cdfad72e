"""Who may ask, how much, and what happens when either side goes away."""

import http.client
import json
import signal
import socket

import httpx2
import pytest
from support.commands import PATIENCE, has_ended, tacwright, wait_until
from support.service import ENDLESS, KEY, serving

from tacwright.core.errors import InputError, SetupError
from tacwright.server.http.settings import Address

GOOD = "example : True := trivial"
NO_KEY = {"TACWRIGHT_SERVER_KEY": "", "LEAN_SERVER_API_KEY": ""}


@pytest.fixture(scope="module")
def small(context):
    flags = ["--max-body", 0.01, "--max-batch", 3, "--max-queue", 4, "--max-states", 2]
    with serving("--jobs", 1, *flags, "--state-lifetime", 1, key=KEY) as served:
        yield served


def batch(*codes):
    snippets = [{"id": str(number), "code": code} for number, code in enumerate(codes)]
    return {"snippets": snippets, "timeout": PATIENCE}


def read(connection):
    with connection:
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        return reply.status, json.loads(reply.read())


def queue_reaches(server, size):
    wait_until(lambda: server.figure("tacwright_queue") == size)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "::ffff:192.0.2.1"])
def test_any_address_but_loopback_needs_a_key(host):
    with pytest.raises(InputError, match="needs an API key"):
        Address.allowed(host, 0, has_key=False)
    assert Address.allowed(host, 0, has_key=True)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_loopback_needs_none(host):
    assert Address.allowed(host, 0, has_key=False).place[0] in ("127.0.0.1", "::1")


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--host", "0.0.0.0"], "TACWRIGHT_SERVER_KEY"), (["--max-batch", "0"], "--max-batch: ")],
)
def test_the_command_refuses_to_start(tmp_path, flags, words):
    # With no project to be found, it would stop before listening even if it did not refuse.
    done = tacwright("serve", *flags, "--project", tmp_path, "--port", 0, env=NO_KEY)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="in use"):
        Address.allowed(*taken.getsockname(), has_key=False).listen()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "[::"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
    ],
)
def test_without_a_key_web_pages_get_no_answer(server, headers, status):
    assert server.http.post("/api/check", json=batch(GOOD), headers=headers).status_code == status


def test_with_a_key_all_but_health_and_docs_need_it(small):
    with httpx2.Client(base_url=small.http.base_url, trust_env=False, timeout=PATIENCE) as bare:
        for path in ("/api/check", "/verify", "/api/verify", "/api/prove", "/api/states"):
            assert bare.post(path, json=batch(GOOD)).status_code == 401
        assert bare.get("/metrics").status_code == 401
        assert bare.get("/metrics", headers={"Authorization": f"Bearer {KEY}!"}).status_code == 401
        assert bare.get("/metrics", headers={"Authorization": KEY}).status_code == 200
        assert bare.get("/health").json() == {"status": "ok"}
        assert "securitySchemes" in bare.get("/api/openapi.json").json()["components"]
    assert small.check(GOOD)["verdict"]["valid"]
    [worker] = small.workers()
    assert KEY not in worker.environ().values()


def test_a_large_body_is_refused_before_it_has_arrived(small):
    assert read(small.send("/api/check", b"", "Content-Length: 999999999"))[0] == 413
    chunk = b"4000\r\n" + b" " * 0x4000 + b"\r\n"
    assert read(small.send("/api/check", chunk, "Transfer-Encoding: chunked"))[0] == 413


def test_a_full_queue_refuses_at_once_and_a_hang_up_empties_it(small):
    with small.send("/api/check", batch(ENDLESS, ENDLESS, ENDLESS)):
        queue_reaches(small, 3)
        assert small.http.post("/api/check", json=batch(*[GOOD] * 4)).status_code == 413
        full = small.http.post("/api/check", json=batch(GOOD, GOOD))
        assert (full.status_code, full.headers["Retry-After"]) == (429, "1")
        assert small.http.get("/health").status_code == 200
    queue_reaches(small, 0)
    # There is one worker, so this ends only if the endless checks have.
    assert small.check(GOOD)["verdict"]["valid"]
    assert small.figure('tacwright_requests_total{route="/api/check",status="499"}') == 1


def test_states_are_bounded_and_expire(small):
    root = small.post("/api/states", formal_statement="example : True", timeout=PATIENCE)["state"]
    # A state does not expire under a step that runs or waits.
    step = f"/api/states/{root}/step"
    tactics = ("sleep 300; have a := trivial", "have b := trivial", "have c := trivial")
    slow, *others = [small.send(step, {"tactic": tactic}) for tactic in tactics]
    assert sorted(read(connection)[0] for connection in (slow, *others)) == [200, 429, 429]
    wait_until(lambda: small.figure("tacwright_states") == 0)
    assert small.http.post(step, json={"tactic": "skip"}).status_code == 404
    assert small.post("/api/states", formal_statement="example : True", timeout=PATIENCE)["state"]


def test_sigterm_finishes_what_was_accepted_and_leaves_no_worker(context):
    with serving("--jobs", 1) as served:
        served.check(GOOD)
        workers = served.workers()
        for worker in workers:
            worker.suspend()
        waiting = served.send("/api/check", batch(GOOD, GOOD))
        queue_reaches(served, 2)
        served.process.terminate()
        assert "Finishing the queue (2)" in served.process.stderr.readline()
        for worker in workers:
            worker.resume()
        status, reply = read(waiting)
        assert status == 200
        assert [result["verdict"]["valid"] for result in reply["results"]] == [True, True]
        assert served.process.wait(PATIENCE) == 0
        assert all(map(has_ended, workers))


def test_a_second_signal_drops_the_queue(context):
    with serving("--jobs", 1) as served:
        waiting = served.send("/api/check", batch(ENDLESS))
        wait_until(served.workers)
        workers = served.workers()
        served.process.terminate()
        served.process.stderr.readline()
        served.process.send_signal(signal.SIGINT)
        assert read(waiting)[0] == 503
        assert served.process.wait(PATIENCE) == 130
        assert all(map(has_ended, workers))
