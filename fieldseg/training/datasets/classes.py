"""Which of a data set's classes are plant and which are soil."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from fieldseg.errors import InputError
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED

REST = 2
"""Beside PLANT, SOIL and UNLABELLED, the role of a class that only means "nothing drawn here"."""

_WORDS = {
    word: role
    for role, words in {
        PLANT: "plant weed crop vegetation leaf leaves seedling canopy foliage foreground grass "
        "broadleaf monocot dicot soy soybean bean wheat barley maize corn rice beet sugarbeet "
        "carrot onion lettuce potato cotton canola sunflower",
        SOIL: "soil ground dirt earth sand stone rock gravel straw residue mulch background bg",
        UNLABELLED: "ignore ignored void unlabelled unlabeled unknown unsure",
    }.items()
    for word in words.split()
}
_DOUBTS = frozenset({"no", "non", "not", "without", "dead", "dry", "or", "and", "on", "in"})

log = logging.getLogger(__name__)


def folded(text: str) -> str:
    """A name without the differences that people and file systems disregard."""
    return unicodedata.normalize("NFC", text).strip().casefold()


def listing(names: Iterable[str], most: int = 12) -> str:
    quoted = [repr(name[:120]) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def obvious_role(name: str) -> int | None:
    """The last word decides: `soy_plant` is plant, `crop residue` soil, `plant pot` unclear."""
    if name == "_background_":  # LabelMe's way to cut a hole
        return REST
    words = re.findall(r"[^\W\d_]+", folded(name))
    if not words or _DOUBTS.intersection(words):
        return None
    return _WORDS.get(words[-1], _WORDS.get(words[-1].removesuffix("s")))


@dataclass(frozen=True, slots=True)
class Classes:
    """What the user said. An entry is a name, names with commas between, or `*` for the unclear."""

    plant: tuple[str, ...] = ()
    soil: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rest: Literal["soil", "unlabelled"] | None = None

    def stated(self, source: object, spellings: Mapping[str, Collection[str]]) -> dict[str, int]:
        """The roles given to a data set's classes, each of which goes by several `spellings`."""
        known: dict[str, list[str]] = {}
        for name, others in spellings.items():
            for spelling in {name, *others}:
                known.setdefault(folded(spelling), []).append(name)
        roles: dict[str, int] = {}
        for role, entries in ((PLANT, self.plant), (SOIL, self.soil), (UNLABELLED, self.ignore)):
            for entry in map(folded, entries):
                for word in [entry] if entry in known else map(folded, entry.split(",")):
                    if word not in known and word != "*":
                        _report_absent(source, word, known)
                    for name in ["*"] if word == "*" else known.get(word, []):
                        if roles.setdefault(name, role) != role:
                            raise InputError(f"{source}: class {name!r} is given two meanings")
        return roles

    def rest_label(self, roles: Collection[int]) -> int:
        """Whoever labels some soil has not labelled all of it."""
        if self.rest is None:
            return UNLABELLED if SOIL in roles else SOIL
        return SOIL if self.rest == "soil" else UNLABELLED


def _report_absent(source: object, word: str, known: Collection[str]) -> None:
    """Options serve several data sets at once, so only a likely slip is an error."""
    if word[:1].isalpha() and (close := get_close_matches(word, known, 1, 0.75)):
        raise InputError(f"{source}: no class {word!r}; did you mean {close[0]!r}?")
    log.warning("%s: has no class %r", source, word)


def settle(
    source: object, stated: Mapping[str, int], guessed: Mapping[str, int | None]
) -> dict[str, int]:
    """A role for each class in `guessed`: as stated, else as guessed, else that of `*`."""
    roles, unclear = {}, []
    for name, guess in guessed.items():
        role = stated.get(name, stated.get("*") if guess is None else guess)
        if role is None:
            unclear.append(name)
        else:
            roles[name] = role
    if unclear:
        raise InputError(
            f"{source}: cannot tell whether {listing(unclear)} is plant or soil; "
            "name each with --plant, --soil or --ignore"
        )
    return roles


def announce(source: object, roles: Mapping[str, int], rest: int) -> None:
    """Say how the labels were understood."""
    parts = [
        f"{title} is {listing(names)}"
        for title, role in (("plant", PLANT), ("soil", SOIL), ("ignored", UNLABELLED))
        if (names := [name for name in roles if roles[name] == role])
    ]
    parts.append(f"the rest is {'soil' if rest == SOIL else 'unlabelled'}")
    log.info("%s: %s", source, "; ".join(parts))
