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
    from fieldseg.segment.tree import Tree

    loaded = load_model(source)
    classifier = loaded.classifier
    print(f"{source}: {classifier.kind}, median {loaded.median}, hash {loaded.hash}")
    print("Bands:", ", ".join(classifier.bands))
    if isinstance(classifier, Tree):
        print("\nTree", *classifier.outline(), sep="\n")
        print("\nGenerated source", tree_source(classifier), sep="\n")
    else:
        print("Features:", ", ".join(classifier.features))
        print(classifier.summary(), end="\n\n")
    print("Provenance")
    print(json.dumps(loaded.provenance, indent=2, ensure_ascii=False))


@model.command()
def verify(source: Source) -> None:
    """Compare the compiled model with the plain reference (a tree: on every colour)."""
    from fieldseg.cli.terminal import progress
    from fieldseg.segment.model import load_model
    from fieldseg.segment.reference import disagreements
    from fieldseg.segment.tree import Tree

    loaded = load_model(source)
    if wrong := sum(progress(disagreements(loaded), "Comparing", 256)):
        raise FieldsegError(f"{source}: compiled and reference differ on {wrong:,} pixels")
    covered = (
        f"all {1 << 24:,} colours" if isinstance(loaded.classifier, Tree) else "256 test pictures"
    )
    print(f"{source}: compiled and reference agree on {covered}")
