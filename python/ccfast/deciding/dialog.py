"""Whether a dialog waits for the person. It runs beside the phases, since running work never delays it."""

from enum import Enum, auto

from ccfast.deciding.observation import (
    NEVER,
    Action,
    Ask,
    Call,
    Observation,
    Ring,
    Rules,
    Status,
    Withdraw,
)

# Requests this close together count as one dialog. A reminder this soon after a dialog closed is ignored.
TOGETHER_MS = 2000
# The client's reminder comes six seconds after the request.
REMINDED_WITHIN_MS = 10_000
# A dialog's note that no follower took for this long raises no alert: the person has probably seen it.
STALE_MS = 600_000


class Stage(Enum):
    CLOSED = auto()
    OPEN = auto()  # another hook, or a person who is at the keyboard, may still answer it
    RUNG = auto()


class Dialog:
    def __init__(self) -> None:
        self.stage = Stage.CLOSED
        self.since_ms = 0
        self.deadline_ms = NEVER
        self._is_shown = False  # the client's status shows it
        self._mark: tuple[int, ...] = ()  # the dialog is over when these counts change
        self._asks = self._writes = 0
        self._deaf_until_ms = 0  # earlier reminders are about a dialog that has rung or closed

    @property
    def is_pending(self) -> bool:
        return self.stage is Stage.OPEN

    def step(self, seen: Observation, rules: Rules) -> list[Action]:
        ask = seen.ask if seen.ask and seen.ask.number != self._asks else None
        self._asks = ask.number if ask else self._asks
        actions = self._close(seen) if self.stage is not Stage.CLOSED and self._is_over(seen, ask) else []
        self._writes = seen.writes
        if self.stage is Stage.CLOSED and not seen.exit:
            self._open(seen, ask, rules)
        if seen.now_ms >= self.deadline_ms:
            self.stage, self.deadline_ms = Stage.RUNG, NEVER
            actions.append(Ring("input"))
        return actions

    def _open(self, seen: Observation, ask: Ask | None, rules: Rules) -> None:
        call = ask.call if ask and seen.now_ms - ask.at_ms < STALE_MS else None
        self._is_shown = seen.status is Status.ASKING or (seen.status is Status.PANEL and call is Call.NUDGE)
        if self._is_shown:
            self.since_ms, self.deadline_ms = seen.status_ms, seen.status_ms + rules.input_delay_ms
        elif seen.status is Status.PANEL and seen.queued:
            self._is_shown = True
            self.since_ms, self.deadline_ms = seen.now_ms, seen.now_ms + rules.input_delay_ms
        elif ask and call is Call.REQUEST and seen.status is Status.NONE:
            self.since_ms = self.deadline_ms = ask.at_ms
            self._deaf_until_ms = ask.at_ms + REMINDED_WITHIN_MS
        elif ask and call is Call.REMINDER and ask.at_ms >= self._deaf_until_ms:
            self.since_ms = self.deadline_ms = ask.at_ms
        else:
            return
        self.stage, self._mark = Stage.OPEN, self._mark_of(seen)

    def _is_over(self, seen: Observation, ask: Ask | None) -> bool:
        if seen.exit or self._mark_of(seen) != self._mark:
            return True
        # If the status does not show the dialog, a new record or a new request means that it was answered.
        has_moved = seen.writes != self._writes or (ask is not None and ask.call is Call.REQUEST)
        return not self._is_shown and has_moved and seen.now_ms >= self.since_ms + TOGETHER_MS

    def _mark_of(self, seen: Observation) -> tuple[int, ...]:
        return (seen.spell,) if self._is_shown else (seen.spell, seen.stop.number if seen.stop else 0)

    def _close(self, seen: Observation) -> list[Action]:
        actions: list[Action] = [Withdraw(is_input=True)] if self.stage is Stage.RUNG else []
        self.stage, self.deadline_ms = Stage.CLOSED, NEVER
        self._deaf_until_ms = max(self._deaf_until_ms, seen.now_ms + TOGETHER_MS)
        return actions
