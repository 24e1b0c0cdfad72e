"""The packs of rules. Each module registers its own when it is imported."""

from tacwright.builtin.rules import (
    closers,
    competition,
    compound,
    evidence,
    induction,
    laws,
    lemmas,
    logic,
    loops,
    premises,
    representations,
    reuse,
    splits,
    unfolding,
    user,
)

__all__ = [
    "closers",
    "competition",
    "compound",
    "evidence",
    "induction",
    "laws",
    "lemmas",
    "logic",
    "loops",
    "premises",
    "representations",
    "reuse",
    "splits",
    "unfolding",
    "user",
]
