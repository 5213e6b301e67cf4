"""Every change of a session's state, in order. A state file has only the latest, until its client exits."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ccfast.deciding.observation import Action, Ring
from ccfast.follow import rolling
from ccfast.follow.board import Card

NAME = "changes"
State = Literal["idle", "working", "needs_input", "finished", "failed", "exited"]
Alert = Literal["", "done", "lingering", "failed", "input"]


class Event(NamedTuple):
    """A session's new state. What is not known is empty.

    Attributes:
        at_ms: When it was decided, in epoch milliseconds.
        alert: The kind of alert that goes with it, even if that is muted. Empty if there is none.
        detail: What is asked, what went wrong and what still runs. One line, safe to print.
        start_token: Tells this process from others that have had its pid.
        initial: It reports a present state, held since `at_ms`, and not a change. Each live session gets
            such an event when the reading begins, and whenever it is renamed.
    """

    name: str
    pid: int
    state: State
    at_ms: int
    alert: Alert = ""
    detail: str = ""
    cwd: str = ""
    session_id: str = ""
    transcript_path: str = ""
    start_token: str = ""
    initial: bool = False


def passed(actions: Sequence[Action], state: State) -> Iterator[tuple[State, Alert]]:
    """The states that one step of the machine went through. Those before `state` are inferred from alerts."""
    for kind in (action.kind for action in actions if isinstance(action, Ring)):
        if kind == "input":
            yield "needs_input", kind
        else:
            yield "working", ""
            yield "failed" if kind == "failed" else "finished", kind
    yield state, ""


def of(card: Card, state: State, at_ms: int, alert: Alert = "") -> Event:
    return Event(
        name=card["name"],
        pid=card["pid"],
        state=state,
        at_ms=at_ms,
        alert=alert,
        detail=card["detail"] if state == card["state"] else "",
        cwd=card["cwd"],
        session_id=card["session_id"],
        transcript_path=card["transcript_path"],
        start_token=card["start_token"],
    )


def publish(*events: Event) -> None:
    rolling.append(NAME, *(event._asdict() for event in events))


def parse(lines: list[dict[str, Any]]) -> list[Event]:
    """A newer follower may write more fields."""
    names = set(Event._fields)
    return [Event(**{name: line[name] for name in names}) for line in lines if names <= line.keys()]
