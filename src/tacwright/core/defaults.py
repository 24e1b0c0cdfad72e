"""Defaults that `--help` shows, kept apart so that it need not import anything slow."""

PROVE_SECONDS = 20.0
VERIFY_SECONDS = 60.0
MODEL_PASS_SECONDS = 600.0
CHECK_SECONDS = 5.0
