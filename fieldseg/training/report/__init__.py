"""The reports of training: their templates and drawings."""

from fieldseg import report
from fieldseg.report import data_uri, figure_uri

__all__ = ["data_uri", "figure_uri", "render"]


def render(template_name: str, **context: object) -> str:
    """A page from `templates/`."""
    return report.render(f"training/report/templates/{template_name}", **context)
