"""The phases of a session, and every move between them. docs/deciding.md draws `MOVES`."""

from enum import Enum
from typing import Literal

from ccfast.deciding.dialog import Dialog, Stage
from ccfast.deciding.holds import Holds
from ccfast.deciding.news import News
from ccfast.deciding.observation import (
    NEVER,
    Action,
    Ending,
    Exit,
    Observation,
    Rules,
    Status,
    Stop,
    Turn,
    Withdraw,
)

State = Literal["idle", "working", "needs_input", "finished", "failed"]

# How long to wait for the record that a Stop's hooks have finished: normally, and while the client is busy.
SETTLE_MS, SLOW_HOOK_MS = 1500, 600_000
# The client calls itself idle for up to 0.8 s between chained turns.
QUIET_MS = 1000
# A queued item that the client never takes expires without any file changing, so the queue is polled.
QUEUE_POLL_MS = 250
# A finish is still announced if the next prompt follows this closely, as a script's does.
OVERTAKEN_MS = 2000
CUT_SHORT, DIED = "cut short", "died"


class Phase(Enum):
    IDLE = "idle"  # nothing has been asked
    BUSY = "busy"  # the client is doing something that is not known to be a turn, such as `/compact`
    TURN = "turn"
    SETTLING = "settling"  # a Stop has come, and another hook may yet continue the turn
    HOLDING = "holding"  # work or queued input is outstanding
    CONFIRMING = "confirming"  # nothing is known to be outstanding, but a turn may be about to start
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    CLOSED = "closed"  # the session was closed or moved with its work unfinished


IDLE, BUSY, TURN, SETTLING, HOLDING, CONFIRMING, FINISHED, INTERRUPTED, FAILED, CLOSED = Phase
AT_REST: dict[Phase, State] = {
    IDLE: "idle",
    INTERRUPTED: "idle",
    CLOSED: "idle",
    FINISHED: "finished",
    FAILED: "failed",
}
ANY = None
MOVES: dict[tuple[Phase | None, Phase], str] = {
    (ANY, TURN): "a turn begins",
    (ANY, SETTLING): "Stop",
    (ANY, FAILED): "API error, halt, or exit in mid-work",
    (ANY, IDLE): "/clear, or a local command",
    (ANY, CLOSED): "the person leaves in mid-work",
    (TURN, HOLDING): "answered with no Stop",
    (TURN, INTERRUPTED): "Esc",
    (SETTLING, INTERRUPTED): "Esc",
    (SETTLING, HOLDING): "its hooks have finished",
    (HOLDING, FINISHED): "nothing holds, or time is up",
    (HOLDING, CONFIRMING): "what held has ended",
    (CONFIRMING, HOLDING): "more work shows",
    (CONFIRMING, FINISHED): "a quiet second",
    **{(phase, HOLDING): "work shows" for phase in (IDLE, FINISHED, BUSY)},
    **{(phase, BUSY): "the client gets busy" for phase in (IDLE, FINISHED, INTERRUPTED, FAILED)},
    **{(BUSY, phase): "it was no turn" for phase in (IDLE, FINISHED, INTERRUPTED)},
}


