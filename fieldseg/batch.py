"""Working through many files on all cores, past the broken ones."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from fieldseg.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def cores() -> int:
    return len(os.sched_getaffinity(0))


class Problems:
    """The files that a batch had to skip. Each is reported once, when it is met."""

    def __init__(self) -> None:
        self._met: dict[str, None] = {}
        self._lock = threading.Lock()

    @property
    def messages(self) -> list[str]:
        return list(self._met)

    def add(self, error: InputError) -> None:
        with self._lock:
            if str(error) not in self._met:
                self._met[str(error)] = None
                log.error("%s", error)

    def raise_if_any(self) -> None:
        if count := len(self._met):
            files = "1 file was" if count == 1 else f"{count} files were"
            raise InputError(f"{files} skipped, for the reasons above")


def each(
    items: Iterable[Item], work: Callable[[Item], Result], problems: Problems
) -> Iterator[tuple[Item, Result]]:
    """Each item with its `work(item)`, in order. Only a few are held at a time."""
    waiting = iter(items)
    running: deque[tuple[Item, Future[Result]]] = deque()
    pool = ThreadPoolExecutor(cores(), "batch")
    try:
        while True:
            for item in islice(waiting, 3 * cores() - len(running)):
                running.append((item, pool.submit(work, item)))
            if not running:
                return
            item, future = running.popleft()
            try:
                result = future.result()
            except InputError as error:
                problems.add(error)
            else:
                yield item, result
    finally:
        pool.shutdown(cancel_futures=True)
