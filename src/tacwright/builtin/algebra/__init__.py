"""Reads printed formulas and calculates with them. All that comes of it is a guess for Lean."""
