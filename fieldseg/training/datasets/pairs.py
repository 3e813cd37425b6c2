"""Matching pictures with their mask files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from fieldseg.images.find import MASK_WORDS, ImageSource
from fieldseg.training.datasets.batch import broken
from fieldseg.training.datasets.classes import folded
from fieldseg.training.sample import Sample

IMAGE_FOLDERS = frozenset({"images", "image", "imgs", "img", "jpegimages"})
_VOC_MASKS = "segmentationclass"
_MASK_FOLDERS = MASK_WORDS | {"masks", "annotations", _VOC_MASKS}
_ENDINGS = "|".join(sorted(MASK_WORDS))
_MASK_ENDING = re.compile(rf"[_. -]({_ENDINGS})$")
_EXTRA_ENDING = re.compile(rf"([_. -]({_ENDINGS}|rgb|image|img)|\.(jpe?g|png|tiff?|bmp))+$")
_VOC_EXTRAS = re.compile(r"segmentation(object.*|class.+)")


class Pair(NamedTuple):
    name: str
    picture: ImageSource
    mask: Path


def short_name(name: PurePath) -> str:
    """A picture's path without the `images` folder that all of them are in."""
    folders = list(name.parts[:-1])
    if inside := [folder for folder in folders if folded(folder) in IMAGE_FOLDERS]:
        folders.remove(inside[0])
    return PurePath(*folders, name.name).as_posix()


def _folders(source: ImageSource) -> set[str]:
    return set(map(folded, source.name.parts[:-1]))


def _is_mask(source: ImageSource) -> bool:
    named_so = _MASK_ENDING.search(folded(source.name.stem))
    return bool(named_so or _folders(source) & _MASK_FOLDERS)


def _keys(source: ImageSource) -> list[tuple[str, ...]]:
    """What a picture and its mask have in common, from the strictest to the loosest."""
    *folders, _ = map(folded, source.name.parts)
    place = [name for name in folders if name not in IMAGE_FOLDERS and name not in _MASK_FOLDERS]
    stem = folded(source.name.stem)
    bare = _EXTRA_ENDING.sub("", stem)
    return [(*place, stem), (*place, bare), (bare,)]


def split_masks(sources: Sequence[ImageSource]) -> tuple[list[ImageSource], list[ImageSource]]:
    """The pictures and the masks."""
    sources = [each for each in sources if not any(map(_VOC_EXTRAS.fullmatch, _folders(each)))]
    masks = [source for source in sources if _is_mask(source)]
    if not masks:  # x.jpg beside x.png
        photos = {s.name.with_suffix(".png") for s in sources if s.name.suffix.lower() != ".png"}
        masks = [source for source in sources if source.name in photos]
    taken = set(masks)
    pictures = [source for source in sources if source not in taken]
    return [each for each in pictures if _folders(each) & IMAGE_FOLDERS] or pictures, masks


def pair_up(
    pictures: list[ImageSource], masks: list[ImageSource]
) -> tuple[list[Pair], list[Sample]]:
    """The pairs, and a broken sample for each file that is left over."""
    voc = any(_VOC_MASKS in _folders(mask) for mask in masks)
    pairs, faults = [], []
    for level in range(3):
        groups: dict[object, tuple[list[ImageSource], list[ImageSource]]]
        groups = defaultdict(lambda: ([], []))
        for side, sources in enumerate((pictures, masks)):
            for source in sources:
                # Masks in a folder of their own name belong to that folder's pictures only.
                keys = _keys(source)
                groups[keys[min(level, 1) if side else level]][side].append(source)
        pictures, masks = [], []
        for some, theirs in groups.values():
            if len(some) == len(theirs) == 1:
                pairs.append(Pair(short_name(some[0].name), some[0], theirs[0].files[0]))
            elif some and theirs and level:
                files = ", ".join(str(source.files[0]) for source in some + theirs)
                message = f"{files}: cannot tell which mask belongs to which picture"
                faults.append(broken(short_name(some[0].name), message))
            else:
                pictures += some
                masks += theirs
    for picture in [] if voc else pictures:  # VOC sets have masks for some pictures only
        faults.append(broken(short_name(picture.name), f"{picture.files[0]}: it has no mask"))
    faults += [broken(str(mask.name), f"{mask.files[0]}: it has no picture") for mask in masks]
    return pairs, faults
