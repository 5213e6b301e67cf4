"""What the commands that talk to sessions share."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

from ccfast import peers
from ccfast.text import one_line
from ccfast.transcript.report import Task

if sys.platform == "linux" or sys.platform == "darwin":
    from uvloop import new_event_loop
else:
    from asyncio import new_event_loop

T = TypeVar("T")

EXITED, UNREACHABLE, NOT_DELIVERED, FAILED, TIMED_OUT = 3, 4, 5, 6, 124
EXIT_STATUS = {"finished": 0, "failed": FAILED, "interrupted": FAILED, "exited": EXITED, "expired": TIMED_OUT}


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        result = runner.run(main)
    gc.freeze()  # a script waits for this process's exit, most of which would go on collecting garbage
    return result


def complain(text: object) -> None:
    click.echo(f"ccfast: {one_line(str(text), 2000)}", err=True)


def name_tasks(tasks: list[Task]) -> str:
    return ", ".join(one_line(task["command"] or task["description"] or task["kind"], 60) for task in tasks)


def summarize(outcome: peers.Outcome) -> str:
    if outcome.state == "exited":
        return "exited before it finished"
    if outcome.state == "expired":
        return "no notice came in 12 hours"
    if outcome.state in ("failed", "interrupted"):
        return outcome.state + (f": {outcome.detail}" if outcome.detail else "")
    left = f" (still running: {name_tasks(outcome.running)})" if outcome.running else ""
    return (outcome.detail or "finished") + left


def _refuse_nan(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value != value:
        raise click.BadParameter("it is not a number")
    return value


timeout_option = click.option(
    "--timeout",
    "timeout_s",
    type=click.FloatRange(0, 1e9),
    callback=_refuse_nan,
    metavar="SECONDS",
    help="Give up after this long, with status 124.",
)


def complete_name(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    return [session.label for session in peers.sessions() if session.label.startswith(incomplete)]
