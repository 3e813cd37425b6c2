"""`fieldseg model`: look into a model file."""

from typing import Annotated

from typer import Argument, Typer

from fieldseg.cli.options import MODEL_HELP
from fieldseg.errors import FieldsegError

model = Typer(help="Show or verify a model.", no_args_is_help=True, rich_markup_mode=None)

Source = Annotated[str, Argument(metavar="M", help=MODEL_HELP)]


@model.command()
def show(source: Source) -> None:
    """Print a model's tree, its generated source and how it was trained."""
    import json

    from fieldseg.segment.codegen import tree_source
    from fieldseg.segment.model import load_model

    loaded = load_model(source)
    tree = loaded.classifier
    print(f"{source}: {tree.kind}, median {loaded.median}, hash {loaded.hash}")
    print("\nTree", *tree.outline(), sep="\n")
    print("\nGenerated source", tree_source(tree), sep="\n")
    print("Provenance")
    print(json.dumps(loaded.provenance, indent=2, ensure_ascii=False))


@model.command()
def verify(source: Source) -> None:
    """Compare the compiled model with the plain reference on every colour."""
    import numpy as np

    from fieldseg.cli.terminal import progress
    from fieldseg.segment.model import load_model
    from fieldseg.segment.reference import disagreements

    wrong = np.concatenate(list(progress(disagreements(load_model(source)), "Comparing", 256)))
    if len(wrong):
        raise FieldsegError(f"{source}: {len(wrong):,} colours differ, such as RGB {wrong[0]}")
    print(f"{source}: compiled and reference agree on all {1 << 24:,} colours")
