"""What a registry record's status means, which differs between clients."""

import re

from ccfast.claude.registry import Session
from ccfast.deciding.observation import Status

# The first version seen to say `shell`. 2.1.140 says `busy` while a shell runs.
SHELL_STATUS_SINCE = (2, 1, 259)
# The client is idle for a moment between chained turns, and for longer before a teammate's message.
DENIAL_MS, TEAMMATE_DENIAL_MS = 1000, 5000
# A new client is idle at first, even if it was given a prompt. `claude -p` waits for its MCP servers.
START_MS, BACKGROUND_START_MS, SCRIPT_START_MS = 2000, 5000, 60_000


def ready_ms(session: Session) -> int:
    """By when a new client has taken up whatever it was started with."""
    if session.entrypoint == "sdk-cli":
        return session.started_ms + SCRIPT_START_MS
    return session.started_ms + (BACKGROUND_START_MS if session.kind == "bg" else START_MS)


def meaning(session: Session | None, *, may_have_shells: bool, has_panes: bool) -> Status:
    """A team's lead says `busy` for as long as it has a teammate in a pane, even an idle one."""
    if session is None or not session.status:
        return Status.NONE
    if session.status == "waiting":
        return Status.PANEL if session.waiting_for == "dialog open" else Status.ASKING
    if session.status in ("idle", "shell"):
        return Status.FREE
    is_unclear = has_panes or (may_have_shells and _is_old(session)) or session.status != "busy"
    return Status.UNCLEAR if is_unclear else Status.BUSY


def denial_ms(session: Session | None, kind: str, started_ms: int) -> int | None:
    """How long the status must last to prove that a task is over, or None if it proves nothing.

    Only a client with a terminal counts its tasks in its status.
    """
    if session is None or session.entrypoint != "cli" or session.status_ms < started_ms:
        return None
    if session.status not in (("idle",) if kind in ("shell", "monitor") else ("idle", "shell")):
        return None
    if kind == "teammate":
        return TEAMMATE_DENIAL_MS
    return DENIAL_MS if kind in ("shell", "monitor", "subagent", "workflow") else None


def _is_old(session: Session) -> bool:
    numbers = tuple(map(int, re.findall(r"\d{1,9}", session.version)[:3]))
    return bool(numbers) and numbers < SHELL_STATUS_SINCE