class Machine:
    """Call `step` whenever something may have changed, and at `deadline_ms`.

    Attributes:
        since_ms: When it entered its phase.
        holding: By id, until when each piece of work holds.
        fault: Why it last failed.
    """

    def __init__(self) -> None:
        self.phase = IDLE
        self.since_ms = 0
        self.deadline_ms = NEVER
        self.holding: dict[str, int] = {}
        self.fault = ""
        self.holds, self.dialog, self._news = Holds(), Dialog(), News()
        self._prompts = self._sessions = self._turn = self._stop = 0  # the last count seen of each
        self._spell: int | None = None  # `Observation.spell` when it last came to rest
        self._paused_ms = 0  # when it began to hold
        self._rest = IDLE  # where it last came to rest
        self._held: set[str] = set()  # the ids that have held since the turn ended; "" for queued input
        self._is_starting = False
        self._actions: list[Action] = []

    @property
    def state(self) -> State:
        return "needs_input" if self.dialog.stage is Stage.RUNG else AT_REST.get(self.phase, "working")

    @property
    def is_at_rest(self) -> bool:
        """Whether nothing more will happen unless somebody asks for it. This is what `wait` waits for."""
        return self.phase in AT_REST and self.dialog.stage is Stage.CLOSED and not self._is_starting

    def has_settled(self, stop: int) -> bool:
        return self._stop == stop and self.phase is not SETTLING

    def step(self, seen: Observation, rules: Rules) -> list[Action]:
        self._actions = []
        self.holds.look(seen)
        self._take_stop(seen, rules)
        if not seen.is_behind:
            self._take_prompt(seen)
            while isinstance(result := self._next(seen, rules), Phase):
                self._enter(result, seen)
            if seen.exit and self.phase not in AT_REST:
                self._leave(seen)
            if seen.exit is Exit.ENDED and seen.is_attended and not self._actions:
                self._actions.append(Withdraw(is_input=False))
            self._actions[:0] = self.dialog.step(seen, rules)
            ready_ms = self._ready_ms(seen)
            self._is_starting = ready_ms != NEVER
            self.deadline_ms = min(result, ready_ms, self.holds.deadline_ms, self.dialog.deadline_ms)
        return self._actions

    def _ready_ms(self, seen: Observation) -> int:
        """When to look again if the phase is at rest but a turn may be about to start. Otherwise NEVER."""
        if self.phase in (INTERRUPTED, FAILED) and seen.queued and seen.status is not Status.PANEL:
            return seen.now_ms + QUEUE_POLL_MS
        return seen.ready_ms if self.phase is IDLE and seen.now_ms < seen.ready_ms else NEVER

    def _enter(self, phase: Phase, seen: Observation) -> None:
        assert (self.phase, phase) in MOVES or (ANY, phase) in MOVES, (self.phase, phase)
        if self.phase not in (HOLDING, CONFIRMING):
            self._paused_ms = seen.now_ms
        self.phase, self.since_ms = phase, seen.now_ms
        if phase in AT_REST:
            self._rest, self._spell = phase, seen.spell
        if phase not in (HOLDING, CONFIRMING):
            self.holding, self._held = {}, set()

    # What can happen in any phase

    def _take_stop(self, seen: Observation, rules: Rules) -> None:
        if not (stop := seen.stop):
            return
        if stop.number != self._stop:
            self._stop = stop.number
            if not stop.is_overtaken:
                self._take_prompt(seen)
            self._news.began(seen.turn, self.holds.live)
            self._enter(self._fail(stop.fault) if stop.fault else SETTLING, seen)
        is_unheld = self.phase in (SETTLING, HOLDING, CONFIRMING) and self._held <= {""}
        is_overtaken = is_unheld and stop.is_overtaken and seen.now_ms < stop.at_ms + OVERTAKEN_MS
        if is_overtaken and not self.holds.holding(seen.now_ms, rules):
            self._finish(seen)
            self._enter(TURN, seen)

    def _take_prompt(self, seen: Observation) -> None:
        """Handles a new session, prompt or turn. A turn whose Stop has already come does not enter TURN."""
        if seen.sessions != self._sessions:
            self._sessions = seen.sessions
            self._age()
            self._news.forget(self.holds.live)
            if not seen.stop:
                self._enter(IDLE, seen)
        if seen.prompts != self._prompts:
            self._prompts = seen.prompts
            self._age()
            self._news.prompted()
        if seen.turn.number != self._turn:
            self._turn = seen.turn.number
            if not (seen.stop and seen.stop.turn == self._turn):
                self._news.began(seen.turn, self.holds.live)
                self._enter(TURN, seen)

    def _age(self) -> None:
        self.holds.age()
        if not self._actions:
            self._actions.append(Withdraw(is_input=False))

    def _leave(self, seen: Observation) -> None:
        """The client has gone in mid-work. A script's run may end with shells left, and still be answered."""
        is_answered = self.phase in (HOLDING, CONFIRMING)
        is_scripted = seen.exit is Exit.ENDED and not seen.is_attended
        if is_answered and (not self._held or (is_scripted and not self.holds.has_agents)):
            self._enter(self._finish(seen), seen)
        elif seen.exit is Exit.DIED or is_scripted:
            self._enter(self._fail(CUT_SHORT if is_scripted else DIED), seen)
        else:
            self._enter(CLOSED, seen)

    def _finish(self, seen: Observation) -> Phase:
        self._actions += self._news.finished(() if seen.exit else self.holds.live)
        return FINISHED

    def _fail(self, fault: str, is_history: bool = False) -> Phase:
        self.fault, rings = fault, self._news.failed(fault, self.holds.live)
        self._actions += [] if is_history else rings
        return FAILED

    # Each of these returns the next phase, or else the time at which to look again.

    def _next(self, seen: Observation, rules: Rules) -> Phase | int:
        if self.phase is TURN:
            return self._in_turn(seen)
        if self.phase is SETTLING:
            assert seen.stop
            return self._settling(seen, seen.stop)
        if not seen.queued:
            self.holds.review(seen)
        self.holding = self.holds.holding(seen.now_ms, rules)
        if self.phase is HOLDING:
            return self._holding(seen)
        if self.phase is CONFIRMING:
            return self._confirming(seen, rules)
        return self._busy(seen) if self.phase is BUSY else self._resting(seen)

    def _in_turn(self, seen: Observation) -> Phase | int:
        turn = seen.turn
        if turn.is_open and turn.ending is Ending.UNKNOWN:
            if seen.status is not Status.FREE:
                return NEVER
            if seen.now_ms < (end_ms := max(seen.status_ms, self.since_ms) + QUIET_MS):
                return end_ms
            # Esc before the first word leaves no record, and nor does a notice that gets no reply.
            turn = turn._replace(ending=Ending.INTERRUPTED if turn.is_asked else Ending.ANSWERED)
        return self._after(turn)

    def _after(self, turn: Turn) -> Phase:
        if turn.ending is Ending.FAILED:
            return self._fail(turn.fault, turn.is_history)
        if turn.ending is Ending.VOID:
            return IDLE
        if turn.is_history or turn.ending is Ending.INTERRUPTED:
            self._news.forget(self.holds.live)
        return INTERRUPTED if turn.ending is Ending.INTERRUPTED else HOLDING

    def _settling(self, seen: Observation, stop: Stop) -> Phase | int:
        if stop.turn != seen.turn.number:
            return TURN
        if seen.turn.ending in (Ending.INTERRUPTED, Ending.FAILED):
            return self._after(seen.turn)
        end_ms = stop.at_ms + (SLOW_HOOK_MS if seen.status is Status.BUSY else SETTLE_MS)
        return HOLDING if stop.is_settled or seen.exit or seen.now_ms >= end_ms else end_ms

    def _holding(self, seen: Observation) -> Phase | int:
        if seen.queued:
            self._held.add("")
            return NEVER if seen.status is Status.PANEL else seen.now_ms + QUEUE_POLL_MS
        if self.holding:
            self._held.update(self.holding)
            return min(self.holding.values())
        # A task that ends may wake its subagent or start a turn, a moment before any file shows it.
        has_ended = not self._held <= {work.id for work in self.holds.live}
        is_vouched = seen.status is Status.FREE or (seen.stop is not None and seen.stop.turn == self._turn)
        if is_vouched and not has_ended and not seen.may_wake:
            return self._finish(seen) if not (seen.exit and self._held) else NEVER
        return CONFIRMING

    def _confirming(self, seen: Observation, rules: Rules) -> Phase | int:
        if self.holding or seen.queued:
            return HOLDING
        if self._is_busy(seen):
            end_ms = self._paused_ms + rules.stale_ms
        else:
            end_ms = max(self.since_ms, seen.status_ms) + QUIET_MS
        return self._finish(seen) if seen.now_ms >= end_ms else end_ms

    def _busy(self, seen: Observation) -> Phase | int:
        if self.holding and self._rest in (IDLE, FINISHED):
            return HOLDING
        if self._is_busy(seen):
            return self._rest if seen.exit is Exit.ENDED else NEVER
        end_ms = seen.status_ms + QUIET_MS
        return self._rest if seen.exit or seen.now_ms >= end_ms else end_ms

    def _resting(self, seen: Observation) -> Phase | int:
        if seen.exit or self.phase is CLOSED:
            return NEVER
        if (self.holding or seen.queued) and self.phase in (IDLE, FINISHED):
            return HOLDING
        if seen.status is Status.BUSY and seen.spell != self._spell and self._is_busy(seen):
            return BUSY
        if not seen.queued and seen.status is not Status.BUSY:
            self._news.killed_all_but(self.holds.live)
        return NEVER

    def _is_busy(self, seen: Observation) -> bool:
        """Whether the client is busy, and no known subagent or the like explains that."""
        return seen.status in (Status.BUSY, Status.ASKING) and not any(w.will_end for w in self.holds.live)
