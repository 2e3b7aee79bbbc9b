"""The cache of compiled code, which is the command line's own affair: the user never hears of it."""

import atexit
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

LARGEST = 1 << 28  # bytes
_TROUBLE = re.compile(r"Error (reading|writing) persistent compilation cache entry for '([\w<>.-]*)")


def prune(folder: Path) -> None:
    """Remove what was used longest ago, down to `LARGEST`. JAX's own limit would read the folder at every entry."""
    with suppress(OSError):
        entries = [(entry.stat(), entry) for entry in folder.glob("*-cache")]
        size = 0
        for about, entry in sorted(entries, key=lambda one: -max(one[0].st_atime, one[0].st_mtime)):
            if (size := size + about.st_size) > LARGEST:
                entry.unlink()


def use_cache() -> None:
    """Keep compiled code if it can be written. An entry that JAX cannot read is removed, and so made anew."""
    own = user_cache_path("crosstopic") / "compiled"
    folder = Path(os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(own)))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if folder == own:
        atexit.register(prune, folder)
    show = warnings.showwarning

    def mend(message: Warning | str, *where: Any) -> None:
        if not (trouble := _TROUBLE.match(str(message))):
            return show(message, *where)
        with suppress(OSError):
            for entry in folder.glob(f"{trouble[2]}-*") if trouble[1] == "reading" else ():
                entry.unlink()
        return None

    warnings.filterwarnings("always", _TROUBLE.pattern)
    warnings.showwarning = mend  # type: ignore[assignment]
