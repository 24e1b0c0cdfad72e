import pyarrow.parquet as pq
import pytest
from support.commands import tacwright, write_records
from support.runs import make_run, result
from support.servers import ScriptedServer
from support.stock import stock_messages

from tacwright import TacwrightError, evaluate, report
from tacwright.core.problem import Problem

FALSE = "(n : Nat) {m : Nat} (h : m < n) : n = 0 := by"
STATEMENTS = {
    "true": ("def two := 2", "theorem two_le (n : Nat) : n ≤ n + two := by"),
    "false": ("namespace A\nvariable (unused : Int)", f"theorem B.wrong {FALSE}"),
    "quoted": ("", f"theorem «a b» {FALSE}"),
    "nameless": ("", f"-- an example\nexample {FALSE}"),
}
REFUTATION = "intro all\nexact absurd (@all 1 0 (by decide)) (by decide)"


def test_stock_lean_accepts_the_exports(tmp_path, context):
    rows = [{"id": i, "header": h, "formal_statement": s} for i, (h, s) in STATEMENTS.items()]
    dataset = write_records(tmp_path / "set.jsonl", rows)

    def script(request):
        return REFUTATION if "¬" in request.prompt else "omega"

    with ScriptedServer(script) as server:
        model = {"policy": server.spec(), "format": "bfs-prover", "width": 1}
        summary = evaluate(dataset, run=tmp_path / "run", jobs=1, disprove=True, **model)
    assert (summary["proved"], summary["disproved"]) == (1, 3)
    exports = ("--export-lean", "out", "--export-parquet", "proofs.parquet")
    assert tacwright("report", "run", "--no-html", *exports, cwd=tmp_path).returncode == 0
    names = ("two_le", "B.wrong_false", "«a b_false»", "statement_false")
    table = pq.read_table(tmp_path / "proofs.parquet").to_pylist()
    assert [row["id"] for row in table] == list(STATEMENTS)
    for row, name in zip(table, names, strict=True):
        text = (tmp_path / "out" / f"{row['id']}.lean").read_text("utf-8")
        assert text == f"{row['header']}{row['formal_statement']}{row['proof']}\n"
        messages = stock_messages(context, f"{text}#print axioms {name}\n")
        assert not [message for message in messages if message["severity"] == "error"]
        assert "axioms" in messages[-1]["data"]
        assert "sorryAx" not in messages[-1]["data"]


def test_lean_files_have_the_shortest_proof_and_parquet_has_each_once(tmp_path):
    long = {"proof": "\n  skip\n  trivial", "length": 2}
    one = make_run(tmp_path / "one", {"a": [result(0, "P", **long), result(1, "P", **long)]})
    two = make_run(tmp_path / "two", {"a": [result(0, "P", **long), "P"], "b": "tt"})
    report(one, two, export_lean=tmp_path / "out", export_parquet=tmp_path / "p.parquet")
    files = {path.name: path.read_text() for path in (tmp_path / "out").glob("*.lean")}
    assert files == {"a.lean": "theorem a : True := by\n  trivial\n"}
    table = pq.read_table(tmp_path / "p.parquet").to_pylist()
    found = [(row["run"], row["pass_number"], row["length"]) for row in table]
    assert found == [(str(one), 0, 2), (str(two), 0, 2), (str(two), 1, 1)]


def test_every_id_gets_a_file_of_its_own_in_the_folder(tmp_path):
    ids = ["../up", "a/b", "a b", "A_B", "..", "é" * 300]
    table = {Problem(name, "", "theorem t : True := by"): "P" for name in ids}
    report(make_run(tmp_path / "run", table), export_lean=tmp_path / "out")
    stems = {path.stem for path in (tmp_path / "out").glob("*.lean")}
    assert stems == {"_up", "a_b", "a_b-2", "A_B-3", "problem", "é" * 90}


def test_an_export_never_overwrites_files_of_the_users(tmp_path):
    run = make_run(tmp_path / "run", {"a": "P"})
    (tmp_path / "a.lean").write_text("mine")
    with pytest.raises(TacwrightError, match="Lean files that no export wrote"):
        report(run, export_lean=tmp_path)
    for place in (tmp_path, tmp_path / "a.lean" / "below"):
        with pytest.raises(TacwrightError, match="cannot be written"):
            report(run, export_parquet=place)
    assert (tmp_path / "a.lean").read_text() == "mine"
    for _ in range(2):
        report(run, export_lean=tmp_path / "out")


def test_a_run_with_no_proof_exports_an_empty_table(tmp_path):
    report(make_run(tmp_path, {"a": "t"}), export_parquet=tmp_path / "p.parquet")
    table = pq.read_table(tmp_path / "p.parquet")
    assert (table.num_rows, "proof" in table.column_names) == (0, True)
