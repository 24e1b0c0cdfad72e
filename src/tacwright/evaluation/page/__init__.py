"""The report as one HTML file that needs no other.

Lean text reaches the page only as JSON, and page.js puts it in only as text.
"""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

import jinja2

from tacwright.evaluation.exports import replacing
from tacwright.evaluation.page.charts import draw_charts
from tacwright.evaluation.page.drawing import colour
from tacwright.evaluation.page.learning import learning_charts
from tacwright.evaluation.page.rows import SizeBudget, table_rows
from tacwright.evaluation.report import Report


def write_page(report: Report, path: Path) -> None:
    """The rows are streamed, so a large run takes no more memory than a small one."""
    source, style, script = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    summaries = report.summaries
    allowance = SizeBudget(sum(summary["problems"] for summary in summaries))
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        pieces = environment.from_string(source).generate(
            summaries=summaries,
            union=report.union,
            colours=[colour(index) for index in range(len(summaries))],
            ks=sorted({row["k"] for summary in summaries for row in summary["pass_at_k"] or ()}),
            charts=draw_charts(report),
            learning=learning_charts(summaries),
            rows=[table_rows(run, allowance) for run in report.runs],
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        file.writelines(pieces)
