"""Errors that are shown to a user as one message."""

from collections.abc import Callable


class TacwrightError(Exception):
    """Something that the user can mend. The message names the place and the cause."""


class InputError(TacwrightError):
    """A file, record or setting that cannot be used."""


class SetupError(TacwrightError):
    """Lean, the worker or the user's project is missing or does not work."""


class LeanFailure(Exception):
    """Lean could not answer. This says nothing about whether a proof is right."""


Notify = Callable[[str], None]
"""Tells the user about slow set-up work, or about something that they should know."""
