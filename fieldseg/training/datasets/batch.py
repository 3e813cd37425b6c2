"""Working through a data set on all cores, past its broken files."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from fieldseg.errors import InputError
from fieldseg.training.sample import Labelled, Sample

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0))

log = logging.getLogger(__name__)


class Problems:
    """The files that a batch had to skip. Each is reported once, when it is met."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self._lock = threading.Lock()

    def add(self, error: InputError) -> None:
        with self._lock:
            if str(error) not in self.messages:
                self.messages.append(str(error))
                log.error("%s", error)

    def raise_if_any(self) -> None:
        if count := len(self.messages):
            pictures = "1 picture was" if count == 1 else f"{count} pictures were"
            raise InputError(f"{pictures} skipped, for the reasons above")


def load_each(
    samples: Iterable[Sample], work: Callable[[Sample, Labelled], T], problems: Problems
) -> Iterator[tuple[Sample, T]]:
    """Each sample with its `work(sample, labelled)`, in order. Only a few are held at a time."""

    def run(sample: Sample) -> T:
        labelled = sample.load()
        try:
            return work(sample, labelled)
        except InputError as error:
            raise InputError(f"{sample.name}: {error}") from None

    waiting = iter(samples)
    running: deque[tuple[Sample, Future[T]]] = deque()
    pool = ThreadPoolExecutor(CORES, "load")
    try:
        while True:
            for sample in islice(waiting, 2 * CORES - len(running)):
                running.append((sample, pool.submit(run, sample)))
            if not running:
                return
            sample, future = running.popleft()
            try:
                result = future.result()
            except InputError as error:
                problems.add(error)
            else:
                yield sample, result
    finally:
        pool.shutdown(cancel_futures=True)


def broken(name: str, message: object) -> Sample:
    """A sample that cannot be used. It says why when it is loaded, so that the batch goes on."""
    text = str(message)

    def load() -> Labelled:
        raise InputError(text)

    return Sample(name, load)
