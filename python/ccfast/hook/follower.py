"""The follower: one process a client, alive only while a Stop is unsettled or held. It owns time and I/O."""

from __future__ import annotations

import os
import sys
import time

from ccfast import alerts, config, files, jsonio, paths, processes
from ccfast.alerts import programs
from ccfast.hook import client, journal, notes, sweep
from ccfast.hook.bell import Bell
from ccfast.hook.dispatch import Dispatcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from typing import Any

MEMORY_FORMAT = 1
# Files are looked at often just after a note, when the Stop's summary is due, and then ever less often.
FASTEST_POLL_S, SLOWEST_POLL_S = 0.01, 4.0
DELIVERY_POLL_S = 0.1
CLOCK_JUMP_MS = 2000


def main(key: str, note: bytes = b"") -> None:
    """Follows the client's folder `key`, or for `-` a note that could not be stored, given or on stdin."""
    if sys.platform == "win32":
        os.chdir(os.path.expanduser("~"))  # a process keeps its working folder from being deleted
    else:
        os.closerange(3, 256)  # whatever the client left open in the hook
    if key == "-":
        Follower().run([notes.Note(note or sys.stdin.buffer.read())])
        return
    folder = os.path.join(paths.state_dir(), "clients", key)
    seen: set[str] = set()
    while set(notes.names_in(folder)) - seen and (lock := notes.try_lock(folder)) is not None:
        follower = Follower(folder, lock)
        follower.run(follower.new_notes())
        seen = follower.seen
    sweep.run_if_due()


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


