"""Runs a command, and turns its errors into messages and exit codes."""

import errno
import io
import os
import pkgutil
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module

import typer
from botocore.exceptions import BotoCoreError, ClientError

from hookmap.model.problem import InvalidMappingError, Problem, ProblemError, sentence
from hookmap_tools.cli import commands
from hookmap_tools.cli.app import PANELS, app
from hookmap_tools.cli.environment import add_environment_option, environment_restored
from hookmap_tools.cli.views.output import show_problems


def load_app() -> typer.Typer:
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    app.registered_commands.sort(key=lambda command: PANELS.index(str(command.rich_help_panel)))
    return app


def run(arguments: list[str] | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that cannot show a character is no reason to stop.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run_and_flush(arguments)
    except InvalidMappingError as error:
        show_problems(error.problems)
        sys.exit(2)
    except ProblemError as error:
        show_problems([error.problem])
        sys.exit(2)
    except (BotoCoreError, ClientError) as error:
        show_problems(
            [Problem("aws_error", sentence(str(error)), "check your AWS login, region and permissions, or use --local")]
        )
        sys.exit(2)
    except BrokenPipeError:  # As in `hookmap runs | head`.
        sys.exit(1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        message = f"{error.filename or 'A file'} cannot be written: {error.strerror}."
        show_problems([Problem("disk_full", message, "free some space here, and in the folder for temporary files")])
        sys.exit(2)
    except ValueError as error:
        if "embedded null" not in str(error):
            raise
        show_problems([Problem("unreadable_file", "A file name has a NUL character.", "take it out of the name")])
        sys.exit(2)


@cache
def _command() -> Callable[..., object]:
    command = typer.main.get_command(load_app())
    add_environment_option(command)
    return command


def _run_and_flush(arguments: list[str] | None) -> None:
    try:
        command = _command()
        with environment_restored():
            command(arguments, prog_name="hookmap")
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            # Python flushes again at exit, and would print the same error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise
