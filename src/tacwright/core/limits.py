"""The largest input that is taken. docs/commands.md states these."""

FILE_BYTES = 16_000_000
"""Of a file that is read whole: Lean, a theory, a header, plans or settings."""
RECORD_CHARACTERS = 16_000_000
"""Of one record of a dataset. Its header may be nearly a whole file."""
PROOF_CHARACTERS = 2_000_000
"""Of a record's `proof` or `code`."""
