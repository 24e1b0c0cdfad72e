"""The commands agree with each other, with their help and with the manual."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import COMMAND, write_records
from typer.main import get_command
from typer.testing import CliRunner

from tacwright.cli import flags
from tacwright.cli.app import app
from tacwright.core.errors import InputError
from tacwright.core.settings import ProveSettings
from tacwright.core.tables import Count, Names, setting

ROOT = Path(__file__).parents[2]
MANUAL = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def leaves(command, words=()):
    if not hasattr(command, "commands"):
        yield " ".join(words), command
        return
    for name in command.list_commands(None):
        yield from leaves(command.get_command(None, name), (*words, name))


COMMANDS = dict(leaves(get_command(app)))
each_command = pytest.mark.parametrize("name", COMMANDS)


def flags_of(name):
    return {p.opts[0]: p for p in COMMANDS[name].params if p.opts[0].startswith("--")}


def parse(line):
    """Raises unless the command, its flags and their values are right. Nothing is run."""
    words = shlex.split(re.split(r" [>|&#]", line)[0])[1:]
    name = next(name for name in COMMANDS if words[: len(name.split())] == name.split())
    COMMANDS[name].make_context(name, words[len(name.split()) :])


def help_of(name):
    return CliRunner().invoke(app, [*name.split(), "--help"]).stdout


@pytest.mark.parametrize("name", ["", "train", *COMMANDS])
def test_the_help_has_an_example_that_parses(name):
    text = help_of(name)
    (example,) = re.findall(r"Example: (tacwright .*)", text)
    assert example.startswith(f"tacwright {name}")
    parse(example)
    assert "...\n" not in text.partition("\n")[2], "a summary is cut short"


@each_command
def test_the_help_gives_the_exit_statuses_and_explains_each_flag(name):
    statuses = r"Exit status: 0 .*; 2 bad input or set-up; 130 interrupted\.$"
    assert re.search(statuses, " ".join(help_of(name).split()))
    assert [flag for flag, p in flags_of(name).items() if not re.match(r"\w", p.help or "")] == []


@each_command
def test_the_manual_has_each_flag(name):
    written = set(re.findall(r"--[a-z-]+", "\n".join(MANUAL.values())))
    assert flags_of(name).keys() - written == set()


@pytest.mark.parametrize("page", MANUAL)
def test_the_manuals_commands_parse(page):
    text = MANUAL[page].replace("\\\n", " ")
    for line in re.findall(r"^(?:    |    \$ |\$ |)(tacwright [a-z].*)", text, re.MULTILINE):
        parse(line)


def test_every_command_that_prints_results_can_print_json():
    assert [name for name in COMMANDS if "--json" not in flags_of(name)] == ["serve", "mcp"]


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("prove A.lean --tactic-timeout 0", "--tactic-timeout"),
        ("verify a.jsonl --jobs 0", "--jobs"),
        ("problems a.jsonl --timeout 1e300", "--timeout"),
        ("eval a.jsonl --run r --top-p 2", "--top-p"),
        ("extract A --out d --split-by x", "--split-by"),
        ("train policy d --out m --scratch --kv-heads 0", "--kv-heads"),
        ("iterate r.toml --run r --memory 0", "--memory"),
    ],
)
def test_a_bad_value_is_named_by_its_flag(tmp_path, monkeypatch, line, flag):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"^{flag}: Input should be"):
        CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_a_setting_gets_its_flag_from_its_declaration():
    class More(ProveSettings):
        hint: Names = setting((), "A tactic to try.", "TEXT")
        depth: Count = setting(3, "How deep to go.")
        quick: bool = setting(True, "Hurry.")

    got = []

    @flags.command("more", "done", flags=flags.flags_of(More))
    def more(**typed):
        got.append(More.checked(**typed))

    CliRunner().invoke(more, ["--hint", "a", "--hint", "b", "--no-quick", "--seed", "0"])
    assert got == [More(hint=("a", "b"), quick=False)]
    assert got[0].model_fields_set == {"hint", "quick", "seed"}
    shown = " ".join(CliRunner().invoke(more, ["--help"]).stdout.split())
    assert "--depth N How deep to go. [default: 3]" in shown


@pytest.mark.parametrize("words", ["--help", "no-such-command"])
def test_the_help_imports_no_commands_work(words):
    code = "import sys, tacwright.cli\ntry: tacwright.cli.main()\nfinally: print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, words], capture_output=True, text=True)
    loaded = done.stdout.split()
    # To suggest a command, it loads them all.
    assert ("tacwright.cli.train" in loaded) == ("pydantic" in loaded) == (words != "--help")
    slow = {"rich", "numpy", "psutil", "tacwright.lean", "tacwright.runs", "tacwright.datasets"}
    assert slow & set(loaded) == set()


@pytest.mark.parametrize("words", ["problems p.jsonl --json", "problems p.jsonl", "prove --help"])
@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space left on device"), (">&-", "it is closed")]
)
def test_output_that_cannot_be_written_is_one_line(tmp_path, words, redirection, cause):
    if "full" in redirection and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    write_records(tmp_path / "p.jsonl", [{"statement": "theorem t : True"}])
    line = f"{shlex.join(COMMAND)} {words} {redirection}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == f"error: standard output cannot be written: {cause}\n"
    assert done.returncode == 2


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'verify'?" in CliRunner().invoke(app, ["verfy"]).output
