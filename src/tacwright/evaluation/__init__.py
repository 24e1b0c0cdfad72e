"""Judging many proofs at once."""
