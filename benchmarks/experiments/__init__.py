"""The experiments that `mechanisms.py` runs."""
