"""The queue from hooks to their client's follower. native/src/bin/hook/notes.rs writes the same.

A client's folder holds one `.note` file for each hook call: a line of JSON, then the payload as it came.
A hook publishes its note and then tries `lock`; if that is free it starts a follower. A follower that has
nothing left to do unlocks and then looks for notes once more. So one of the two always sees a new note.
"""

from __future__ import annotations

import os
import sys
from binascii import crc32

from ccfast import files, jsonio, paths
from ccfast.hook import bell
from ccfast.transcript._records import clean, members, whole_number
from ccfast.transcript._verdict import listed_tasks

SUFFIX = ".note"
LOCK = "lock"


class Note:
    """One call of the hook."""

    def __init__(self, data: bytes, name: str = "") -> None:
        line, _, self.payload = data.partition(b"\n")
        header = jsonio.load_object(line) or {}
        fields = jsonio.load_object(self.payload)
        self.data, self.name = data, name
        self.at_ms = whole_number(header.get("at_ms"))
        self.client_pid = whole_number(header.get("client_pid"))
        self.wrapped: list[str] = header.get("wrapped") or []
        self.is_readable = fields is not None
        self.fields = members(fields)
        self.event = clean(self.fields.get("hook_event_name")) or "Stop"
        self.session = clean(self.fields.get("session_id"))
        self.digest = crc32(self.payload.strip())
        listed = listed_tasks(self.fields)
        self.has_lists = listed is not None
        self.lists_work = bool(self.fields.get("session_crons")) or any(
            t.get("type") != "teammate" for t in listed or ()
        )
        # The client wakes by itself when a subagent or workflow ends, and fails a subagent that stalls.
        self.will_wake = self.event == "Stop" and any(
            t.get("type") in ("subagent", "workflow") for t in listed or ()
        )

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return value if type(value) is str else ""

    @property
    def can_wait(self) -> bool:
        """Whether it can lie in the queue until a later note starts a follower."""
        return (
            self.will_wake
            or self.event == "SessionStart"
            or (self.event, self.text("reason")) == ("SessionEnd", "clear")
        )


def compose(payload: bytes, wrapped: list[str], client_pid: int, now_ns: int) -> bytes:
    return (
        jsonio.dump({"at_ms": now_ns // 1_000_000, "client_pid": client_pid, "wrapped": wrapped})
        + b"\n"
        + payload
    )


def publish(key: str, note: bytes, now_ns: int) -> str:
    """Stores the note, wakes the follower if one is asleep, and returns the client's folder."""
    folder = paths.make_state_dir("clients", key)
    files.write_atomically(os.path.join(folder, f"{now_ns:020}-{os.getpid()}{SUFFIX}"), note)
    bell.ring(folder)
    return folder


def names_in(folder: str) -> list[str]:
    """The notes in a folder, oldest first."""
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(SUFFIX))
    except OSError:
        return []


def load(folder: str, name: str) -> Note | None:
    try:
        return Note(files.read_bytes(os.path.join(folder, name)), name)
    except OSError:
        return None


def try_lock(folder: str) -> int | None:
    """A descriptor that holds the follower's lock until it is closed, or None if another process has it."""
    descriptor = os.open(os.path.join(folder, LOCK), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return None
    except OSError:
        pass  # a file system without locks: two followers are better than none
    return descriptor


def is_followed(folder: str) -> bool:
    """Asking can turn away a follower that is just starting, so a hook that is told no must start another."""
    try:
        lock = try_lock(folder)
    except OSError:
        return False
    if lock is not None:
        os.close(lock)
    return lock is None
