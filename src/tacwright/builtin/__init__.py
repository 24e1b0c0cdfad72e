"""The policy that needs no model: tactics from a goal's structure and from retrieved lemmas."""

from tacwright.builtin.policy import BuiltinPolicy

__all__ = ["BuiltinPolicy"]
