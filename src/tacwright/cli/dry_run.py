"""`--dry-run` of `iterate` and `selfplay`."""

from pathlib import Path
from typing import TYPE_CHECKING

from tacwright.cli.output import print_json
from tacwright.core.errors import InputError
from tacwright.core.tables import Count, Positive, Table, setting
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from tacwright.learning.recipe import Recipe

_GB, _GIB = 10**9, 2**30


class DryRun(Table):
    dry_run: bool = setting(False, "Print each stage's memory, and run nothing.")
    gpus: Count | None = setting(None, "With --dry-run: the GPUs.", shown="this machine's")
    gpu_memory: Positive | None = setting(
        None, "With --dry-run: the size of each.", "GB", shown="this machine's"
    )


def print_sizes(recipe: "Recipe", home: Path, wanted: DryRun, *, as_json: bool) -> None:
    """Raises if a stage does not fit."""
    from tacwright.learning.sizing import Sizer, own_gpus
    from tacwright.learning.training import require_trainers

    require_trainers()
    own = [] if wanted.gpus and wanted.gpu_memory else own_gpus()
    count = wanted.gpus or len(own)
    room = round(wanted.gpu_memory * _GB) if wanted.gpu_memory else min(own, default=0)
    if not (count and room):
        raise InputError("--dry-run: this machine has no GPU; give --gpus and --gpu-memory")
    stages = list(Sizer(recipe, home, count).stages())
    if as_json:
        for stage in stages:
            sizes = {
                f"{name}_bytes": getattr(stage, name) for name in ("each_gpu", "host", "snapshot")
            }
            told = {"stage": stage.stage, "gpus": stage.gpus, **sizes}
            print_json({**told, "fits": stage.each_gpu <= room})
    elif not stages:
        print("No stage needs a GPU.")
    else:
        print(f"On {counted(count, 'GPU')} of {room / _GB:.0f} GB, which is {_gib(room)}:")
        print(f"{'stage':<20}{'GPUs':>5}{'each GPU':>12}{'host':>12}{'snapshot':>12}")
        for stage in stages:
            cells = (f"{_gib(size):>12}" for size in (stage.each_gpu, stage.host, stage.snapshot))
            print(f"{stage.stage:<20}{stage.gpus:>5}{''.join(cells)}".rstrip())
    if causes := [
        f"{stage.stage} needs {_gib(stage.each_gpu)} on a GPU that has {_gib(room)}; {stage.remedy}"
        for stage in stages
        if stage.each_gpu > room
    ]:
        raise InputError("\n       ".join(causes))


def _gib(size: int) -> str:
    return f"{size / _GIB:,.1f} GiB" if size else ""
