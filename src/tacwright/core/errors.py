"""Errors that are shown to a user as one message."""

from collections.abc import Callable


class TacwrightError(Exception):
    """Something that the user can mend. The message names the place and the cause."""


class InputError(TacwrightError):
    """A file, record or setting that cannot be used."""


class BadSetting(InputError):
    """The message has settings as Python and TOML spell them, and `as_flags` as commands do."""

    def __init__(self, message: str, as_flags: str = "") -> None:
        super().__init__(message)
        self.as_flags = as_flags or message


class SetupError(TacwrightError):
    """Lean, the worker or the user's project is missing or does not work."""


class LeanFailure(Exception):
    """Lean could not answer. This says nothing about whether a proof is right."""


class ModelUnavailable(TacwrightError):
    """A model cannot be loaded, or its server stays down or refuses us. This stops the run."""


class BudgetSpent(ModelUnavailable):
    """The run may send no more requests."""


class ModelFailure(Exception):
    """One request got no usable answer. Its attempt ends as `model_error`."""


class PromptTooLong(ModelFailure):
    """The prompt does not fit the model's context. A search passes over such a state."""


Notify = Callable[[str], None]
"""Tells the user about slow set-up work, or about something that they should know."""
