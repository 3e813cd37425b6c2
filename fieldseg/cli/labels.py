"""Options that say what a data set's classes mean."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from fieldseg.errors import InputError

if TYPE_CHECKING:
    from fieldseg.training.datasets import Classes

_NAMES = "names, mask values or #rrggbb colours, with commas between; * is all unclear ones."

Plant = Annotated[
    list[str] | None, Option("--plant", metavar="CLASSES", help=f"The plant classes: {_NAMES}")
]
Soil = Annotated[list[str] | None, Option("--soil", metavar="CLASSES", help="The soil classes.")]
Ignore = Annotated[
    list[str] | None, Option("--ignore", metavar="CLASSES", help="Classes to leave unlabelled.")
]
Rest = Annotated[
    str | None,
    Option("--rest", metavar="soil|unlabelled", help="What the pixels without a label are."),
]


def classes_from(
    plant: list[str] | None, soil: list[str] | None, ignore: list[str] | None, rest: str | None
) -> "Classes":
    from fieldseg.training.datasets import Classes

    names = tuple(plant or ()), tuple(soil or ()), tuple(ignore or ())
    match rest:
        case "soil" | "unlabelled" | None:
            return Classes(*names, rest)
    raise InputError(f"--rest must be soil or unlabelled, not {rest!r}")
