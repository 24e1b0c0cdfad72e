"""One of the processes that a launcher starts."""

import sys

from tacwright.learning.training.folder import OutputFolder
from tacwright.learning.training.job import TrainingJob
from tacwright.learning.training.launch import TrainingMonitor, as_child


def _work(job: TrainingJob, watch: TrainingMonitor) -> None:
    from tacwright.learning.training.loop import fit

    fit(job, OutputFolder(job), watch)


if __name__ == "__main__":
    sys.exit(as_child(sys.argv[1], _work))
