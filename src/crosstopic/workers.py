"""Python's own work, which threads cannot share, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from crosstopic.inference.parallel import n_cores

_MOST_WORKERS = 8  # the process that feeds them would keep no more busy


def in_workers[T](function: Callable[..., T], calls: Iterable[tuple[Any, ...]], *, large: bool) -> Iterator[T]:
    """`starmap`, in other processes if the work is `large`. Only a few calls are in memory at a time."""
    if not large or n_cores() == 1:
        yield from (function(*arguments) for arguments in calls)
        return
    from joblib.externals.loky import get_reusable_executor

    pool, started = get_reusable_executor(n_workers := min(n_cores(), _MOST_WORKERS), timeout=20), []
    for arguments in calls:
        started.append(pool.submit(function, *arguments))
        if len(started) > 2 * n_workers:
            yield started.pop(0).result()
    while started:
        yield started.pop(0).result()
