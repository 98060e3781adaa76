"""Keep linear algebra on one thread, and spread whole batches of refits over several.

The matrices are small, and NumPy and SciPy each bring a thread pool. Calls that alternate between
the two spend their time waiting for the other's idle threads.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from residlab.cores import usable_cores

MOST_THREADS = 4  # each holds a batch in memory
Item = TypeVar("Item")
Result = TypeVar("Result")
_controller = cache(ThreadpoolController)  # finding the libraries takes longer than a small fit


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield


def across_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with a few items under way at once. They are taken, and given back, in order."""
    threads = min(usable_cores(), MOST_THREADS)
    under_way: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            under_way.append(pool.submit(work, item))
            if len(under_way) > threads:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
