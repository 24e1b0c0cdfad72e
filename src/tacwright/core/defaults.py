"""Default limits."""

PROVE_SECONDS = 20.0
VERIFY_SECONDS = 60.0
MODEL_PASS_SECONDS = 600.0
CHECK_SECONDS = 5.0
HEARTBEATS = 200_000
"""Lean's own default for `maxHeartbeats`."""
