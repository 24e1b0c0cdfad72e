"""The audit as a reward for reinforcement learning."""

from tacwright.reward.function import Reward

__all__ = ["Reward"]
