"""`prefixlint server`."""

from dataclasses import replace

import click

from prefixlint.cli.project import ProjectOptions, project_options
from prefixlint.errors import UserError


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="The default; some editors add it.")
@project_options
def server(options: ProjectOptions) -> None:
    """Run a language server on standard input and output, for an editor to start."""
    try:
        import pygls.lsp.server  # noqa: F401
    except ImportError as error:
        raise UserError(
            "the server needs pygls: install prefixlint with its `server` extra, or run "
            "`pip install 'pygls>=3,<4'` in its environment"
        ) from error
    from prefixlint.server.protocol import serve

    # An analysis runs in the workspace, wherever the editor was started.
    config, cache = (path and path.absolute() for path in (options.config, options.cache_dir))
    serve(replace(options, config=config, cache_dir=cache, quiet=True))
