"""The `kmax-gym` command."""

import atexit
import gc
import sys

import typer

from kmax_agents.experiments.commands import benchmark, data, listing, meta, report, reproduce, run
from kmax_gym.envs.rendering import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, help=__doc__)
for commands in (reproduce, run, report, benchmark, listing, data, meta):
    app.add_typer(commands.app)


def main() -> None:
    """Run the command. A user's mistake gets one message and exit status 1."""
    atexit.register(gc.freeze)  # collecting the garbage of numba and pandas would delay the exit, Ctrl-C's too
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit("error: " + "\n".join(map(printable, str(error).splitlines())))
