"""The cache of compiled code, which is the command line's own affair: the user never hears of it."""

import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

LARGEST = 1 << 29  # bytes. JAX removes the entries that were used longest ago
_TROUBLE = re.compile(r"Error (reading|writing) persistent compilation cache entry for '([\w<>.-]*)")


def use_cache() -> None:
    """Keep compiled code if it can be written. An entry that JAX cannot read is removed, and so made anew."""
    folder = Path(os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("crosstopic") / "compiled")))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(LARGEST))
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
