"""The checkpoint that a learning run's folder stands for, where a model is named."""

import os
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.runs.reader import read_run
from tacwright.runs.records import LAST_STAGE
from tacwright.runs.schema import DATABASE


def best_checkpoint(name: str, flag: str) -> str:
    """That which has done best on validation so far. Any other name is returned as it is."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's can raise)
    if not name or not os.path.isfile(folder / DATABASE):  # noqa: PTH113
        return name
    with read_run(folder) as run:
        if run.recipe is None:
            raise InputError(f"{flag} {name}: it is a run of `eval`, which has no checkpoint")
        ended = [stages[LAST_STAGE] for stages in run.stages().values() if LAST_STAGE in stages]
    if not ended:
        raise InputError(f"{flag} {name}: the run has no checkpoint yet")
    best: str = ended[-1]["best_checkpoint"]
    if not best.startswith("rounds"):
        return best  # It is the model that the run began with.
    if not (folder / best / "config.json").is_file():
        cause = "is no language model" if (folder / best).is_dir() else "is gone"
        raise InputError(f"{flag} {name}: its best checkpoint, {best}, {cause}")
    return str((folder / best).absolute())
