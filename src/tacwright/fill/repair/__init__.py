"""`prove --repair`: mends proofs that no longer compile, changing as little as it can."""
