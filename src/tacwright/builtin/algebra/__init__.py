"""Calculates with the term trees of a goal. All that comes of it is a guess for Lean to check."""
