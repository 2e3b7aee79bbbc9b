"""Groups of unequal lengths in one array. Group g is `starts[g] : starts[g + 1]`."""

import numpy as np

from crosstopic.models.views import Ints


def starts_of(lengths: Ints) -> Ints:
    """In 32 bits where they fit, since SciPy gives a matrix's columns the type of its starts."""
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)


def spans(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The members of the chosen groups, and each one's place in `chosen`."""
    lengths = starts[chosen + 1] - starts[chosen]
    owners = np.repeat(np.arange(len(chosen)), lengths)
    return np.arange(len(owners)) + (starts[chosen] - np.cumsum(lengths) + lengths)[owners], owners
