"""What is remembered of a client's hooks, record and turns, so that each new one can be counted. No I/O."""

from typing import Any

from ccfast.claude.registry import Session
from ccfast.deciding.observation import Call
from ccfast.follow.note import Note
from ccfast.transcript.report import Turn

# The same payload within this time, with no turn between, is one Stop that two hooks delivered.
REPEATED_STOP_MS = 60_000
# How long before its dialog a request's hook can run. A subagent's dialog opens only after all its hooks.
REQUEST_LEAD_MS, AGENT_REQUEST_LEAD_MS = 2000, 600_000


class Stopped:
    """A Stop or StopFailure. `turn` and `asked_ms` are known from the next look on."""

    def __init__(self, note: Note, number: int) -> None:
        self.note, self.number = note, number
        self.wrappers = [note.wrapped] if note.wrapped else []
        self.turn: int | None = None
        self.asked_ms = 0
        self.is_settled = self.is_logged = False
        self.like: Stopped | None = None  # an earlier one that this repeats, unless a turn lies between

    def add_wrappers(self, other: "Stopped") -> None:
        self.wrappers = list(dict.fromkeys([*self.wrappers, *other.wrappers]))


class Evidence:
    """Times are epoch milliseconds, as the client gives them. The counts are those of an `Observation`."""

    def __init__(self, pid: int, since_ms: int = 0) -> None:
        self.pid = pid
        self.since_ms = since_ms  # when watching began, or the session last changed
        self.start_token = ""
        self.started_ms = 0  # when the client's process started
        self.record: Session | None = None  # the last whole one. The client removes it before it exits
        self.session_id = ""
        self.cwd = ""
        self.path = ""
        self.scanned = b""  # the scanner's state
        self.inherited: dict[str, Any] | None = None  # what runs on from before a `/clear`
        self.stopped: Stopped | None = None
        self.prompt: Note | None = None
        self.ask: Note | None = None
        self.request: Note | None = None  # the last hook that said what a dialog is about
        self.has_ended = False
        self.asked_ms = 0  # when the last prompt was given
        self.woken_ms = 0  # with no transcript, when a hook or the status last showed a new turn
        self.sessions = 0
        self.prompts = 0
        self.turns = 0
        self.stops = 0
        self.asks = 0
        self.spells = 0
        self.writes = 0
        self._began_ms = 0  # when the latest turn began
        self._counts: tuple[int, int] = (0, 0)  # of prompts and turns, as the transcript counts them
        self._taken: tuple[str, ...] = ()  # the names of the last few notes

    @property
    def notes(self) -> list[Note]:
        """The notes that still matter, oldest first, for an onlooker to take."""
        kept = (self.prompt, self.stopped.note if self.stopped else None, self.request, self.ask)
        return sorted((note for note in kept if note), key=lambda note: note.at_ms)

    @property
    def last_stop(self) -> Stopped | None:
        """The Stop of the latest turn, if it has had one."""
        return self.stopped if self.stopped and self.stopped.turn == self.turns else None

    def take(self, note: Note) -> None:
        if note.name in self._taken:
            return
        self._taken, payload = (*self._taken[-63:], note.name), note.payload
        if payload.event == "SessionEnd":
            self.has_ended = payload.reason not in ("clear", "resume")
            return
        if payload.call is not Call.NUDGE:  # a nudge may be about another session
            self.switch(payload.session_id, note.at_ms)
            self.path, self.cwd = payload.transcript or self.path, payload.cwd or self.cwd
        if note.is_stop:
            self._stop(note)
        elif payload.call:
            self.ask, self.asks = note, self.asks + 1
            if payload.call is Call.REQUEST:
                self.request = note
        elif payload.event == "UserPromptSubmit":
            self.prompt = note

    def switch(self, session_id: str, at_ms: int) -> None:
        """The client goes on in another session, as after `/clear`. Its tasks run on."""
        if session_id and self.session_id and session_id != self.session_id:
            self.sessions += 1
            self.path, self.since_ms, self._counts = "", at_ms, (0, 0)
            self.stopped = self.prompt = self.ask = self.request = None
        self.session_id = session_id or self.session_id

    def saw_record(self, record: Session) -> None:
        old = self.record
        if not old and record.kind == "bg":  # it answers a prompt that may have been given to another client
            self.prompts += 1
        if not old or (old.status, old.status_ms) != (record.status, record.status_ms):
            self.spells += 1
            was_answered = old and old.status == "waiting" and record.status != "waiting"
            if was_answered and self.request and self.request.at_ms < record.status_ms:
                self.request = None
        self.record = record

    def saw_turn(self, turn: Turn, now_ms: int) -> None:
        """The counts fall if the transcript is cut short, which is no new turn."""
        if turn["prompts"] > self._counts[0]:
            self._prompted(turn["prompt_ms"])
        if turn["count"] > self._counts[1]:
            self._began(turn["started_ms"], now_ms)
        self._counts = turn["prompts"], turn["count"]
        self._began_ms *= self._began_ms <= now_ms
        if self.stopped:
            self.stopped.is_settled |= max(turn["summary_ms"], turn["ended_ms"]) >= self.stopped.note.at_ms
        self._place_stop()

    def saw_no_transcript(self, now_ms: int) -> None:
        """Prompts and turns then show only in the hooks and the record."""
        record, prompt = self.record, self.prompt
        typed_ms = prompt.at_ms if prompt and not prompt.payload.is_notice else 0
        asked_ms = max(typed_ms, record.prompted_ms if record else 0)
        if asked_ms > self.asked_ms and (not self.sessions or asked_ms > self.since_ms):
            self._prompted(asked_ms)
        busy_ms = record.status_ms if record and record.status == "busy" and not self._counts[1] else 0
        woken_ms = max(busy_ms, prompt.at_ms if prompt else 0)
        if woken_ms > self.woken_ms and (not self.sessions or woken_ms > self.since_ms):
            self.woken_ms = woken_ms
            self._began(woken_ms, now_ms)
        self._place_stop()

    def question(self, since_ms: int) -> Note | None:
        """The hook that says most about the dialog that has been open since then."""
        for note in filter(None, (self.request, self.ask)):
            if note.at_ms >= since_ms - (
                AGENT_REQUEST_LEAD_MS if note.payload.is_agents else REQUEST_LEAD_MS
            ):
                return note
        return None

    def _stop(self, note: Note) -> None:
        self.stops += 1
        old, self.stopped, self.ask = self.stopped, Stopped(note, self.stops), None
        if old and is_repeat(note, old.note):
            if old.turn is None:
                self.stopped.add_wrappers(old)
            self.stopped.like = old.like if old.turn is None else old

    def _prompted(self, at_ms: int) -> None:
        self.prompts, self.asked_ms = self.prompts + 1, at_ms

    def _began(self, started_ms: int, now_ms: int) -> None:
        """Counts a new turn. Its first record can be written after its Stop.

        A start in the future was stamped before the clock was set back, and counts as unknown.
        """
        self.turns, self._began_ms = self.turns + 1, started_ms if started_ms <= now_ms else 0
        if self.stopped and not self.stopped.is_settled and self._began_ms <= self.stopped.note.at_ms:
            self.stopped.turn = self.turns

    def _place_stop(self) -> None:
        if not (stopped := self.stopped):
            return
        if stopped.turn is None:
            stopped.turn = self.turns - (self._began_ms > stopped.note.at_ms)
        if 0 < self.asked_ms <= stopped.note.at_ms:
            stopped.asked_ms = self.asked_ms
        if (
            (like := stopped.like)
            and like.turn == stopped.turn
            and not like.note.at_ms < self._began_ms <= stopped.note.at_ms
        ):
            like.add_wrappers(stopped)
            self.stopped = like
        stopped.like = None


def is_repeat(note: Note, earlier: Note) -> bool:
    return note.data.strip() == earlier.data.strip() and abs(note.at_ms - earlier.at_ms) < REPEATED_STOP_MS
