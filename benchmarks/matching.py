"""The time and the memory of self-play's reweighting, on random embeddings.

python benchmarks/matching.py [COUNT [DIMENSION]]
"""

import resource
import sys
import time
from random import Random

import numpy as np

from tacwright.selfplay.matching import reweighted


def main(count: int = 100_000, dimension: int = 64) -> None:
    points = np.random.default_rng(0).standard_normal((2 * count, dimension), np.float32)
    started = time.process_time()
    weights = reweighted(points[:count], points[count:], [1] * count, 3.0, Random(0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(f"{count:,} × {count:,} in {dimension} dimensions")
    print(f"{time.process_time() - started:.1f} CPU-s; peak {peak / 1e9:.2f} GB")
    print(f"{np.count_nonzero(weights):,} kept; greatest weight {max(weights):g}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
