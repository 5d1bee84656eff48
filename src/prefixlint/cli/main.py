"""The `prefixlint` command: it loads one subcommand, and turns errors into exit codes."""

import atexit
import gc
import io
import os
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from prefixlint import __version__
from prefixlint.errors import UserError
from prefixlint.report.text import printable

_COMMANDS = ("check", "explain", "rule", "tokens", "models", "cost", "usage", "replay", "server")
OBJECTS_PER_COLLECTION = 2_000_000
_ERROR = 2
_INTERRUPTED = 130  # as a shell reports SIGINT
_CLOSED_PIPE = 141  # and SIGPIPE


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"prefixlint.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # The index and the graph last to the end, so a collection walks them and frees nothing.
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            # Python flushes standard output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_CLOSED_PIPE)
        except Exception as error:
            if os.environ.get("PREFIXLINT_TRACEBACK") and not isinstance(error, UserError):
                raise
            for line in f"error: {describe_error(error)}".split("\n"):
                click.echo(printable(line), err=True)
            ctx.exit(_ERROR)


def describe_error(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return (
        f"internal error in {frame.name} ({place}): {error!r}. "
        "This is a bug in prefixlint; PREFIXLINT_TRACEBACK=1 shows more."
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "--version", "-V", message="prefixlint %(version)s")
def main() -> None:
    """Find what breaks LLM prompt caching in Python code."""
