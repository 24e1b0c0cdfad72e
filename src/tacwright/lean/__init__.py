"""Finding Lean, building and running the worker, and the audit."""
