"""Reading on background threads, to overlap it with processing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
_DEPTH = 3
_MOST_THREADS = 4  # tuned: more only wait for the GIL


def read_ahead(items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, produced ahead on a thread. Nothing else may use their file meanwhile."""
    source, context = iter(items), copy_context()
    reader = ThreadPoolExecutor(1)

    def take() -> Future[list[T]]:
        return reader.submit(context.run, lambda: list(islice(source, 1)))

    try:
        pending = deque(take() for _ in range(_DEPTH))
        while taken := pending.popleft().result():
            pending.append(take())
            yield taken[0]
    finally:
        reader.shutdown(cancel_futures=True)


def map_in_threads(function: Callable[[U], T], items: Iterable[U], ahead: int = 0) -> Iterator[T]:
    """Yield `function` of each item in order, with a few, or `ahead`, computed on other threads."""
    threads, context = min(os.cpu_count() or 1, _MOST_THREADS), copy_context()
    pool = ThreadPoolExecutor(threads)
    futures = (pool.submit(context.copy().run, function, item) for item in items)
    try:
        pending = deque(islice(futures, ahead or _DEPTH * threads))
        while pending:
            pending.extend(islice(futures, 1))
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
