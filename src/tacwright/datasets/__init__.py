"""Readers for files of problems and proofs."""
