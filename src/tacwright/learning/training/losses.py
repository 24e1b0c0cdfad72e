"""The three losses. Each gives one term for an example, and a step's terms are added up."""

from torch import Tensor
from torch.nn.functional import logsigmoid


def weighted_loss(logps: Tensor, weights: Tensor) -> Tensor:
    """`logps` are sums over targets. A step divides by the weights of all its target tokens.

    That is STP's loss (arXiv 2502.00212), and with equal weights the mean over tokens.
    """
    return -weights * logps


def pairwise_loss(better: Tensor, worse: Tensor) -> Tensor:
    """For the critic of InternLM2.5-StepProver (arXiv 2410.15700): -log σ(V(better) - V(worse))."""
    return -logsigmoid(better - worse)


def dpo_loss(
    chosen: Tensor,
    rejected: Tensor,
    reference_chosen: Tensor,
    reference_rejected: Tensor,
    beta: float,
) -> Tensor:
    """As in BFS-Prover (arXiv 2502.03438), from the log-probabilities of whole tactics."""
    return pairwise_loss(beta * (chosen - reference_chosen), beta * (rejected - reference_rejected))
