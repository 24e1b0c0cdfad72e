"""Mends a proof that fails, be it in a user's file or a model's reply."""
