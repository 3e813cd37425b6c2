"""Folders of pictures and masks, VOC among them: what the masks' colours mean."""

import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from fieldseg.batch import cores
from fieldseg.errors import InputError
from fieldseg.files import read_text
from fieldseg.images.find import find_files
from fieldseg.images.header import decoding
from fieldseg.training.datasets.batch import broken
from fieldseg.training.datasets.classes import REST, Classes, announce, obvious_role, settle
from fieldseg.training.datasets.evidence import CLEAR_MARGIN, align, check_complete, survey, weigh
from fieldseg.training.datasets.mask_file import (
    BLACK,
    GREY_STEP,
    TRANSPARENT,
    WHITE,
    channels,
    colour_name,
    read_mask,
)
from fieldseg.training.datasets.pairs import Pair
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED, Labelled, Sample

_VOC_VOID = 0xE0E0C0
_MAX_LEGEND_BYTES = 1 << 20
_LEGEND_LINE = re.compile(r"([^:]+): *(\d{1,3}) *, *(\d{1,3}) *, *(\d{1,3}) *(:.*)?")
_INVERTED = (
    "what the mask marks as plant is less green than the rest, so it may be inverted; "
    "say which value is plant, as in --plant 0 or --plant 255"
)


def mask_samples(source: Path, root: Path, pairs: Sequence[Pair], classes: Classes) -> list[Sample]:
    """Every mask is looked at first, so that a colour means the same in all of them."""
    with ThreadPoolExecutor(cores()) as pool:
        seen = dict(zip(pairs, pool.map(_colours_of, pairs), strict=True))
    faults = [broken(pair.name, why) for pair, why in seen.items() if isinstance(why, str)]
    palettes = {pair: found for pair, found in seen.items() if not isinstance(found, str)}
    if not palettes:
        return faults
    roles, named = _roles(source, root, palettes, classes)
    rest = classes.rest_label(roles.values())
    announce(source, {named[colour]: role for colour, role in roles.items()}, rest)
    meaning = {colour: rest if role == REST else role for colour, role in roles.items()}

    def samples(*, wary: bool) -> list[Sample]:
        return [Sample(pair.name, partial(_load, pair, meaning, wary)) for pair in palettes]

    guessed = not classes.plant and PLANT not in map(obvious_role, named.values())
    assumed = classes.rest is None and rest == SOIL
    found = survey(samples(wary=False)) if guessed or assumed else []
    if guessed and found and np.median([each.margin for each in found]) < -CLEAR_MARGIN / 2:
        raise InputError(f"{next(iter(palettes)).mask}, like the others: {_INVERTED}")
    if assumed:
        check_complete(source, found)
    return samples(wary=guessed) + faults


def _colours_of(pair: Pair) -> dict[int, int | None] | str:
    """The mask's colours, each with its palette index, or why it cannot be read."""
    try:
        mask = read_mask(pair.mask)
    except InputError as error:
        return str(error)
    return {colour: place if mask.indexed else None for place, colour in mask.colours.items()}


def _load(pair: Pair, meaning: Mapping[int, int], wary: bool) -> Labelled:
    image, mask = pair.picture.read(), read_mask(pair.mask)
    with decoding(pair.mask):
        table = np.zeros(256, np.uint8)
        table[list(mask.colours)] = [meaning[colour] for colour in mask.colours.values()]
        labelled = align(image, pair.picture.files[0], cv2.LUT(mask.places, table), either_way=True)
        if wary and weigh(labelled).margin < -2 * CLEAR_MARGIN:
            raise InputError(_INVERTED)
    return labelled


def _roles(
    source: Path, root: Path, palettes: Mapping[Pair, Mapping[int, int | None]], classes: Classes
) -> tuple[dict[int, int], dict[int, str]]:
    """The role and the name of each colour."""
    indices = dict(sorted({c: i for found in palettes.values() for c, i in found.items()}.items()))
    legend = _legend(root, indices)
    named = {colour: legend.get(colour, colour_name(colour)) for colour in indices}
    spellings: dict[str, list[str]] = {name: [] for name in legend.values()}
    for colour, index in indices.items():
        spellings[named[colour]] = [colour_name(colour), f"#{colour:06x}"]
        if index is not None and colour % GREY_STEP:
            spellings[named[colour]].append(str(index))
    stated = classes.stated(source, spellings)
    given = {colour: stated[name] for colour, name in named.items() if name in stated}
    if legend:
        guesses = {colour: obvious_role(name) for colour, name in named.items()}
        guesses |= {c: REST for c, name in named.items() if name.lower() == "background"}
        guesses |= dict.fromkeys({_VOC_VOID, WHITE} & set(named) - set(legend), UNLABELLED)
    else:
        guesses = dict(_guess(list(palettes.values()), given))
    unsure = {colour for colour in named if guesses.get(colour) is None} - set(given)
    example = next((pair.mask for pair, found in palettes.items() if unsure & set(found)), source)
    roles = settle(example, stated, {name: guesses.get(c) for c, name in named.items()})
    return {colour: roles[name] for colour, name in named.items()}, named


def _guess(palettes: Sequence[Collection[int]], given: Mapping[int, int]) -> dict[int, int]:
    """The roles that convention gives to bare colours. It is silent on those it cannot tell."""
    present = {colour for palette in palettes for colour in palette}
    roles = {TRANSPARENT: REST, _VOC_VOID: UNLABELLED}
    if any(GREY_STEP in palette and WHITE in palette for palette in palettes):
        roles[WHITE] = UNLABELLED  # beside class numbers
    left = present - set(roles) - set(given)
    others = left - {BLACK}
    green = {colour for colour in others if _is_green(colour)}
    if PLANT in given.values():
        plants = set()
    elif len(others) == 1 or others <= {GREY_STEP, WHITE}:
        plants = others
    else:
        plants = green
    roles |= dict.fromkeys(plants, PLANT)
    if BLACK in left and (others or PLANT in given.values() or TRANSPARENT not in present):
        roles[BLACK] = SOIL if TRANSPARENT in present else REST
    elif len(left - plants) == 1 and len(present - {TRANSPARENT}) == 2:
        roles[(left - plants).pop()] = SOIL if TRANSPARENT in present else REST
    return roles


def _is_green(colour: int) -> bool:
    red, green, blue = channels(colour)
    return bool(green > 1.25 * max(red, blue) + 16)


def _legend(root: Path, indices: Mapping[int, int | None]) -> dict[int, str]:
    """Class names by colour, from VOC's labelmap.txt or LabelMe's class_names.txt."""
    names: list[str] = []
    legend = {}
    for path in find_files(root, {".txt"}):
        if not path.name.lower().startswith(("labelmap", "class_names")):
            continue
        lines = map(str.strip, read_text(path, _MAX_LEGEND_BYTES).splitlines())
        names = []
        for line in (line for line in lines if line and not line.startswith("#")):
            if match := _LEGEND_LINE.fullmatch(line):
                red, green, blue = map(int, match.group(2, 3, 4))
                line = legend[red << 16 | green << 8 | blue] = match[1].strip()
            elif ":" in line:
                raise InputError(f"{path}: {line[:80]!r} is not name:red,green,blue")
            names.append(line)
    for colour, index in indices.items():
        number = index if colour % GREY_STEP or index is not None else colour // GREY_STEP
        if colour not in legend and number is not None and number < len(names):
            legend[colour] = names[number]
    return legend
