"""`tacwright report`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import Json, command
from tacwright.cli.output import ExitStatus, print_json, rate_text, tell
from tacwright.core.errors import InputError
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from tacwright.evaluation.report import Report
    from tacwright.evaluation.summary import Summary

_COUNTEREXAMPLES_SHOWN = 10


@command("report runs/a runs/b --union --export-lean proofs", "reported")
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of runs.")],
    as_json: Json = False,
    union: Annotated[
        bool, typer.Option("--union", help="Add what the runs have proved between them.")
    ] = False,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. [default: report.html in the first run]"),
    ] = None,
    no_html: Annotated[bool, typer.Option("--no-html", help="Write no page.")] = False,
    lean: Annotated[
        Path | None,
        typer.Option("--export-lean", metavar="DIR", help="Write a Lean file for each proof."),
    ] = None,
    parquet: Annotated[
        Path | None,
        typer.Option("--export-parquet", metavar="FILE", help="Write the proofs as Parquet."),
    ] = None,
    sorrydb: Annotated[
        Path | None,
        typer.Option("--export-sorrydb", metavar="FILE", help="Write results in SorryDB's format."),
    ] = None,
) -> ExitStatus:
    """The runs need not have ended."""
    from tacwright.evaluation.exports import export_lean, export_parquet, export_sorrydb
    from tacwright.evaluation.report import open_report

    if html and no_html:
        raise InputError("--html and --no-html contradict each other")
    with open_report(folders, with_union=union) as report:
        for summary in report.objects:
            show(summary, as_json=as_json)
            if not as_json and summary.get("rules"):
                print("\n".join(_rule_lines(summary["rules"])), flush=True)
        if lean:
            tell(f"Wrote {counted(export_lean(report.runs, lean), 'Lean file')} to {lean}")
        if parquet:
            tell(f"Wrote {counted(export_parquet(report.runs, parquet), 'proof')} to {parquet}")
        if sorrydb:
            tell(f"Wrote {counted(export_sorrydb(report.runs, sorrydb), 'proof')} to {sorrydb}")
        if not no_html:
            _write_page(report, html)
    return ExitStatus.OK


def _write_page(report: Report, chosen: Path | None) -> None:
    from tacwright.evaluation.page import write_page

    path = chosen or report.runs[0].folder / "report.html"
    try:
        write_page(report, path)
    except InputError as error:
        if chosen:
            raise
        tell(f"{error}; name another place for the page with --html")
    else:
        tell(f"Wrote {path}")


def show(summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print_json(summary)
    else:
        kind = _learning_lines if "start" in summary else _run_lines
        lines = (_union_lines if "union" in summary else kind)(summary)
        print("\n  ".join([*lines, *_versus_lines(summary)]), flush=True)


def _versus_lines(summary: Summary) -> Iterator[str]:
    if other := summary.get("versus"):
        kind = "held-out problem" if "start" in summary else "problem"
        counts = (
            f"won {other['won']} and lost {other['lost']} of {counted(other['problems'], kind)}"
        )
        yield "against {}: {}; {} points ({} to {})".format(other["run"], counts, *_points(other))
    elif "versus" in summary:
        yield "it has no judged problem in common with the first run"


def _points(gain: dict[str, float]) -> list[str]:
    return [f"{100 * gain[end]:+.1f}" for end in ("rate", "low", "high")]


def _run_lines(summary: Summary) -> Iterator[str]:
    from tacwright.evaluation.summary import failure_counts

    yield f"{summary['run']}: {_headline(summary)}"
    if not summary["complete"]:
        yield f"incomplete: {counted(summary['attempts_left'], 'attempt')} still to make"
    if summary["infrastructure_failures"]:
        yield f"infrastructure failures, not counted as unproved: {failure_counts(summary)}"
    if summary["pass_at_k"] is None:
        yield f"cumulative solved  {rate_text(summary['solved'])}"
        yield "no pass@k: the passes stopped early or shared subgoals"
    else:
        yield from _pass_lines("", summary["pass_at_k"])
    for strategy, rows in (summary["pass_at_k_by_strategy"] or {}).items():
        yield from _pass_lines(f"{strategy} ", rows)
    for found in summary["counterexamples"][:_COUNTEREXAMPLES_SHOWN]:
        values = ", ".join(f"{name} = {value}" for name, value in found["counterexample"].items())
        yield f"{found['id']} is false{values and ' for '}{values}"
    seconds = summary["seconds"]
    yield (
        f"{counted(summary['attempts'], 'attempt')}: {seconds['lean']:,.1f} s in Lean, "
        f"{seconds['model']:,.1f} s in models"
    )
    if summary["plans"] or summary["planner_tokens"]:
        plans, replans = counted(summary["plans"], "plan"), counted(summary["replans"], "replan")
        yield f"{plans}, of which {replans}: {summary['planner_tokens']:,} planner tokens"


def _rule_lines(rules: list[dict[str, Any]]) -> Iterator[str]:
    width = max(len(rule["name"]) for rule in rules)
    yield f"  {'rule':<{width}} {'tries':>9} {'seconds':>9}  share of proofs"
    for rule in rules:
        costs = f"{rule['name']:<{width}} {rule['tries']:>9,} {rule['seconds']:>9,.2f}"
        yield f"  {costs}  {rule['share']:6.1%} ({rule['proofs']:,})"


def _learning_lines(summary: Summary) -> Iterator[str]:
    if held := summary["held_out"]:
        when = f"after round {held['round']}" if held["round"] else "at the start"
        result = f"{rate_text(held['solved']).strip()}{_held_out_notes(held)}"
        yield f"{summary['run']}: {held['set']} set {when}: {result}"
    else:
        yield f"{summary['run']}: no held-out result"
    yield f"pool: {_headline(summary)}"
    rounds = [summary["start"], *summary["rounds"]] if summary["start"] else []
    if not summary["complete"]:
        ended, wanted = len(summary["rounds"]), summary["settings"]["rounds"]
        yield f"incomplete: {ended} of {wanted} rounds" + "; tests remain" * (ended == wanted)
    for round in rounds:
        counts = [name for name in ("proved", "conjectures", "examples") if name in round]
        told = ", ".join(f"{round[name]} {name}" for name in counts)
        trained = round["stages"].get("policy", {})
        told += "".join(f", {n} {trained[n]:.3f}" for n in ("loss", "entropy") if trained.get(n))
        yield f"round {round['round']} ({round['kind']}): {told}"
        for name, stage in round["stages"].items():
            if name.startswith(("validation", "test")):
                yield f"  {name:<10} {rate_text(stage['solved'])}{_held_out_notes(stage)}"
            if name.startswith("test"):
                for strategy, rows in (stage.get("pass_at_k_by_strategy") or {}).items():
                    yield from _pass_lines(f"    {strategy:<10} ", rows[-1:])
    if rounds:
        best = rounds[-1]["best_checkpoint"]  # A start that was not trained may be a hub id.
        place = Path(summary["run"], best) if best.startswith("rounds/") else best
        yield f"best checkpoint: {place}"


def _held_out_notes(stage: dict[str, Any]) -> str:
    passes = (stage.get("pass_at_k") or [{"k": 1}])[-1]["k"]
    notes = f" in {passes} passes" if passes > 1 else ""
    if gain := stage.get("gain"):
        notes += "; {} points on the start ({} to {})".format(*_points(gain))
    if pairs := stage.get("critic_accuracy", {}).get("all"):
        notes += f"; critic right on {pairs['rate']:.1%} of {counted(pairs['pairs'], 'pair')}"
    return notes


def _union_lines(summary: Summary) -> Iterator[str]:
    yield f"union of {counted(len(summary['union']), 'run')}: {_headline(summary)}"
    yield f"accumulative  {rate_text(summary['solved'])}"
    if not summary["complete"]:
        yield "incomplete: not every run has ended"
    if summary["problems_in_every_run"] < summary["problems"]:
        yield f"the runs' problems differ: {summary['problems_in_every_run']} are in all of them"


def _headline(summary: Summary) -> str:
    line = f"{summary['proved']} of {counted(summary['problems'], 'problem')} proved"
    nouns = {"disproved": "disproved", "broken_statements": "broken", "skipped": "skipped"}
    others = [f"{summary[key]} {noun}" for key, noun in nouns.items() if summary.get(key)]
    return f"{line} ({', '.join(others)})" if others else line


def _pass_lines(label: str, rows: list[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        line = f"{label}pass@{row['k']:<4} {rate_text(row)}"
        workable = row["workable"]
        if workable and workable["problems"] != row["problems"]:
            line += f"; {workable['rate']:.1%} of {workable['problems']} workable"
        yield line
