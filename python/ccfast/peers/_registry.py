"""Reading the registry, where each running session keeps a `<pid>.json`."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psutil

from ccfast import paths, processes
from ccfast.jsonio import read_object
from ccfast.peers import _controls
from ccfast.peers._errors import UnknownSession
from ccfast.text import one_line

OWN_SESSION = "."
SOCKET_VARIABLE, TOKEN_VARIABLE = "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"
# The `kind` of a process that is registered only so that notices come with their status line.
ASKER = "asker"
# Records are rewritten in place, so a reader can catch one empty.
REREAD_DELAYS_S = (0.002, 0.02)
CLOCK_SLACK_MS = 2000

_record_name = re.compile(r"([1-9][0-9]{0,8})\.json").fullmatch


@dataclass(frozen=True, slots=True)
class Session:
    """A live Claude Code session or other peer, as it was when read. What is not known is empty, or 0.

    Attributes:
        status: `idle`, `busy`, `shell` (only shells or monitors run) or `waiting` (for a person).
        status_ms: When the status last changed, in epoch milliseconds.
        session_id: Names its transcript, and changes at `/clear`. Tools have none.
        inbox: The path of its socket or pipe.
        subscribable: It has an inbox and answers subscriptions.
        entrypoint: `cli` for a client with a terminal.
    """

    pid: int
    name: str = ""
    status: str = ""
    status_ms: int = 0
    waiting_for: str = ""
    cwd: str = ""
    session_id: str = ""
    started_ms: int = 0
    inbox: str = ""
    subscribable: bool = False
    kind: str = ""
    entrypoint: str = ""
    start_token: str = ""
    stated_inbound: str = ""

    @property
    def label(self) -> str:
        """Its name, or else its pid, safe to print."""
        return one_line(self.name) or str(self.pid)


def sessions() -> list[Session]:
    """The live sessions and peers, oldest first."""
    try:
        names = os.listdir(paths.registry_dir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    found = (read(int(match[1])) for name in names if (match := _record_name(name)))
    return sorted((s for s in found if s and s.kind != ASKER), key=lambda s: (s.started_ms, s.pid))


def find(name: str | int | Session) -> Session:
    """The session with that name, pid or session id. `.` is the one that started this process."""
    if isinstance(name, Session):
        return name
    live = sessions()
    if name == OWN_SESSION:
        return _own(live)
    wanted = str(name)
    named = [s for s in live if wanted and wanted in (s.name, s.session_id)]
    matches = [s for s in live if str(s.pid) == wanted] or named
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UnknownSession(f'"{one_line(wanted)}" is ambiguous; give a pid: {_listing(matches)}', matches)
    others = f"these are: {_listing(live)}" if live else "nor is any other"
    raise UnknownSession(f'no session "{one_line(wanted)}" is running; {others}', live)


def read(pid: int) -> Session | None:
    """The record of a pid, or None if there is no whole one or the process that wrote it has gone."""
    token = processes.start_token(pid)
    if token is None:
        return None
    path = record_path(pid)
    record = read_object(path)
    for delay_s in REREAD_DELAYS_S:
        if record is None and os.path.exists(path):
            time.sleep(delay_s)
            record = read_object(path)
    if record is None or record.get("pid") != pid or _pid_was_reused(pid, token, record):
        return None
    inbox, features = _path(record, "messagingSocketPath"), record.get("peerFeatures")
    return Session(
        pid=pid,
        name=_text(record, "name"),
        status=_text(record, "status"),
        status_ms=_time(record, "statusUpdatedAt"),
        waiting_for=_text(record, "waitingFor"),
        cwd=_path(record, "cwd"),
        session_id=_path(record, "sessionId"),
        started_ms=_time(record, "startedAt"),
        inbox=inbox,
        subscribable=bool(inbox) and type(features) is list and "notify_idle" in features,
        kind=_text(record, "kind"),
        entrypoint=_text(record, "entrypoint"),
        start_token=token,
        stated_inbound=_text(record, _controls.SETTING),
    )


def is_alive(session: Session) -> bool:
    token = processes.start_token(session.pid)
    return token is not None and session.start_token in ("", token)


def inbound_of(session: Session) -> _controls.Inbound:
    """A session's inbound setting, as far as its record, its command line and the settings files show."""
    if session.stated_inbound:
        return _controls.resolve([session.stated_inbound], [])
    return _controls.read_inbound(session.cwd, _controls.command_line(session.pid))


def token_for(pid: int, inbox: str) -> str:
    """What to send in the auth line, or nothing if the inbox has published no token."""
    return inherited_token(inbox) or _text(read_object(key_path(pid, inbox)) or {}, "peerToken")


def inherited_token(inbox: str) -> str:
    """The token by which the session that started this process knows it, if `inbox` is that session's."""
    return os.environ.get(TOKEN_VARIABLE, "") if inbox == os.environ.get(SOCKET_VARIABLE) else ""


def record_path(pid: int) -> str:
    return os.path.join(paths.registry_dir(), f"{pid}.json")


def key_path(pid: int, inbox: str) -> str:
    digest = hashlib.sha256(os.fsencode(os.path.normcase(inbox))).hexdigest()
    return os.path.join(paths.registry_dir(), f"{pid}.{digest}.key")


def _own(live: Sequence[Session]) -> Session:
    inbox, pid = os.environ.get(SOCKET_VARIABLE), os.environ.get("CLAUDE_PID", "")
    if not inbox:
        raise UnknownSession(f'"{OWN_SESSION}" works only under Claude Code, which sets {SOCKET_VARIABLE}')
    unlisted = Session(int(pid) if pid.isdecimal() else 0, "this session", inbox=inbox, subscribable=True)
    return next((s for s in live if s.inbox == inbox), unlisted)


def _pid_was_reused(pid: int, token: str, record: dict[str, Any]) -> bool:
    if sys.platform == "linux" and "procStart" in record:
        return str(record["procStart"]) != token
    # Elsewhere the form of `procStart` is hearsay. But no process is younger than its own record.
    try:
        return 0 < _time(record, "startedAt") < psutil.Process(pid).create_time() * 1000 - CLOCK_SLACK_MS
    except psutil.Error:
        return True


def _listing(candidates: Sequence[Session]) -> str:
    return ", ".join(f"{s.label} (pid {s.pid}, in {one_line(s.cwd) or '?'})" for s in candidates)


def _text(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    return value if type(value) is str else ""


def _path(record: dict[str, Any], key: str) -> str:
    """Text that system calls can take."""
    value = _text(record, key)
    return "" if re.search("[\0\ud800-\udc7f\udd00-\udfff]", value) else value


def _time(record: dict[str, Any], key: str) -> int:
    value: Any = record.get(key)
    return int(value) if type(value) in (int, float) and 0 < value < 2**53 else 0
