"""Keep linear algebra on one thread, and spread slow special functions over several.

The matrices are small, and NumPy and SciPy each bring a thread pool. Calls that alternate between
the two spend their time waiting for the other's idle threads.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from residlab.cores import usable_cores
from residlab.stats.arrays import Array

SMALLEST_SHARE, MOST_THREADS = 20_000, 8
_controller = cache(ThreadpoolController)  # finding the libraries takes longer than a small fit


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield


def across_cores(work: Callable[[Array], None], entries: Array) -> None:
    """Call `work` on shares of `entries` that together hold each one once."""
    threads = min(len(entries) // SMALLEST_SHARE, usable_cores(), MOST_THREADS)
    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, np.array_split(entries, threads)))
    elif len(entries):
        work(entries)
