"""`ccfast events`"""

import json
from contextlib import aclosing

import click

from ccfast import peers
from ccfast.cli import _peers


@click.command("events")
def command() -> None:
    """Print a JSON line for each change of a session's state.

    It starts with each live session's present state, marked `initial`, and runs until it is stopped.

    \b
    Example:
      ccfast events | jq -r '"\\(.name) is \\(.state)"'
    """

    async def main() -> None:
        async with aclosing(peers.events()) as events:
            async for event in events:
                click.echo(json.dumps(event._asdict()))

    _peers.run_view(main())
