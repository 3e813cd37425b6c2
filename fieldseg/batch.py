"""Working through many files on all cores, past the broken ones."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fieldseg.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_STINT_S = 0.01  # handing results to another thread costs as much as a small picture's mask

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
    """Each item with its `work(item)`, in order. Only a few, or a moment's worth, are held."""
    waiting, taking = enumerate(items), threading.Lock()

    def stint() -> dict[int, tuple[Item, Result | InputError]]:
        outcomes: dict[int, tuple[Item, Result | InputError]] = {}
        until = time.monotonic() + _STINT_S
        while not outcomes or time.monotonic() < until:
            with taking:
                if (taken := next(waiting, None)) is None:
                    break
            place, item = taken
            try:
                outcomes[place] = item, work(item)
            except InputError as error:
                outcomes[place] = item, error
        return outcomes

    pool = ThreadPoolExecutor(cores(), "batch")
    try:
        running = deque(pool.submit(stint) for _ in range(3 * cores()))
        ready: dict[int, tuple[Item, Result | InputError]] = {}
        turn = 0
        while running:
            if finished := running.popleft().result():
                running.append(pool.submit(stint))
            ready |= finished
            while turn in ready:
                item, outcome = ready.pop(turn)
                turn += 1
                if isinstance(outcome, InputError):
                    problems.add(outcome)
                else:
                    yield item, outcome
    finally:
        pool.shutdown(cancel_futures=True)
