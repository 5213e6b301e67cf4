"""Each session's state, as its follower publishes it for the views."""

import os
from typing import Literal, TypedDict, cast

from ccfast import jsonio
from ccfast.claude import registry
from ccfast.claude.registry import Session
from ccfast.hook import client, notes
from ccfast.transcript.report import Task

NAME = "state.json"


class Card(TypedDict):
    """The state file. `tool` and `asked` go with `needs_input`, and `error` with `failed`."""

    pid: int
    start_token: str
    name: str
    session_id: str
    transcript_path: str
    state: Literal["idle", "working", "needs_input", "finished", "failed"]
    since_ms: int
    tool: str
    asked: str
    error: str
    running: list[Task]


def folder_of(pid: int) -> str:
    return notes.folder(client.key(pid, ""))


def card(session: Session) -> Card:
    """The follower's word if the session has one, and otherwise that of a machine that looks once."""
    folder = folder_of(session.pid)
    published = jsonio.read_object(os.path.join(folder, NAME))
    if published and published.keys() >= Card.__required_keys__ and notes.holder(folder):
        return cast(Card, published)
    from ccfast.follow.onlooker import Onlooker

    return Onlooker(session).glance()


def longest_waiting() -> Session | None:
    """The session that has needed a person longest. A question comes before a failure or a finish."""
    ranks = {"needs_input": 0, "failed": 1, "finished": 1}
    cards = [(card(session), session) for session in registry.sessions() if session.session_id]
    waiting = [(ranks[c["state"]], c["since_ms"], s.pid, s) for c, s in cards if c["state"] in ranks]
    return min(waiting)[-1] if waiting else None
