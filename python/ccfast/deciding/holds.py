"""Which work is waited for, and until when."""

from typing import NamedTuple

from ccfast.deciding.observation import NEVER, Observation, Rules, Scope, Work

MAX_REMEMBERED = 256


class Timer(NamedTuple):
    """Starts at the first turn's end at which the work still runs. A new prompt only sets `is_old`."""

    since_ms: int
    will_end: bool
    is_old: bool


class Holds:
    def __init__(self) -> None:
        self.live: tuple[Work, ...] = ()  # the observed work, except what has been proved dead
        self.deadline_ms = NEVER  # when the next piece of work will count as dead; see `Work.denial_ms`
        self._timers: dict[str, Timer] = {}
        self._denied_ms: dict[tuple[str, int], int] = {}  # by id and launch, when each will count as dead
        self._dead: set[tuple[str, int]] = set()
        self._old_agents: list[str] = []  # their shells may show up only after they have ended

    def look(self, seen: Observation) -> None:
        """Updates `live`. Dead work stays dead, since an old client never records that a task was killed."""
        self._dead &= {(work.id, work.launch) for work in seen.work}
        denied_ms = {
            name: min(self._denied_ms.get(name, NEVER), seen.now_ms + work.denial_ms)
            for work in seen.work
            if work.denial_ms is not None and (name := (work.id, work.launch)) not in self._dead
        }
        self._denied_ms = {name: due_ms for name, due_ms in denied_ms.items() if due_ms > seen.now_ms}
        self._dead |= denied_ms.keys() - self._denied_ms.keys()
        self.live = tuple(work for work in seen.work if (work.id, work.launch) not in self._dead)
        self.deadline_ms = min(self._denied_ms.values(), default=NEVER)

    def review(self, seen: Observation) -> None:
        """Starts and drops timers. Call it only with no turn running or queued: one may re-arm a monitor."""
        self._timers = {work.key: self._timers.get(work.key) or self._start(work, seen) for work in self.live}

    def age(self) -> None:
        """Marks all work that has a timer as old. Call it when a new prompt comes."""
        for key, timer in self._timers.items():
            if timer.will_end and not timer.is_old:
                self._old_agents = [*self._old_agents, key][-MAX_REMEMBERED:]
            self._timers[key] = timer._replace(is_old=True)

    def leave_behind(self, seen: Observation) -> None:
        """Marks the work that runs now as old, so that `send --wait` does not wait for earlier shells."""
        self.review(seen)
        self.age()

    @property
    def has_agents(self) -> bool:
        """Whether something that will end is outstanding, or was at the last review."""
        return any(each.will_end for each in self.live) or any(t.will_end for t in self._timers.values())

    def holding(self, now_ms: int, rules: Rules) -> dict[str, int]:
        """By id, until when each piece of work holds. It leaves out those that no longer do."""
        ends = {work.id: self._end_ms(work, now_ms, rules) for work in self.live}
        return {name: end_ms for name, end_ms in ends.items() if end_ms > now_ms}

    def _start(self, work: Work, seen: Observation) -> Timer:
        """Work older than the last turn is timed from its launch. That happens when watching began late."""
        since_ms = max(seen.turn.ended_ms, work.started_ms or 0) if seen.turn.ended_ms else seen.now_ms
        if work.started_ms is not None and work.started_ms < seen.turn.started_ms:
            since_ms = work.started_ms
        if work.will_end and work.key in self._old_agents:
            self._old_agents.remove(work.key)  # it has been given new work
        return Timer(since_ms, work.will_end, work.parent in self._old_agents)

    def _end_ms(self, work: Work, now_ms: int, rules: Rules) -> int:
        timer = self._timers.get(work.key)
        since_ms, is_old = timer.since_ms if timer else now_ms, timer and timer.is_old
        if work.will_end:
            return since_ms + rules.stale_ms
        end_ms = since_ms + rules.linger_ms
        if work.is_endless or rules.scope is Scope.TURN or (work.due_ms or 0) > end_ms:
            return now_ms
        return now_ms if rules.scope is Scope.PROMPT and (is_old or work.is_listening) else end_ms
