"""Python's own work, which threads cannot share, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from multiprocessing import current_process
from typing import Any

from crosstopic.inference.parallel import n_cores

_MOST_WORKERS = 8  # the process that feeds them would keep no more busy
_IDLE = 20  # seconds after which a worker ends


@cache
def _pool(n_workers: int) -> Any:
    """Not joblib's `Parallel`, which piles up results that are not yet wanted, nor the pool that it shares."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(n_workers, timeout=_IDLE, env={"OPENBLAS_NUM_THREADS": "1"})


def in_workers[T](function: Callable[..., T], calls: Iterable[tuple[Any, ...]], *, large: bool) -> Iterator[T]:
    """`starmap`, in other processes if the work is `large`. Only a few calls are in memory at a time."""
    if not large or n_cores() == 1 or current_process().daemon:  # which may have no children
        yield from (function(*arguments) for arguments in calls)
        return
    n_workers, started = min(n_cores(), _MOST_WORKERS), deque[Future[T]]()
    try:
        for arguments in calls:
            started.append(_pool(n_workers).submit(function, *arguments))
            if len(started) > 2 * n_workers:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    except BrokenExecutor:
        _pool.cache_clear()
        raise
