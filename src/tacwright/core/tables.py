"""How a setting is declared and checked.

A field that is declared with `setting` is a keyword of the Python functions, a key of
`tacwright.toml`, and a flag of each command that takes its table.
"""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tacwright.core.errors import BadSetting

Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=1_000_000_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
OneOrMany = BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], OneOrMany]
"""One text or several. Its flag can be repeated."""


def setting(
    default: object, text: str, metavar: str = "", *, shown: str = "", free: bool = False
) -> Any:
    """Declares a field, with what its flag's help says.

    `shown` words a default that is worked out later. A `free` setting may change when a run is
    resumed, and any other may not. A run that is older than a setting counts as having had the
    default, so the default must not depend on other settings: leave it None, and resolve it in a
    property.
    """
    details: dict[str, Any] = {"metavar": metavar, "shown": shown, "free": free}
    return Field(default, description=text, json_schema_extra=details)


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The end of a complaint about a name that is not known."""
    near = difflib.get_close_matches(typed, list(known), 1)
    return f"; did you mean {near[0]}?" if near else ""


class Table(BaseModel):
    # Validators are built at first use, since `--help` reads the fields of every table.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def declared(cls) -> dict[str, dict[str, Any]]:
        """The keywords that `setting` was given, for each field that it declared."""
        extras = {name: field.json_schema_extra for name, field in cls.model_fields.items()}
        return {name: extra for name, extra in extras.items() if isinstance(extra, dict)}

    @classmethod
    def free(cls) -> set[str]:
        return {name for name, details in cls.declared().items() if details["free"]}

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
        if not first["loc"]:
            cause = as_flags = first["msg"].removeprefix("Value error, ")
            for name in cls.model_fields:
                as_flags = as_flags.replace(f"`{name}`", flag_for(name))
            raise BadSetting(cause, as_flags)
        name, cause = str(first["loc"][0]), f"{first['msg']}, not {first['input']!r}"
        cause = cause.removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = f"there is no such setting{suggestion(name, cls.model_fields)}"
        raise BadSetting(f"{name}: {cause}", f"{flag_for(name)}: {cause}")
