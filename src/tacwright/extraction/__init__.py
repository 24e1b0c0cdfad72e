"""Lean sources in; theorems, proofs and tactic steps out."""
