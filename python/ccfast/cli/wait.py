"""`ccfast wait`"""

import asyncio
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import click

from ccfast import peers
from ccfast.cli import _peers
from ccfast.peers._waiting import appeared
from ccfast.text import one_line
from ccfast.transcript.report import Task

EXIT_STATUS = _peers.EXIT_STATUS | {"unreachable": _peers.UNREACHABLE, "timeout": _peers.TIMED_OUT}


@dataclass
class Result:
    name: str
    pid: int | None
    state: str
    summary: str
    detail: str = ""
    running: list[Task] = field(default_factory=list)
    held: bool = False
    reply: str = ""


@click.command("wait")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=_peers.complete_name)
@click.option(
    "--any", "first_only", is_flag=True, help="Return with the first of them to end, and its status."
)
@click.option("--turn", is_flag=True, help="Return when the turn ends, whatever still runs.")
@_peers.timeout_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def command(
    names: Sequence[str], first_only: bool, turn: bool, timeout_s: float | None, as_json: bool
) -> None:
    """Wait until sessions have really finished, and print their status lines.

    NAME is a session's name, pid or id. The exit status is 0 finished, 3 exited or died first, 4 unknown or
    unreachable, 6 failed or interrupted, or 124 timed out; with several names, the highest.

    \b
    Example:
      ccfast wait api web --timeout 3600 && git push
    """
    names = list(dict.fromkeys(names))

    def show(result: Result) -> int:
        if as_json:
            click.echo(json.dumps(asdict(result)))
        elif result.state == "finished":
            click.echo(f"{one_line(result.name)}: {result.summary}" if len(names) > 1 else result.summary)
        else:
            _peers.complain(
                result.summary if result.state == "unreachable" else f"{result.name}: {result.summary}"
            )
        return EXIT_STATUS[result.state]

    async def main() -> int:
        async with peers.Client("ccfast-wait") as client:
            waits = [asyncio.create_task(_wait_for(client, name, turn, timeout_s)) for name in names]
            try:
                statuses = []
                for result in asyncio.as_completed(waits):
                    statuses.append(show(await result))
                    if first_only:
                        break
                return max(statuses)
            finally:
                for wait in waits:
                    wait.cancel()
                await asyncio.gather(*waits, return_exceptions=True)

    try:
        sys.exit(_peers.run_loop(main()))
    except ValueError as error:  # CCFAST_ENGINE names no engine
        raise click.ClickException(str(error)) from error


async def _wait_for(client: peers.Client, name: str, turn: bool, timeout_s: float | None) -> Result:
    pid = None
    try:
        session = await appeared(name)
        name, pid = session.name or name, session.pid
        async with asyncio.timeout(timeout_s):
            outcome = await peers.wait(client, session, turn=turn)
            while outcome.state == "expired" and timeout_s:  # a longer timeout was asked for
                outcome = await peers.wait(client, outcome.session, turn=turn)
    except peers.PeerError as error:
        return Result(name, pid, "unreachable", str(error))
    except TimeoutError:
        return Result(name, pid, "timeout", f"not finished after {timeout_s:g} s")
    summary = _peers.summarize(outcome)
    return Result(
        name, pid, outcome.state, summary, outcome.detail, outcome.running, outcome.held, outcome.reply
    )
