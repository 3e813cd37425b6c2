"""Self-contained HTML reports."""

import base64
import io
from typing import TYPE_CHECKING

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader(__name__, "."), PackageLoader("fieldseg", ".")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template_name: str, **context: object) -> str:
    """A page, by its path in the package. It extends base.html: blocks `title` and `content`."""
    page = _TEMPLATES.get_template(template_name).render(context)
    return page.encode(errors="backslashreplace").decode()  # file names need not be UTF-8


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def figure_uri(figure: "Figure") -> str:
    """A chart as the `src` of an `<img>`."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return data_uri(svg.getvalue(), "image/svg+xml")
