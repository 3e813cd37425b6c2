"""Recognising the form of a data set."""

import logging
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fieldseg.errors import InputError
from fieldseg.images.find import ImageSource, find_files, find_images
from fieldseg.training.datasets.annotations import annotated_samples
from fieldseg.training.datasets.archive import unpack
from fieldseg.training.datasets.batch import broken
from fieldseg.training.datasets.classes import Classes
from fieldseg.training.datasets.exports import EXPORT_SUFFIXES, locate, read_export
from fieldseg.training.datasets.masks import mask_samples
from fieldseg.training.datasets.pairs import pair_up, split_masks
from fieldseg.training.datasets.shapes import Page
from fieldseg.training.datasets.strokes import stroke_samples
from fieldseg.training.sample import SOIL, Labelled, Sample

_NOTHING_SAID = Classes()

log = logging.getLogger(__name__)


def open_dataset(path: Path, classes: Classes = _NOTHING_SAID) -> list[Sample]:
    """The labelled pictures of a folder, a zip or an annotation file, by name.

    What is wrong with the whole set is raised here, and what is wrong with one picture on its load.
    """
    suffix = path.suffix.lower()
    if path.is_dir():
        samples = _from_folder(path, path, classes)
    elif not path.is_file():
        raise InputError(f"{path}: no such folder or file")
    elif suffix == ".zip":
        samples = _Unpacked(path).samples(classes)
    elif suffix in EXPORT_SUFFIXES:
        samples = _from_file(path, classes)
    else:
        raise InputError(f"{path}: not a folder, a zip, or a JSON or XML annotation file")
    if not samples:
        raise InputError(
            f"{path}: no labelled pictures; expected folders images/ and masks/, "
            "or a CVAT, COCO, LabelMe or VOC segmentation export"
        )
    uses: Counter[str] = Counter()
    unique = []
    for name, load in sorted(((s.name, s.load) for s in samples), key=lambda each: each[0]):
        uses[name] += 1
        unique.append(
            Sample(name if uses[name] == 1 else f"{name} ({uses[name]})", load, str(path))
        )
    return unique


def _from_folder(source: Path, folder: Path, classes: Classes) -> list[Sample]:
    """`source` is what the user calls `folder`."""
    if samples := stroke_samples(folder, classes.rest_label([SOIL])):
        log.info("%s: using the brush strokes in labels/", source)
        return samples
    found = list(find_images(folder))
    pictures, masks = split_masks(found)
    pairs, unpaired = pair_up(pictures, masks)
    if not pairs or len(pairs) < len(unpaired):
        pages, faults = _read_exports(find_files(folder, EXPORT_SUFFIXES))
        if pages:
            return annotated_samples(source, locate(pages, found), classes) + faults
        if not pairs:
            for fault in faults or (unpaired if masks else []):
                fault.load()  # with nothing to go on with, the first fault ends it
            return []
    return mask_samples(source, folder, pairs, classes) + unpaired


def _read_exports(paths: Iterable[Path]) -> tuple[list[tuple[Path, Page]], list[Sample]]:
    pages, faults = [], []
    for path in paths:
        try:
            pages += [(path, page) for page in read_export(path)]
        except InputError as error:
            faults.append(broken(path.name, error))
    return pages, faults


def _from_file(path: Path, classes: Classes) -> list[Sample]:
    pages = [(path, page) for page in read_export(path)]
    if not pages:
        return []
    apart = path.absolute().parent.name.lower() in ("annotations", "labels")
    pictures: Iterable[ImageSource] = find_images(path.parent / ".." if apart else path.parent)
    return annotated_samples(path, locate(pages, pictures), classes)


class _Unpacked:
    """A zip in a temporary folder, which lasts as long as its samples do."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._folder = Path(tempfile.mkdtemp(prefix="fieldseg-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        unpack(path, self._folder)

    def samples(self, classes: Classes) -> list[Sample]:
        root = self._folder
        while len(inside := [p for p in root.iterdir() if p.name != "__MACOSX"]) == 1:
            if not inside[0].is_dir():
                break
            root = inside[0]  # the folder that was zipped
        with self._naming_the_zip():
            samples = _from_folder(self._path, root, classes)
        return [Sample(sample.name, partial(self._load, sample.load)) for sample in samples]

    def _load(self, load: Callable[[], Labelled]) -> Labelled:
        with self._naming_the_zip():
            return load()

    @contextmanager
    def _naming_the_zip(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(self._folder), str(self._path))) from None
