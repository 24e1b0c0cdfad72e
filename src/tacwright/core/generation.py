"""Which problems to generate. The flags of `tacwright generate` and a recipe's keys are these."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tacwright.core.tables import Count, Share, Table, Whole, setting

Depth = Annotated[int, Field(ge=1, le=40)]


class Generation(Table):
    domain: Literal["rewriting", "branching"] = setting("rewriting", "The kind of problem.")
    count: Count = setting(100, "Problems, all different.")
    min_depth: Depth = setting(6, "The least depth of a proof.")
    max_depth: Depth = setting(14, "The greatest.")
    rules: Whole = setting(0, "The seed of the domain's rules.")
    family: Annotated[int, Field(ge=1, le=2)] = setting(
        1, "In branching, which of two sets of letters and rules."
    )
    letters: Annotated[int, Field(ge=4, le=12)] = setting(
        6, "In branching, a family's letters. More of them leave more to learn."
    )
    padding: Annotated[Share, Field(lt=1)] = setting(
        0.0, "The share of the given proofs' steps that are useless.", "P"
    )

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.min_depth > self.max_depth:
            raise ValueError("`min_depth` must not be above `max_depth`")
        if self.family > 1 and self.domain != "branching":
            raise ValueError(f"`family` is for branching, and {self.domain} has only one")
        if (
            self.letters != type(self).model_fields["letters"].default
            and self.domain != "branching"
        ):
            raise ValueError(f"`letters` is for branching, and not for {self.domain}")
        return self
