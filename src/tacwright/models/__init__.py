"""Policies: they read a state and propose tactics."""
