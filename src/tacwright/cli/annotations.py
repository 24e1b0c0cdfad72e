"""Failures as the workflow commands with which GitHub Actions marks lines of a pull request."""

import os
from pathlib import Path
from urllib.parse import quote


def annotation(
    file: str | None, line: int | None, column: int | None, title: str, text: str
) -> str:
    """Its columns count from 1. A file is named from the repository's root, if that is known."""
    root = os.environ.get("GITHUB_WORKSPACE") or Path.cwd()
    properties = {
        "file": file and Path(os.path.relpath(file, root)).as_posix(),
        "line": line,
        "col": None if column is None else column + 1,
        "title": title,
    }
    listed = (f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items() if value)
    return f"::error {','.join(listed)}::{_escaped(text, '')}"


def _escaped(text: str, more: str) -> str:
    return text.translate({ord(mark): quote(mark) for mark in f"%\r\n{more}"})
