"""`tacwright.toml` gives defaults, and flags win."""

import shutil
from pathlib import Path

import pytest

from tacwright.config import settings_for
from tacwright.core.errors import InputError
from tacwright.core.settings import EvalSettings, ProveSettings
from tacwright.evaluation.rounds import learning_figures
from tacwright.runs.reader import read_run


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The settings for a Lean file that lies below the file, with the working folder elsewhere."""
    (tmp_path / "project/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)

    def settings(text, command="prove", **chosen):
        if text is not None:
            (tmp_path / "project/tacwright.toml").write_text(text, encoding="utf-8")
        kind = ProveSettings if command == "prove" else EvalSettings
        return settings_for(kind, command, tmp_path / "project/src/A.lean", chosen)

    return settings


def test_flags_beat_the_commands_table_which_beats_the_top(read):
    text = "\ufeffwidth = 2\nseed = 1\nmax_tokens = 8\n[prove]\nseed = 5\nmax-tokens = 9\n"
    text += '[eval]\nsplit = "test"'
    proving, evaluating = read(text, width=3), read(text, "eval")
    assert (proving.width, proving.seed, proving.max_tokens) == (3, 5, 9)
    assert (evaluating.width, evaluating.seed, evaluating.split) == (2, 1, "test")


def test_the_nearest_file_is_used_and_else_the_working_folders(read, tmp_path, monkeypatch):
    assert read(None) == ProveSettings()
    (tmp_path / "here").mkdir()
    (tmp_path / "here/tacwright.toml").write_text("seed = 1\nwidth = 1")
    monkeypatch.chdir(tmp_path / "here")
    assert read(None).seed == 1
    assert read("seed = 2") == ProveSettings(seed=2)


def test_paths_and_folders_are_relative_to_the_file(read, tmp_path):
    project = tmp_path / "project"
    (project / "tuned").mkdir()
    (project / "tuned/config.json").touch()
    settings = read('lean = "bin/lean"\npolicy = ["builtin", "tuned", "./later", "org/name"]')
    assert settings.lean == project / "bin/lean"
    assert settings.policy == ("builtin", str(project / "tuned"), f"{project}/later", "org/name")


def test_a_switch_is_spelt_as_its_flag(read):
    assert read("no-install = true").install is False


def test_what_served_an_overridden_model_goes_with_it(read):
    text = 'policy = "mine"\nformat = "chat"'
    assert read(text, policy=["other"]).format is None
    assert read(text, policy=["mine", "builtin"]).format == "chat"
    assert read('format = "chat"', policy=["other"]).format == "chat"
    text = 'critic = "c"\nstrategy = "hybrid"\nprover = "p"\nrepairs = 2'
    assert read(text, strategy="best-first").critic is None
    assert read(text, critic="").strategy == "best-first"
    assert read(text, prover="").repairs == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("width = ", "not TOML"),
        ("widht = 1", "widht: there is no such setting; did you mean width"),
        ("width = 0", "width: .* not 0"),
        ("cls = 1", "cls: there is no such setting"),
        ("memory = 1e300", "memory: "),
        pytest.param("seed = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("seed = " + "9" * 5000, "too long a number", id="long"),
        ("prove = 1", "must be a table"),
        ("policy = [1]", "policy: "),
        ('strategy = "critic"', "needs --critic"),
        ('api-key = "hush"', "TACWRIGHT_API_KEY"),
        ('policy = "m@http://u:hush@host"', "TACWRIGHT_API_KEY"),
    ],
)
def test_a_fault_in_the_file_names_the_file(read, text, cause):
    with pytest.raises(InputError, match=f"project/tacwright.toml: .*{cause}") as caught:
        read(text)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("chosen", [{"width": 0}, {"repairs": 1}])
def test_a_fault_in_a_flag_does_not(read, chosen):
    with pytest.raises(InputError) as caught:
        read("width = 1", **chosen)
    assert "tacwright.toml" not in str(caught.value)


def test_a_learning_run_stands_for_its_best_checkpoint(read, tmp_path):
    for name in ("iterate", "eval"):
        shutil.copytree(
            Path(__file__).parent / "release/afa51c8" / name, tmp_path / "project" / name
        )
    with read_run(tmp_path / "project/iterate") as run:
        best = tmp_path / "project/iterate" / learning_figures(run)["rounds"][-1]["best_checkpoint"]
    assert read(None, policy=("project/iterate", "builtin")).policy == (str(best), "builtin")
    assert read('policy = "iterate"').policy == (str(best),)
    with pytest.raises(InputError, match="a run of `eval`, which has no checkpoint"):
        read(None, policy=("project/eval",))
    shutil.rmtree(best)
    with pytest.raises(InputError, match=r"its best checkpoint, rounds/\d+/policy, is gone"):
        read(None)
