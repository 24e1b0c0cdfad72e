"""Seeded problems for real Lean, with deep proofs. See docs/experiments.md."""
