"""The log of what became of each event. It is bounded, and holds no command line, reply or secret."""

from __future__ import annotations

import os

from ccfast import files, jsonio, paths
from ccfast.hook import notes
from ccfast.text import one_line
from ccfast.transcript._ledger import Ledger
from ccfast.transcript._verdict import judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ccfast.transcript.report import Task

# When the log reaches this size it replaces the older of its two files.
MAX_FILE_BYTES = 256 << 10
MAX_TASKS = 20
FILES = ("log.1.jsonl", "log.jsonl")


def entry_for(
    note: notes.Note, verdict: str = "", running: Sequence[Task] = (), problem: str = ""
) -> dict[str, Any]:
    return {
        "id": note.name or str(note.at_ms),
        "at_ms": note.at_ms,
        "event": note.event,
        "session_id": note.session,
        "cwd": note.text("cwd")[:1000],
        "verdict": verdict,
        "running": [{"id": t["id"], "kind": t["kind"], "label": _label(t)} for t in running[:MAX_TASKS]],
        "problem": problem,
    }


def _label(task: Task) -> str:
    """A command may hold a token, and the client uses it as the description when Claude gives none."""
    description, command = task["description"], task["command"]
    if task["kind"] == "wakeup":
        return ""
    if description and not command.startswith(description.rstrip("….")):
        return one_line(description, 80)
    program = command.partition(" ")[0]
    return program if program.isalnum() else ""


def listed_in(note: notes.Note) -> list[Task]:
    running: list[Task] = judge(Ledger(), note.fields, note.at_ms, 0, 0)["running"]
    return running


def write(entry: dict[str, Any]) -> None:
    """Appends in one write, so that followers do not interleave. A later entry replaces those of its id."""
    try:
        older, path = (os.path.join(paths.make_state_dir(), name) for name in FILES)
        with open(
            os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | files.BINARY, 0o600), "ab", 0
        ) as file:
            # The leading newline ends a line that a full disk cut short.
            file.write(b"\n" + jsonio.dump(entry))
            is_full = file.tell() > MAX_FILE_BYTES
        if is_full and os.path.getsize(path) > MAX_FILE_BYTES:
            os.replace(path, older)
    except OSError:
        pass


def read() -> list[dict[str, Any]]:
    """Every entry, oldest first, and one for each Stop that no follower has had to look at yet."""
    entries = {entry["id"]: entry for entry in _waiting()}
    for name in FILES:
        try:
            lines = files.read_bytes(os.path.join(paths.state_dir(), name)).splitlines()
        except FileNotFoundError:
            continue
        found = filter(None, map(jsonio.load_object, lines))
        entries |= {entry["id"]: entry for entry in found if entry.keys() >= {"id", "at_ms", "outcome"}}
    return sorted(entries.values(), key=lambda entry: entry["at_ms"])


def _waiting() -> list[dict[str, Any]]:
    clients = os.path.join(paths.state_dir(), "clients")
    entries = []
    for key in os.listdir(clients) if os.path.isdir(clients) else ():
        for name in notes.names_in(os.path.join(clients, key)):
            note = notes.load(os.path.join(clients, key), name)
            if note and note.will_wake:
                entries.append(
                    entry_for(note, "working", listed_in(note)) | {"outcome": "held: work is running"}
                )
            elif note and not note.can_wait:
                entries.append(entry_for(note) | {"outcome": "waiting for a follower"})
    return entries
