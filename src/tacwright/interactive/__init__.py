"""Lean for a Python program that keeps it: warm workers, and sessions to step through."""
