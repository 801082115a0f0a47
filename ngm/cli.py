"""The `ngm` command."""

from pathlib import Path
from typing import Annotated

import typer

from ngm.errors import InputError
from ngm.launch import serve

command = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@command.callback(invoke_without_command=True)
def dashboard(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    workspace: Annotated[
        Path | None, typer.Option(help="The folder for projects. Default: your user data folder.")
    ] = None,
) -> None:
    """Open the dashboard. It is reachable from this computer only."""
    serve(port, browser, workspace)


def main() -> None:
    try:
        command()
    except InputError as error:
        raise SystemExit(f"ngm: {error}") from None
