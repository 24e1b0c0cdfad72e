"""The declaration of `tacwright train`. Flags are named after fields in `learning.settings`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import Flags, Json, epilog, given, switch, value, with_flags

Data = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Extractions, runs, or Parquet or JSON Lines files."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The checkpoint to make, or to resume.")]

_BASE: Flags = {"base": value(str, "MODEL", "The model to start from: a hub id or a folder.")}
_FORMAT: Flags = {
    "format": value(str, "NAME", "The prompt format. [default: the base's, or bfs-prover]")
}
_SCRATCH: Flags = {
    "scratch": switch("--scratch", "Start from a small random Llama, with a new tokenizer."),
    "vocabulary": value(int, "N", "With --scratch: tokens. [default: 4096]"),
    "hidden": value(int, "N", "With --scratch: the width. [default: 192]"),
    "layers": value(int, "N", "With --scratch: the depth. [default: 4]"),
    "heads": value(int, "N", "With --scratch: attention heads. [default: 6]"),
    "kv_heads": value(int, "N", "With --scratch: heads of keys and values. [default: 1]"),
    "context": value(int, "N", "With --scratch: in tokens. [default: 512]"),
}


def _training(batch: int, rate: str, final_rate: str = "0") -> Flags:
    return {
        "validation": value(
            list[Path], "DATA", "Measured after each epoch. [default: the extractions' own]"
        ),
        "epochs": value(float, "N", "It may be a fraction. [default: 1]"),
        "batch": value(int, "N", f"Examples in a step, over all devices. [default: {batch}]"),
        "rate": value(float, "R", f"The learning rate at its height. [default: {rate}]"),
        "final_rate": value(float, "R", f"Where the cosine ends. [default: {final_rate}]"),
        "schedule": value(str, "NAME", "cosine or constant. [default: cosine]"),
        "warmup": value(float, "N", "Steps; or, below 1, a share of all. [default: 0.03]"),
        "weight_decay": value(float, "D", "Of matrices only. [default: 0]"),
        "max_length": value(int, "N", "Leave out examples of more tokens. [default: the context]"),
        "lora": value(int, "RANK", "Train adapters, and merge them at the end."),
        "micro_batch": value(int, "N", "Tokens in one pass. [default: what suits the device]"),
        "gradient_checkpointing": switch("--gradient-checkpointing", "Spend time to save memory."),
        "save_every": value(float, "S", "Seconds between snapshots. [default: 300]"),
        "seed": value(int, "N", "Varies new weights and the order of examples. [default: 0]"),
    }


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Train a policy or a critic. The same command resumes.",
        epilog="Example: tacwright train policy data --scratch --out models/policy",
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    app.add_typer(group, name="train")

    def ending(example: str) -> str:
        return epilog(f"train {example}", "trained")

    @group.command(epilog=ending("policy data --scratch --epochs 3 --out models/policy"))
    @with_flags(_BASE, _FORMAT, _training(32, "2e-5; with --scratch, 2e-3"), _SCRATCH)
    def policy(data: Data, out: Out, json: Json = False, **flags: Any) -> None:
        """Teach a model the tactics of proofs, or any replies to prompts."""
        from tacwright.cli.train import run

        raise typer.Exit(run("policy", data, out, given(flags), as_json=json))

    @group.command(epilog=ending("critic data runs/a --base models/policy --out models/critic"))
    @with_flags(_BASE, _training(128, "1e-5; with --scratch, 2e-3"), _SCRATCH)
    def critic(data: Data, out: Out, json: Json = False, **flags: Any) -> None:
        """Teach a model which of two states is nearer to a proof."""
        from tacwright.cli.train import run

        raise typer.Exit(run("critic", data, out, given(flags), as_json=json))

    @group.command(epilog=ending("dpo runs/a --base models/policy --out models/dpo"))
    @with_flags(
        _BASE,
        _FORMAT,
        {"beta": value(float, "B", "How closely it keeps to the base. [default: 10]")},
        _training(16, "5e-6", "a tenth of --rate"),
    )
    def dpo(data: Data, out: Out, json: Json = False, **flags: Any) -> None:
        """Teach a policy to prefer proofs' tactics to refused ones."""
        from tacwright.cli.train import run

        raise typer.Exit(run("dpo", data, out, given(flags), as_json=json))
