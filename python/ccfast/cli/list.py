"""`ccfast list`"""

import json

import click

from ccfast import peers

FIELDS = ("name", "pid", "status", "waiting_for", "cwd", "session_id", "subscribable")


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def command(as_json: bool) -> None:
    """List the live sessions, and what each still has running.

    \b
    Example:
      ccfast list --json
    """
    try:
        rows = [(session, peers.running(session)) for session in peers.sessions()]
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
    if as_json:
        click.echo(
            json.dumps([{key: getattr(s, key) for key in FIELDS} | {"running": tasks} for s, tasks in rows])
        )
    elif rows:
        from ccfast.cli._output import print_table
        from ccfast.cli._peers import name_tasks

        print_table(
            ("NAME", "PID", "STATUS", "FOLDER", "RUNNING"),
            ((s.name, str(s.pid), _status(s), s.cwd, name_tasks(tasks)) for s, tasks in rows),
        )
    else:
        click.echo("No session is running.", err=True)


def _status(session: peers.Session) -> str:
    return f"{session.status}: {session.waiting_for}" if session.waiting_for else session.status
