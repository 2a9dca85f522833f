"""Keeping BLAS to one thread around small matrix products, where its threads spin and wait on a busy machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    """Use it as a decorator too. The earlier setting comes back afterwards, unless two threads' uses overlap."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds; setting a limit, microseconds
