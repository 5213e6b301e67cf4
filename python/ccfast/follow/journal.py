"""The log of what became of each event. It is bounded, and holds no command line, reply or secret."""

import os
from collections.abc import Iterable
from typing import TypedDict, cast

from ccfast import files, jsonio, paths
from ccfast.text import task_label
from ccfast.transcript.report import Task

# When the log reaches this size it replaces the older of its two files.
MAX_FILE_BYTES = 256 << 10
MAX_TASKS = 20
FILES = ("log.1.jsonl", "log.jsonl")


class Label(TypedDict):
    id: str
    kind: str
    label: str


class Entry(TypedDict, total=False):
    """One line of the log. A later one replaces those of its `id`."""

    id: str
    at_ms: int
    event: str
    session_id: str
    name: str
    pid: int
    cwd: str
    tool: str
    verdict: str
    running: list[Label]
    outcome: str
    until_ms: int  # when a hold ends at the latest
    limit: str  # the key of the configuration that sets that
    problem: str
    channels: dict[str, str]


def labels(tasks: Iterable[Task]) -> list[Label]:
    return [Label(id=task["id"], kind=task["kind"], label=task_label(task)) for task in tasks][:MAX_TASKS]


def write(entry: Entry) -> None:
    """Appends in one write, so that followers do not interleave."""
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


def read() -> list[Entry]:
    """Every entry, oldest first."""
    entries: dict[str, Entry] = {}
    for name in FILES:
        try:
            lines = files.read_bytes(os.path.join(paths.state_dir(), name)).splitlines()
        except FileNotFoundError:
            continue
        found = filter(None, map(jsonio.load_object, lines))
        entries |= {e["id"]: cast(Entry, e) for e in found if e.keys() >= {"id", "at_ms", "outcome"}}
    return sorted(entries.values(), key=lambda entry: entry["at_ms"])
