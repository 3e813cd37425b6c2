"""Turning the shapes of an annotation export into labels."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fieldseg.errors import InputError
from fieldseg.images.header import check_size, decoding
from fieldseg.training.datasets.batch import broken
from fieldseg.training.datasets.classes import (
    REST,
    Classes,
    announce,
    listing,
    obvious_role,
    settle,
)
from fieldseg.training.datasets.evidence import align, check_complete, survey
from fieldseg.training.datasets.exports import Entry
from fieldseg.training.datasets.pairs import short_name
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED, Labelled, Sample

log = logging.getLogger(__name__)


def annotated_samples(source: Path, entries: Sequence[Entry], classes: Classes) -> list[Sample]:
    present = [entry for entry in entries if entry.picture or entry.page.embedded]
    faults = _missing(source, entries)
    stated = classes.stated(source, dict.fromkeys(_class_names(entries), ()))
    guessed = {name: obvious_role(name) if name else UNLABELLED for name in _class_names(present)}
    roles = settle(source, stated, guessed)
    rest = classes.rest_label(roles.values())
    assumed = classes.rest is None and rest == SOIL
    if assumed:
        _check_outlined(source, present, roles)
    announce(source, roles, rest)
    meaning = {name: rest if role == REST else role for name, role in roles.items()}
    claims = Counter(entry.picture for entry in present)
    samples = []
    for entry in present:
        name = short_name(entry.picture.name) if entry.picture else entry.page.picture
        if entry.picture and claims[entry.picture] > 1:
            faults.append(broken(name, f"{entry.document}: {name} is annotated more than once"))
        elif entry.page.shapes or rest == SOIL:
            samples.append(Sample(name, partial(_load, entry, meaning, rest)))
    if assumed:
        check_complete(source, survey(samples))
    return samples + faults


def _class_names(entries: Sequence[Entry]) -> list[str]:
    return sorted({shape.label for entry in entries for shape in entry.page.shapes})


def _missing(source: Path, entries: Sequence[Entry]) -> list[Sample]:
    """A few absent pictures are a mistake. When most are absent, the others were picked out."""
    absent = [entry for entry in entries if not (entry.picture or entry.page.embedded)]
    names = listing((entry.page.picture for entry in absent), most=2)
    if len(absent) == len(entries):
        raise InputError(f"{source}: none of its pictures is there: {names}; export them with it")
    if 2 * len(absent) > len(entries):
        log.warning("%s: most of its pictures are not there, and are left out: %s", source, names)
        return []
    return [
        broken(page.picture, f"{document}: its picture {page.picture!r} is missing")
        for document, page, _ in absent
    ]


def _check_outlined(source: Path, entries: Sequence[Entry], roles: Mapping[str, int]) -> None:
    """The rest is taken for soil only if someone set out to trace every plant."""
    plants = [s for entry in entries for s in entry.page.shapes if roles[s.label] == PLANT]
    if 10 * sum(not shape.outline for shape in plants) > len(plants):
        raise InputError(
            f"{source}: plants are marked with boxes, ellipses, lines or points, and no soil is; "
            "label some soil too, or give --rest soil if all that is unmarked is soil"
        )
    empty = [entry.page.picture for entry in entries if not entry.page.shapes]
    if 2 * len(empty) > len(entries):
        raise InputError(
            f"{source}: most pictures have no label: {listing(empty, most=2)}; "
            "give --rest soil if they are bare soil, or else take them out of the folder"
        )


def _load(entry: Entry, meaning: Mapping[str, int], rest: int) -> Labelled:
    document, page, picture = entry
    image = picture.read() if picture else None
    with decoding(f"{document}: {page.picture}"):
        if image is None:
            assert page.embedded
            image = page.embedded()
        size = page.size or (image.pixels.shape[1], image.pixels.shape[0])
        check_size(*size)
        labels = np.full(size[::-1], rest, np.uint8)
        for shape in page.shapes:
            shape.patch(size).paint(labels, meaning[shape.label])
        return align(image, picture.files[0] if picture else None, labels)
