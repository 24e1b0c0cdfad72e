"""One of the processes that a launcher starts."""

import sys

from tacwright.learning.training.folder import Folder
from tacwright.learning.training.job import TrainingJob
from tacwright.learning.training.launch import Watch, as_child


def _work(job: TrainingJob, watch: Watch) -> None:
    from tacwright.learning.training.loop import fit

    fit(job, Folder(job), watch)


if __name__ == "__main__":
    sys.exit(as_child(sys.argv[1], _work))
