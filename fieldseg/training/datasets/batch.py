"""Working through a data set on all cores, past its broken files."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from fieldseg.batch import Problems, each
from fieldseg.errors import InputError
from fieldseg.training.sample import Labelled, Sample

T = TypeVar("T")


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

    return each(samples, run, problems)


def broken(name: str, message: object) -> Sample:
    """A sample that cannot be used. It says why when it is loaded, so that the batch goes on."""
    text = str(message)

    def load() -> Labelled:
        raise InputError(text)

    return Sample(name, load)
