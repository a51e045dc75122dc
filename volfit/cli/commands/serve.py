"""`volfit serve`: the reports of every stored run, and the JSON API."""

from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option

from volfit import processes
from volfit.errors import missing_extra


def serve(
    config: Annotated[str, Argument(help="The YAML config whose runs to show.")],
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            envvar="VOLFIT_TOKEN",
            help="The secret that clients must send. Prefer the variable: other users of the "
            "machine can see a command line.",
        ),
    ] = None,
) -> None:
    """Show the report of any stored run, and serve a JSON API."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("Serving", "server")
    from volfit.api.server import listening
    from volfit.config import load_config

    server, listener = listening(load_config(config), host, port, token)
    processes.settle()
    server.run([listener])
