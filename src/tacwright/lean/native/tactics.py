"""Whether the workers of one command use machine code, and what the user is told about it."""

from collections.abc import Collection, Sequence

from tacwright.core.errors import Notify
from tacwright.lean.native.store import NativeModule, NativeStore
from tacwright.lean.toolchain import Toolchain


class NativeTactics:
    def __init__(self, notify: Notify, *, is_on: bool) -> None:
        self._notify = notify
        self._is_on = self._may_suggest = is_on

    def current(
        self, toolchain: Toolchain, search_path: Sequence[str], without: Collection[str]
    ) -> list[NativeModule]:
        return NativeStore(toolchain).current(search_path, without) if self._is_on else []

    def give_up(self, cause: str) -> None:
        if self._is_on:
            self._is_on = self._may_suggest = False
            self._notify(
                f"The compiled tactics cannot be loaded, so they are interpreted: {cause}. "
                "--interpret saves this try."
            )

    def suggest(self) -> None:
        if self._may_suggest:
            self._may_suggest = False
            self._notify(
                "The imported tactics run in Lean's interpreter. `tacwright doctor --native` "
                "compiles them once, which makes later runs faster."
            )
