"""What a user can choose about an extraction."""

from typing import Literal, Self

from pydantic import model_validator

from tacwright.core.settings import Settings
from tacwright.core.tables import Seconds, Share, setting


class ExtractSettings(Settings):
    timeout: Seconds = setting(300.0, "Seconds for each command of a file.", "S")
    validation: Share = setting(0.02, "Held out for validation.", "SHARE")
    test: Share = setting(0.02, "Held out for testing.", "SHARE")
    split_by: Literal["theorem", "file"] = setting("theorem", "What is held out whole.", "UNIT")
    seed: int = setting(0, "Varies the split.")

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.validation + self.test > 1:
            raise ValueError("--validation and --test are shares, and add up to more than 1")
        return self
