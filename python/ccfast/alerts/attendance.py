"""Whether a person is waiting for this client, and what follows when nobody is."""

import os

from ccfast import processes
from ccfast.alerts import client
from ccfast.alerts.alert import Alert
from ccfast.config import Config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Entry points of runs that a program starts, for clients too old to say so themselves.
_SCRIPTED = ("sdk-", "claude-code-github-action")
_MAX_ANCESTORS = 64


def audience(record: "dict[str, Any]", client_pid: int | None) -> str:
    """`attended`, `unattended` or `nested`, from the hook's environment, the registry and the process.

    Call it as early as possible: some signs go when the client exits.
    """
    if record.get("kind") == "bg":  # a person sent it to the background, and has to answer its questions
        return "attended"
    entrypoint = str(record.get("entrypoint") or os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli"))
    said = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
    attended = said == "1" if said in ("0", "1") else not entrypoint.startswith(_SCRIPTED)
    if client_pid and _is_nested(client_pid, in_editor=attended and entrypoint != "cli"):
        return "nested"
    if client_pid and not attended:
        client.terminal(client_pid)
    return "attended" if attended else "unattended"


def _is_nested(pid: int, in_editor: bool) -> bool:
    """A client gives every hook the same variables, so it is the client's own that tell who started it."""
    argv, inherited = client.launch(pid)
    if "--agent-id" in argv and "--team-name" in argv:
        return True
    if "CLAUDECODE" not in os.environ:  # a nested client would have handed it down
        return False
    outer = inherited.get("CLAUDE_PID", "")
    if not outer.isdecimal():
        # The client has exited, or the outer one is old. Its shell tool sets this, and hooks only inherit it.
        return "CLAUDE_CODE_EXECPATH" in (inherited or os.environ)
    # The variables linger in an editor or a tmux server that a client once opened for the person.
    if in_editor:
        return _descends_from(pid, int(outer))
    return int(outer) != pid and processes.start_token(int(outer)) is not None


def _descends_from(pid: int, ancestor: int) -> bool:
    for _ in range(_MAX_ANCESTORS):
        pid = processes.parent(pid) or 0
        if pid in (0, ancestor):
            break
    return pid == ancestor


def reason(alert: Alert, config: Config) -> str | None:
    """Why the person's channels do not get this alert, if so."""
    if alert.audience == "nested" and not config.audience.nested:
        return "started by another client"
    if alert.audience != "unattended":
        return None
    if alert.kind == "input":
        return None if config.audience.unattended_input else "unattended"
    shortest = config.audience.unattended_min_seconds
    if shortest and (alert.duration_s or 0) <= shortest:
        return f"unattended and not over {shortest:g} s"
    return None