class Follower:
    """It closes `lock` when it is done. With no `folder`, it stores nothing and hears of no later note."""

    def __init__(self, folder: str = "", lock: int | None = None) -> None:
        self.seen: set[str] = set()
        self._folder, self._lock = folder, lock
        self._lock_stamp = _stamp(os.path.join(folder, notes.LOCK))
        self._problem = "" if folder else "the state folder cannot be written"
        self._bell = Bell(folder)
        self._config = config.load()
        self._deliveries: list[LockType] = []  # each is free once its delivery has ended
        self._finished: list[notes.Note] = []  # to be removed once the memory that reflects them is saved
        self._saved, self._is_dirty = b"", False
        self._pid, self._record_path, self._audience = 0, "", "attended"
        self._record: dict[str, Any] = {}

    def new_notes(self) -> list[notes.Note]:
        names = [name for name in notes.names_in(self._folder) if name not in self.seen]
        self.seen.update(names)
        return [note for name in names if (note := notes.load(self._folder, name))]

    def run(self, pending: list[notes.Note]) -> None:
        try:
            if pending:
                self._pid = pending[-1].client_pid
                self._record_path = client.record_path(self._pid)
                self._follow(pending)
        finally:
            self._unlock()

    def _unlock(self) -> None:
        self._bell.close()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _follow(self, pending: list[notes.Note]) -> None:
        token = processes.start_token(self._pid) if self._pid else None
        self._read_record()
        self._audience = alerts.audience(self._record, self._pid or None)
        dispatcher = Dispatcher(self._load_memory(token), self._close, self._audience != "attended")
        skew_ms = _now_ms() - time.monotonic_ns() // 1_000_000
        watched, last_note_s, has_rung = None, time.monotonic(), False
        while True:
            now_ms = _now_ms()
            if abs(jump_ms := now_ms - time.monotonic_ns() // 1_000_000 - skew_ms) > CLOCK_JUMP_MS:
                skew_ms, watched = skew_ms + jump_ms, None
                for session in dispatcher.waiting:
                    session.shift(jump_ms)
            has_left = bool(self._pid) and (token is None or processes.start_token(self._pid) != token)
            stamps = self._stamps(dispatcher)
            is_due = has_left or stamps != watched or now_ms >= dispatcher.until_ms
            if is_due or has_rung:
                pending += self.new_notes()
                # Asked after looking, so that no note comes from a folder that has another follower.
                if self._folder and _stamp(os.path.join(self._folder, notes.LOCK)) != self._lock_stamp:
                    self._give_way(dispatcher)
                    pending, is_due = [], True
            if is_due or pending:
                watched, last_note_s = stamps, time.monotonic() if pending else last_note_s
                self._step(dispatcher, pending, has_left)
            self._deliveries = [ended for ended in self._deliveries if ended.locked()]
            if not self._deliveries:
                self._save(dispatcher)
                if not dispatcher.waiting:
                    return
            poll_s = min(max(FASTEST_POLL_S, (time.monotonic() - last_note_s) / 8), SLOWEST_POLL_S)
            if not dispatcher.waiting:
                if self._deliveries[0].acquire(timeout=min(poll_s, DELIVERY_POLL_S)):
                    del self._deliveries[0]
                poll_s = 0
            has_rung = self._bell.wait(min(poll_s, max(0.001, (dispatcher.until_ms - _now_ms()) / 1000)))
            pending = []

    def _step(self, dispatcher: Dispatcher, pending: list[notes.Note], has_left: bool) -> None:
        self._is_dirty = True
        self._read_record()
        for note in pending:
            dispatcher.take(note, self._record, _now_ms())
        if has_left:
            dispatcher.client_left(self._record, _now_ms())
        elif dispatcher.sessions:
            if pending and dispatcher.waiting:
                self._config = config.load()
                alerts.preload(self._config)  # the package may be upgraded or removed during a hold
            dispatcher.step(self._record, self._config, _now_ms())
        if not self._folder:
            for session in dispatcher.waiting:
                session.yield_to_later_turn(self._record, _now_ms())

    def _give_way(self, dispatcher: Dispatcher) -> None:
        """The lock's file has gone. Stored notes are for whoever takes the next, and other Stops stay."""
        self._remove_finished()
        stored = set(notes.names_in(self._folder))
        for name, session in list(dispatcher.sessions.items()):
            if session.hold and session.hold.note.name in stored:
                del dispatcher.sessions[name]
        self.seen -= stored
        self._unlock()
        self._folder, self._problem = "", "the state was removed"

    def _stamps(self, dispatcher: Dispatcher) -> list[tuple[int, ...]]:
        transcripts = [session.scanner.path for session in dispatcher.waiting if session.scanner]
        return [_stamp(path) for path in (self._record_path, *transcripts)]

    def _read_record(self) -> None:
        """Keeps the last whole record: the client rewrites it in place, and removes it before it exits."""
        record = client.registry_record(self._pid) if self._pid else None
        if record is None:
            self._record.pop("status", None)
        elif record:
            self._record = record

    def _close(self, closed: list[notes.Note], entry: dict[str, Any], details: dict[str, Any] | None) -> None:
        self._finished += closed
        if details is None:
            if entry:
                journal.write(entry)
            return
        name = self._record.get("name") if self._record.get("nameSource", "user") == "user" else ""
        details |= {"session_name": name if type(name) is str else "", "client_pid": self._pid or None}
        alert = alerts.Alert(**details, audience=self._audience)
        if self._problem:
            entry["problem"] = self._problem

        def deliver() -> None:
            journal.write(entry | {"channels": alerts.deliver(alert, self._config)})

        try:
            self._deliveries.append(programs.in_background(deliver))
        except RuntimeError:  # no thread to be had
            deliver()

    def _load_memory(self, token: str | None) -> dict[str, Any]:
        try:
            self._saved = files.read_bytes(os.path.join(self._folder, "memory.json")) if self._folder else b""
        except OSError:
            pass
        stored = jsonio.load_object(self._saved) or {}
        is_ours = stored.get("format") == MEMORY_FORMAT and token in (None, stored.get("client"))
        return stored if is_ours else {"format": MEMORY_FORMAT, "client": token}

    def _save(self, dispatcher: Dispatcher) -> None:
        """Only after delivery: a follower that is killed before this leaves its notes to the next one."""
        if not (self._folder and self._is_dirty):
            return
        self._is_dirty = False
        if (data := jsonio.dump(dispatcher.stored)) != self._saved:
            try:
                files.write_atomically(os.path.join(self._folder, "memory.json"), data)
                self._saved = data
            except OSError:
                pass
        self._remove_finished()

    def _remove_finished(self) -> None:
        while self._finished:
            files.remove(os.path.join(self._folder, self._finished.pop().name))
