"""The `fieldseg` command.

Every command module is imported for `--help`, so each imports the heavy parts inside its function.
"""

import gc
import sys
from importlib import import_module

import typer

from fieldseg.errors import FieldsegError

COMMANDS = (
    *("run", "watch", "replay", "record", "export", "balance", "doctor"),
    *("train", "evaluate", "study", "teach", "model"),
    *("view", "calibrate", "rows", "spray"),
)

EXTRAS = {
    "train": (
        "defusedxml",
        "jinja2",
        "matplotlib",
        "pycocotools",
        "scipy",
        "sklearn",
        "statsmodels",
    ),
    "spray": ("pymodbus", "pynmea2", "serial"),
    "metrics": ("prometheus_client",),
    "web": ("aiohttp",),
}


def build_app() -> typer.Typer:
    """Each module in `COMMANDS` has a function, or a group of commands, of its own name."""
    app = typer.Typer(
        help="Real-time plant/soil segmentation for field cameras.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        command = getattr(import_module(f"fieldseg.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    try:
        build_app()(prog_name="fieldseg")
    except FieldsegError as error:
        sys.exit(f"fieldseg: {error}")
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        for extra, packages in EXTRAS.items():
            if package in packages:
                sys.exit(
                    f"fieldseg: this needs the '{extra}' extra. "
                    f"In the fieldseg folder, run: pip install '.[{extra}]'"
                )
        raise
    finally:
        gc.freeze()  # or the exit spends a fifth of a second collecting numba
