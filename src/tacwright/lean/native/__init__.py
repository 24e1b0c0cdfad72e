"""Imported tactics as machine code, in place of Lean's interpreter. See docs/projects.md."""
