"""The flags that the benchmark commands share."""

from pathlib import Path

import click
from releases import DEFAULT_FOLDER

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

folder = click.option(
    "--folder",
    type=FOLDER,
    default=DEFAULT_FOLDER / "packages",
    help="Where wheels are unzipped, as NAME-VERSION. Those already there are used as they are.",
)
peer_environment = click.option(
    "--peers",
    "peer_environment",
    type=FOLDER,
    default=DEFAULT_FOLDER / "peers",
    help="The virtual environment of the peers. It is made if they are not in it.",
)
program = click.option("--program", type=FILE, help="Measure this `prefixlint` executable.")
