"""What a follower knows, kept for the one that replaces it and for `wait`. It is a cache."""

import os
import pickle
from typing import TYPE_CHECKING

from ccfast import files, processes
from ccfast.deciding.machine import Machine
from ccfast.follow.evidence import Evidence

if TYPE_CHECKING:
    from ccfast.alerts import Alert
    from ccfast.follow.journal import Entry

# Raise it with any change to a class that is stored here.
FORMAT = b"ccfast-memory-2\n"
NAME = "memory"


class Memory:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.machine = evidence, Machine()
        self.unsent: list[tuple[Alert, Entry]] = []  # no channel has taken these yet
        self.banner: Alert | None = None  # the last alert, until it is withdrawn
        self.held: Entry | None = None  # what the log says of a Stop that has had no alert so far
        # The number of the last Stop that was alerted, the alert's kind, and how many wrappers had it.
        self.told = (0, "", 0)
        self.state, self.state_ms = "", 0  # the machine's, and since when in epoch milliseconds
        self.has_left = False  # the session is over

    def encode(self) -> bytes:
        return FORMAT + pickle.dumps(self)


def load(folder: str) -> Memory | None:
    """Only this user can write to the folder, so its pickle can be trusted."""
    try:
        stored = files.read_bytes(os.path.join(folder, NAME))
        memory = pickle.loads(stored.removeprefix(FORMAT)) if stored.startswith(FORMAT) else None
    except Exception:  # damage can raise anything
        return None
    if not isinstance(memory, Memory):
        return None
    # Only on Linux does the folder's name tell the client from an earlier one with its pid.
    token = processes.start_token(memory.evidence.pid) if memory.evidence.pid else None
    return memory if token in (None, memory.evidence.start_token) else None
