"""The `tacwright` command."""

from tacwright.cli.app import main

__all__ = ["main"]
