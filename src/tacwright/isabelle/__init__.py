"""A second whole-proof verifier, on the Isabelle server. Never run against real Isabelle."""
