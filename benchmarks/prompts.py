"""Measures whether `--model` tells a model enough, with replies that come from anywhere.

    prompts.py open|SET --run DIR [--count N]

It draws statements of the open theories, or holes of a set that `recovery.py` made, until N have
needed a request. Each prompt is written to DIR/NAME.TURN.prompt, and its hole waits for the file
DIR/NAME.TURN.reply. One hole computes at a time. Stock Lean scores each proof. The same command
resumes, and other flags are passed on to Tacwright.
"""

import argparse
import itertools
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from holes import StockLean, proofs_in
from relay import relay
from strength import Row, Run, as_hole
from theories.reader import problems

from tacwright.cli.output import tell
from tacwright.lean.toolchain import find_toolchain

_FLAGS = "--write", "--json", "--jobs", 1, "--hole-requests", 3, "--timeout", 86_400


def candidates(source: str) -> Iterator[tuple[str, str, str]]:
    """Each with a name, a file's text, and the hole in it."""
    if source == "open":
        for record in problems("open"):
            yield record["name"], as_hole(record["header"], record["formal_statement"]), "hole_0"
        return
    for name, file in Run(Path(source), {}).stored["results"].items():
        for hole in file["cases"]:
            yield f"{name.removesuffix('.lean')}.{hole}", file["text"], hole


class Trial:
    def __init__(self, lean: StockLean, run: Run, flags: list[str]) -> None:
        self.lean, self.run, self.flags = lean, run, flags
        self.core, self.asked = threading.Lock(), set[str]()

    def settle(self, name: str, text: str, hole: str) -> Row:
        """The caller has taken the core."""
        try:
            result: Row = self.run.once(name, lambda: self.measure(name, text, hole))
            self.asked |= {name} if result["requests"] else set()
            return result
        finally:
            self.core.release()

    def measure(self, name: str, text: str, hole: str) -> Row:
        folder, turns = self.run.folder, itertools.count(1)

        def answer(messages: list[dict[str, str]]) -> str:
            prompt = folder / f"{name}.{next(turns)}.prompt"
            prompt.write_text("\n\n".join(message["content"] for message in messages), "utf-8")
            self.asked.add(name)
            self.core.release()
            while not prompt.with_suffix(".reply").exists():
                time.sleep(1)
            self.core.acquire()
            return prompt.with_suffix(".reply").read_text("utf-8")

        (file := folder / f"{name.replace('.', '_')}.lean").write_text(text, "utf-8")
        with relay("relayed", answer) as model:
            own = "--model", model, "--declaration", hole, "--transcript", folder / name
            row = json.loads(self.run.tacwright("prove", file, *_FLAGS, *own, *self.flags))
        proofs = proofs_in(file.read_text("utf-8"))
        is_proved = (
            row["requests"] and row["proof"] and hole in self.lean.score(text, proofs).proved
        )
        tell(f"{name}: {row['outcome']} after {row['requests']} requests")
        return {**row, "proved": bool(is_proved)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("source")
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("--count", type=int, default=10)
    options, flags = parser.parse_known_args()
    lean = StockLean(find_toolchain(None, None, install=True, notify=tell))
    trial = Trial(lean, Run(options.run, {"source": options.source, "flags": flags}), flags)
    drawn = list(candidates(options.source))
    Random(0).shuffle(drawn)
    with ThreadPoolExecutor(options.count + 1) as threads:
        started = []
        for candidate in drawn:
            trial.core.acquire()
            if len(trial.asked) == options.count:
                trial.core.release()
                break
            started.append(threads.submit(trial.settle, *candidate))
    rows = [row for future in started if (row := future.result())["requests"]]
    turns = Counter(row["requests"] for row in rows if row["proved"])
    figures = {"holes": len(rows), "proved": turns.total(), "by_requests": turns}
    print(json.dumps({**figures, "claimed": sum(row["outcome"] == "proved" for row in rows)}))


if __name__ == "__main__":
    main()
