"""What is known of Lean's releases: which one Tacwright has been run on, and their kernels."""

import re
import sys

from tacwright.lean.install import LEAN_VERSION

_FIRST_MENDED = (4, 33, 1)
_UNMENDED_SINCE = ("4.34.0-rc1",)
"""Later in number, but released before the fixes were made."""


def release_number(version: str) -> tuple[int, ...]:
    """(4, 33, 0) for 4.33.0, and for its release candidates and nightly builds."""
    return tuple(map(int, re.findall(r"\d+", version.partition("-")[0])))


def has_been_run(version: str) -> bool:
    """Whether the project's tests have been run with this release, on this kind of system."""
    return version == LEAN_VERSION and sys.platform == "linux"


def kernel_note(version: str) -> str | None:
    """A warning, if the release notes of later versions tell of proofs of `False` in this one."""
    if release_number(version) >= _FIRST_MENDED and version not in _UNMENDED_SINCE:
        return None
    return (
        f"The kernel of Lean {version} has known bugs through which crafted input can prove False. "
        "Lean 4.33.1 fixes them, and 4.34.1 fixes more. To check proofs from a source that you do "
        "not trust, install a later Lean with elan; see docs/soundness.md."
    )
