"""`ccfast run`"""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from ccfast import peers
from ccfast.cli import _peers
from ccfast.peers._job import run_job

# As `env` and `timeout` have them.
CANNOT_SERVE, CANNOT_RUN, NOT_FOUND = 125, 126, 127


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, metavar="NAME", help="What sessions will know the command as.")
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
def command(name: str, argv: Sequence[str]) -> None:
    """Run a command as a peer that Claude can be told to wait for.

    Subscribers get its exit status and last line of output when it ends. Its output, signals and exit status
    pass through.

    \b
    Example:
      ccfast run --name build -- cargo build --release
    """
    try:
        peer = peers.Peer(name, takes_messages=False, on_subscribe=_announce)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--name") from error
    try:
        status = _peers.run_loop(_serve(peer, argv))
    except peers.PeerError as error:
        _peers.complain(error)
        status = CANNOT_SERVE
    _exit_like(status)


def _announce(subscriber: peers.Session) -> None:
    _peers.complain(f"{subscriber.label} is waiting for this command")


async def _serve(peer: peers.Peer, argv: Sequence[str]) -> int:
    async with peer:
        try:
            status, line = await run_job(argv)
        except OSError as error:
            status = NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN
            line = f"cannot run {argv[0]}: {error.strerror}"
            _peers.complain(line)
        # A failure is reported as idle too, since Claude Code shows no status line with any other state.
        ending = f"exit {status}" if status >= 0 else f"killed by signal {-status}"
        peer.idle(f"{ending}: {line}" if line else ending, failed=status != 0)
    return status


def _exit_like(status: int) -> NoReturn:
    """Dies of the signal that the command died of, so that a calling shell acts as it would have."""
    if sys.platform == "win32":
        status -= (status >> 31) << 32  # Python exits with a signed number
    elif status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # or this process's core would replace the command's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
        status = 128 - status
    sys.exit(status)
