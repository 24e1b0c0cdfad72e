"""What a user can choose about an extraction."""

from typing import Literal, Self

from pydantic import model_validator

from tacwright.core.settings import Seconds, Settings, Share


class ExtractSettings(Settings):
    timeout: Seconds = 300.0
    """For each command of a file."""
    validation: Share = 0.02
    test: Share = 0.02
    split_by: Literal["theorem", "file"] = "theorem"
    seed: int = 0

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.validation + self.test > 1:
            raise ValueError("--validation and --test are shares, and add up to more than 1")
        return self
