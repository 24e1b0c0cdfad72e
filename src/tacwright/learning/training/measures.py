"""What a causal model makes of texts, without learning from them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from tacwright.core.errors import SetupError
from tacwright.learning.examples import TacticExample
from tacwright.learning.training.encoding import EncodedExample, Encoder, TokenRow, texts_of
from tacwright.learning.training.launch import TrainingMonitor
from tacwright.learning.training.network import Network, to_measure
from tacwright.learning.training.objectives import distinct_rows
from tacwright.learning.training.passes import Passes
from tacwright.learning.training.processes import alone, use_cores
from tacwright.models.formats import TacticFormat
from tacwright.models.local.device import is_out_of_memory


def tactic_losses(
    model: str, format: TacticFormat, examples: Sequence[TacticExample], watch: TrainingMonitor
) -> list[float | None]:
    with _opened(model) as network:
        encoder, passes, rows = Encoder(network, format.name), Passes(network), []
        for example in examples:
            watch.check()
            rows.append(encoder.row(*texts_of(example, format.name)))
        logps = _each(passes, passes.logps, rows, watch)
    return [-float(logps[row]) / row.outputs if row else None for row in rows]


def embed(model: str, texts: Sequence[str], watch: TrainingMonitor) -> NDArray[np.float32]:
    with _opened(model) as network:
        codec, context, rows = network.codec(sys.maxsize), network.context, list[TokenRow | None]()
        for text in texts:
            watch.check()
            tokens = np.array(codec.encode(text)[:context] if text else [], np.int32)
            rows.append(TokenRow(tokens, len(tokens), 0) if text else None)
        passes = Passes(network)
        means = _each(passes, passes.mean_states, rows, watch)
        nothing = np.zeros(network.model.get_output_embeddings().weight.shape[1], np.float32)
    vectors = [means[row] if row else nothing for row in rows]
    return np.array(vectors, np.float32).reshape(len(rows), len(nothing))


@contextmanager
def _opened(name: str) -> Iterator[Network]:
    with alone() as processes:
        network = to_measure(name, processes.device)
        use_cores(network.model.num_parameters())
        try:
            yield network
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise SetupError(f"{name}: out of memory. Does a server hold the device?") from None


def _each(
    passes: Passes,
    compute: Callable[[Sequence[TokenRow]], torch.Tensor],
    rows: Sequence[TokenRow | None],
    watch: TrainingMonitor,
) -> dict[TokenRow, NDArray[np.float32]]:
    results: dict[TokenRow, NDArray[np.float32]] = {}
    for part in passes.room.split([EncodedExample((row,)) for row in rows if row]):
        watch.check()
        taken = distinct_rows(part)
        with torch.no_grad():
            results.update(zip(taken, compute(taken).cpu().numpy(), strict=True))
    return results
