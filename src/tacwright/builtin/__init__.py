"""The prover that needs no model. Importing this registers all of its rules and mechanisms."""

from tacwright.builtin.discovery import mechanisms
from tacwright.builtin.policy import BuiltinPolicy
from tacwright.builtin.registry import PACKS, RULES, turned_off

__all__ = ["PACKS", "RULES", "BuiltinPolicy", "mechanisms", "turned_off"]
