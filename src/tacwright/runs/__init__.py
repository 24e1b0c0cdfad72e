"""The run store: a folder with one SQLite file, described in docs/evaluation.md."""
