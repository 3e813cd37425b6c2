"""`fieldseg view`: the camera, the mask and the daemon's health in a browser."""

from typing import Annotated

from typer import Option

from fieldseg.cli.options import Endpoint

Host = Annotated[
    str,
    Option(metavar="ADDRESS", help="0.0.0.0 lets in other devices, with the token in the link."),
]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")]


def view(endpoint: Endpoint = None, host: Host = "127.0.0.1", port: Port = 8080) -> None:
    """Show the live picture and its mask in a browser."""
    from fieldseg.cli.terminal import start_logging
    from fieldseg.consumers.view.app import give_way, view_app
    from fieldseg.web.server import serve
    from fieldseg.wire import DEFAULT_ENDPOINT

    start_logging()
    app = view_app(endpoint or DEFAULT_ENDPOINT)
    give_way()
    serve(app, host, port)
