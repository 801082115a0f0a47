"""The `ngm` command. Each subcommand imports what it needs, so that `--help` is quick."""

import os
import sys
import warnings
from collections.abc import Callable

import typer

from ngm.cli import asking, learning, projects
from ngm.errors import InputError, describe_fault

command = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
command.callback(invoke_without_command=True)(projects.dashboard)
_SUBCOMMANDS: dict[str, Callable[..., None]] = {
    "columns": learning.columns,
    "recover": learning.recover,
    "fit": learning.fit,
    "query": asking.query,
    "predict": asking.predict,
    "sample": asking.sample,
    "validate": learning.validate,
    "open": projects.open_in_dashboard,
    "import": projects.import_file,
    "export": projects.export,
}
for name, function in _SUBCOMMANDS.items():
    command.command(name)(function)


def main() -> None:
    """The exit status is 1 for a problem with the input, 2 with the options, and 3 for a fault."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        sys.exit(command(prog_name="ngm", standalone_mode=False))
    except InputError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("The memory ran out. Close other programs, or leave some columns out.", 1)
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}. See --help.", 2)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        print(describe_fault(error), file=sys.stderr)
        _fail("That is a fault in ngm. Send the lines above with a bug report.", 3)


def _fail(message: str, status: int) -> None:
    print("ngm:", *message.split(), file=sys.stderr)
    sys.exit(status)
