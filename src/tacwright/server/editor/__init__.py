"""The tactic `tacwright`: its Lean file, and the background process that answers it."""
