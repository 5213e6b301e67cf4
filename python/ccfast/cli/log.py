"""`ccfast log`."""

import json
import os
from datetime import datetime
from typing import Any

import click
from rich.text import Text

from ccfast.cli._output import print_table
from ccfast.follow import journal
from ccfast.text import one_line


@click.command()
@click.option(
    "-n", "--lines", default=20, show_default=True, type=click.IntRange(min=1), help="How many to show."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def command(lines: int, as_json: bool) -> None:
    """Show each recent Stop and what became of its alert.

    \b
    Example:
      ccfast log -n 50
    """
    try:
        entries = journal.read()[-lines:]
    except OSError as error:
        raise click.ClickException(f"cannot read the log: {error}") from None
    if as_json:
        for entry in entries:
            click.echo(json.dumps(entry))
    elif entries:
        print_table(("TIME", "PROJECT", "EVENT", "VERDICT", "RUNNING", "OUTCOME"), map(_row, entries))
    else:
        click.echo("Nothing is logged yet. If Claude Code has finished a turn, run `ccfast doctor`.")


def _row(entry: journal.Entry) -> list[Any]:
    def stacked(lines: list[str]) -> Text:
        return Text("\n".join(one_line(line) for line in lines if line))

    running = [f"{task['kind']} {task['id']} {task['label']}" for task in entry["running"]]
    channels = [f"{name}: {outcome}" for name, outcome in entry.get("channels", {}).items()]
    outcome = f"alert: {entry['outcome']}" if "channels" in entry else entry["outcome"]
    when = f"{datetime.fromtimestamp(entry['at_ms'] / 1000):%m-%d %H:%M:%S}"
    project = os.path.basename(entry["cwd"])
    return [
        when,
        project,
        entry["event"],
        entry["verdict"],
        stacked(running),
        stacked([outcome, *channels, entry["problem"]]),
    ]
