"""Keep linear algebra on one thread.

The matrices are small, and NumPy and SciPy each bring a thread pool. Calls that alternate between
the two spend their time waiting for the other's idle threads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes longer than a small fit


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
