"""Installs Lean from conda-forge, for a machine that has none."""

import asyncio
import shutil
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.lean.cache import cache_folder, make_once

LEAN_VERSION = "4.33.0"
SIZE = "a download of about 780 MB, 3.7 GB on disk"


def install_folder() -> Path:
    return cache_folder() / f"lean-{LEAN_VERSION}"


def install_lean(notify: Notify) -> Path:
    """The path of the `lean` executable, once it is installed."""
    folder = install_folder()

    def make(staging: Path) -> None:
        notify(f"Installing Lean {LEAN_VERSION} from conda-forge into {folder} ({SIZE})")
        try:
            asyncio.run(_download(staging, folder))
        except Exception as error:  # rattler's exceptions have no common base.
            raise SetupError(
                f"Lean {LEAN_VERSION} could not be installed from conda-forge: {error}\n"
                "Try again, or install Lean with elan, or name one with --lean."
            ) from error

    return make_once(folder, make, notify) / "bin" / "lean"


async def _download(staging: Path, folder: Path) -> None:
    import rattler

    downloads = staging / ".downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [f"lean4 =={LEAN_VERSION}"],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # Packages record where they stand, so they are told where the staging folder will go.
    await rattler.install(
        records, staging, cache_dir=downloads, alternative_target_prefix=folder, show_progress=False
    )
    shutil.rmtree(downloads)
