"""Folds events into what is outstanding. native/src/ledger.rs is the same, method for method."""

from typing import Any, TypedDict

from ccfast.transcript._records import INERT, NUDGE, PROMPT, Event

MAX_ENDED = 256
MAX_QUEUED = 1024
QUEUE_LIFE_MS = 2500
# Records that the client makes in one step are stamped at most this far apart.
MOMENT_MS = 1000


class Task(TypedDict):
    kind: str
    tool_use_id: str
    description: str
    command: str
    agent_id: str  # a teammate's, by which a notice names it
    team: str  # a teammate's, if it runs in a pane
    started_ms: int
    due_ms: int  # when a wake-up first fires, if known
    unasked_ms: int  # when a teammate last showed that it had worked, with no word of who woke it
    recurring: bool
    resting: bool  # an idle teammate, or a subagent that only waits for its own shell
    owed: bool  # resumed while the notice of its previous run was still queued


def new_task(kind: str, call: str, description: str, started_ms: int) -> Task:
    return {
        "kind": kind,
        "tool_use_id": call,
        "description": description,
        "command": "",
        "agent_id": "",
        "team": "",
        "started_ms": started_ms,
        "due_ms": 0,
        "unasked_ms": 0,
        "recurring": False,
        "resting": False,
        "owed": False,
    }


class Ledger:
    """Its attributes are its stored form: `vars(ledger)` is JSON, and `Ledger(that)` restores it."""

    __slots__ = ("__dict__", "_ended_ids")  # a slot is no part of the stored form

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        self.tasks: dict[str, Task] = {}
        self.teammates: dict[str, Task] = {}
        # [id, ms] of the latest ends, oldest first. An end can be written before its launch, or twice.
        self.ended: list[list[Any]] = []
        # [key, ms] of each item in the client's queue. A dequeue, and an old client's remove, do not say
        # which item they took, so they are only counted until a delivery names the item.
        self.queue: list[list[Any]] = []
        self.dequeued = self.removed = self.dequeued_ms = 0
        self.overdue = 0  # items that have left `queue` by age while the client took nothing from it
        self.command_ms = 0  # when a slash command was queued in this turn. Only some start a turn
        self.turn_open = False
        self.blocked = False  # a Stop hook has sent Claude back to work, and its summary is still to come
        self.fired = False  # a wake-up has fired, and its prompt is still to come
        self.slashed = False  # the turn's prompt is a slash command, which may need no turn after all
        self.cause, self.ending, self.reason, self.continued_in = "other", "", "", ""
        self.denied_ms = self.rejected_ms = 0  # when a hook, and the person, last refused a tool call
        self.earlier_ms = self.first_ms = 0  # the latest time that `admits` refused, and the earliest it took
        self.turns = self.prompts = self.events = 0
        self.turn_started_ms = self.turn_ended_ms = self.summary_ms = self.prompt_ms = 0
        self.at_ms = 0  # the time of the record being applied, or of the last one that had a time
        vars(self).update(stored or {})
        self._ended_ids = {name for name, _ in self.ended}  # spares searches; may keep ids that have left

    def admits(self, at_ms: int, since_ms: int) -> bool:
        """Whether a record is the present client's. After its first turn all are, whatever their time."""
        if self.turns or not (at_ms := at_ms or self.at_ms):
            return True
        if at_ms < since_ms:
            self.at_ms, self.earlier_ms = at_ms, max(self.earlier_ms, at_ms)
            return False
        self.first_ms = min(self.first_ms or at_ms, at_ms)
        return True

    def suits(self, since_ms: int) -> bool:
        """Whether the same records would have been admitted with this `since_ms`."""
        return (not self.earlier_ms or self.earlier_ms < since_ms) and not 0 < self.first_ms < since_ms

    def apply(self, at_ms: int, events: list[Event]) -> None:
        self.at_ms = at_ms or self.at_ms
        self.events += len(events)
        for event in events:
            getattr(self, event[0])(*event[1:])

    # Tasks

    def launch(self, task: str, kind: str, call: str, description: str) -> None:
        if task not in self.tasks and self._end_of(task) is None:
            self.tasks[task] = new_task(kind, call, description, self.at_ms)

    def schedule(self, task: str, call: str, description: str, due_ms: int, recurring: bool) -> None:
        self.tasks[task] = new_task("wakeup", call, description, self.at_ms)
        self.tasks[task].update({"due_ms": due_ms, "recurring": recurring})
        if task == "wakeup" and not due_ms:
            del self.tasks[task]

    def subscribe(self, peer: str, call: str) -> None:
        if self._restarts(peer):
            self.tasks[peer] = new_task("subscription", call, peer, self.at_ms)

    def release(self, peer: str) -> None:
        if self._restarts(peer) and (peer not in self.tasks or self.tasks[peer]["kind"] == "subscription"):
            self.tasks.pop(peer, None)
            self._note_end(peer)

    def resume(self, task: str, call: str) -> None:
        if not self._restarts(task):
            return
        known = self.tasks.get(task)
        description = known["description"] if known and known["kind"] == "subagent" else ""
        self.tasks[task] = new_task("subagent", call, description, self.at_ms)
        self.tasks[task]["owed"] = any(key == f"{task} ended" for key, _ in self.queue)

    def end(self, task: str) -> None:
        if self.teammates:
            self._dismiss_only([name for name, mate in self.teammates.items() if mate["agent_id"] == task])
        if self.tasks.pop(task, None) or not self._end_of(task):
            self._note_end(task)

    def _restarts(self, task: str) -> bool:
        """Forgets the task's end, unless that is later than this record, which is then repeated or late."""
        if end := self._end_of(task):
            if end[1] > self.at_ms:
                return False
            self.ended.remove(end)
        return True

    def _note_end(self, task: str) -> None:
        self.ended.append([task, self.at_ms])
        del self.ended[:-MAX_ENDED]
        self._ended_ids.add(task)
        if len(self._ended_ids) > 2 * MAX_ENDED:
            self._ended_ids = {name for name, _ in self.ended}

    def notify(self, task: str, fate: str) -> None:
        if fate == "parked" and task in self.tasks:
            self.tasks[task]["resting"] = True
        elif fate != "event":
            self.end(task)

    def unpark(self) -> None:
        """A subagent's shell has ended and woken it. The record does not say which subagent."""
        parked = [task for task in self.tasks.values() if task["resting"]]
        if len(parked) == 1:
            parked[0].update({"resting": False, "started_ms": self.at_ms})

    def fire(self, task: str) -> None:
        if not task:  # old clients do not say which wake-up it was
            once = [
                (t["started_ms"], k)
                for k, t in self.tasks.items()
                if t["kind"] == "wakeup" and not t["recurring"]
            ]
            task = min(once)[1] if once else ""
        if task not in self.tasks:
            task = "wakeup"  # ScheduleWakeup's result has no id
        if task in self.tasks and not self.tasks[task]["recurring"]:
            del self.tasks[task]
        self.fired = True

    def _end_of(self, task: str) -> list[Any] | None:
        if task in self._ended_ids:
            for name, at_ms in reversed(self.ended):
                if name == task:
                    return [name, at_ms]
        return None

    # Teammates

    def spawn(self, name: str, call: str, agent_id: str, team: str) -> None:
        self.teammates[name] = new_task("teammate", call, "", self.at_ms)
        self.teammates[name].update({"agent_id": agent_id, "team": team})

    def wake(self, name: str) -> None:
        if name in self.teammates:
            self.teammates[name].update({"resting": False, "started_ms": self.at_ms})

    def speak(self, name: str) -> None:
        if (mate := self.teammates.get(name)) and mate["resting"]:
            mate.update({"resting": False, "unasked_ms": self.at_ms})

    def rest(self, name: str, idle_ms: int, woken: str) -> None:
        """`woken` is the teammate that it last wrote to. That one is at work, unless it finished first."""
        if not (mate := self.teammates.get(name)):
            return
        idle_ms = idle_ms or self.at_ms
        if other := self.teammates.get(woken):
            if other["resting"] and other["unasked_ms"] <= mate["started_ms"]:
                other.update({"resting": False, "started_ms": max(0, idle_ms - MOMENT_MS)})
            other["unasked_ms"] = 0
        if mate["resting"]:
            mate["unasked_ms"] = idle_ms
        # Word of a teammate's idleness waits for the turn's end, by when it may have been woken again.
        mate["resting"] |= idle_ms >= mate["started_ms"]

    def dismiss(self, name: str) -> None:
        self.teammates.pop(name, None)

    def recall(self, label: str) -> None:
        """TaskStop names a teammate by its description, which the scan must have looked up by now."""
        self._dismiss_only(
            [name for name, mate in self.teammates.items() if label in (name, mate["description"])]
        )

    def _dismiss_only(self, names: list[str]) -> None:
        if len(names) == 1:
            self.dismiss(names[0])

    def disband(self) -> None:
        self.teammates.clear()

    # The queue

    def enqueue(self, key: str) -> None:
        if not self.turn_open:
            expired = self._expire()
            self.overdue += max(0, expired - self.dequeued)
            self.dequeued = max(0, self.dequeued - expired)
        if not (key.endswith(" ended") and any(key == other for other, _ in self.queue)):
            self.queue.append([key, self.at_ms])
            del self.queue[:-MAX_QUEUED]

    def command(self) -> None:
        self.command_ms = self.at_ms

    def dequeue(self) -> None:
        self.overdue = 0
        if self.queue and self.queue[0][0] == INERT:
            del self.queue[0]
        elif self.dequeued < len(self.queue):
            self.dequeued += 1
            self.dequeued_ms = self.at_ms

    def remove(self, key: str) -> None:
        if key:
            if not self._close(key) and key != INERT and self.overdue:
                self.overdue -= 1
        elif not self._close(INERT) and self.removed < len(self.queue):
            self.removed += 1

    def deliver(self, task: str, fate: str, cause: str, starts_turn: bool) -> None:
        if fate == "ended" and task in self.tasks and self.tasks[task]["owed"]:
            self.tasks[task]["owed"] = False
        else:
            self.notify(task, fate)
        if starts_turn:
            self._begin_from_queue(f"{task} {fate}", 1, cause)
        elif self._close(f"{task} {fate}"):
            self.removed = max(0, self.removed - 1)
            self.dequeued = min(self.dequeued, len(self.queue))

    def absorb(self, by_person: bool) -> None:
        if self.removed and self._close(PROMPT):
            self.removed -= 1
        if by_person:
            self._prompted(self.at_ms)

    def _close(self, key: str) -> bool:
        for item in self.queue:
            if item[0] == key:
                self.queue.remove(item)
                return True
        return False

    def _expire(self) -> int:
        """Drops the items that should have been taken by now, and counts those that would start a turn."""
        oldest_ms = self.at_ms - QUEUE_LIFE_MS
        if self.turn_ended_ms >= oldest_ms or not self.queue:
            return 0
        expired = sum(key != INERT and at_ms < oldest_ms for key, at_ms in self.queue)
        self.queue = [item for item in self.queue if item[1] >= oldest_ms]
        return expired

    # Turns

    def prompt(self, cause: str) -> None:
        cause = "schedule" if self.fired else cause
        if cause == "prompt":
            self._prompted(self._queued_prompt_ms() or self.at_ms)
        self._begin_from_queue(PROMPT, max(1, self.dequeued), cause)

    def ask(self) -> None:
        """A person's `!` command or `/subtask`, which starts no turn by itself."""
        self._prompted(self.at_ms)
        self.ending = self.reason = ""
        if self.dequeued and self._close(PROMPT):
            self.dequeued -= 1

    def slash(self) -> None:
        self.slashed = True

    def local(self, is_output: bool) -> None:
        """A forked skill's output follows straight on its prompt, in the place of a turn."""
        if self.slashed and is_output:
            self.finish()
        self.slashed = False

    def nudge(self) -> None:
        self._begin_from_queue(NUDGE, 1, "notice")

    def inject(self, starts_turn: bool) -> None:
        """Text from the client itself. Old clients do not say whether it starts a turn."""
        if starts_turn or self.fired or (self.dequeued and any(key == PROMPT for key, _ in self.queue)):
            self._begin_from_queue(PROMPT, 1, "schedule" if self.fired else "other")

    def refuse(self, reason: str) -> None:
        """A hook has blocked input. Only queued input counts: a person who has just typed sees the block."""
        key = next((key for key, _ in self.queue if key != INERT), "")
        if not (key and self.dequeued and self.dequeued_ms >= self.turn_started_ms):
            return
        if key == PROMPT:
            self.prompt("prompt")
        else:
            self._begin_from_queue(key, 1, "event" if key.endswith(" event") else "notice")
        self.halt(reason)

    def begin(self, cause: str) -> None:
        if not (self.turn_open and self.dequeued):
            self._expire()
        self.turn_open, self.fired, self.slashed = True, False, False
        self.cause, self.ending, self.reason, self.continued_in = cause, "", "", ""
        self.turn_started_ms, self.command_ms, self.overdue = self.at_ms, 0, 0
        self.turns += 1

    def move(self, session_id: str) -> None:
        self.continued_in = session_id

    def block(self) -> None:
        self.blocked = True

    def deny(self, by_person: bool) -> None:
        if by_person:
            self.rejected_ms = self.at_ms
        else:
            self.denied_ms = self.at_ms

    def interrupt(self) -> None:
        """A hook that denies a tool call and interrupts writes this record too."""
        if self.rejected_ms < self.at_ms - MOMENT_MS <= self.denied_ms:
            self.halt("")
        else:
            self._prompted(self.at_ms)
            self._cut_short("interrupted", "")

    def halt(self, reason: str) -> None:
        blocked = self.blocked  # a goal may be given up while another Stop hook continues the turn
        self._cut_short("halted", reason)
        self.blocked = blocked

    def _cut_short(self, ending: str, reason: str) -> None:
        if self.at_ms >= self.turn_started_ms:
            self.ending, self.reason = ending, reason
        self.finish()

    def summary(self, has_context: bool, prevented: bool) -> None:
        continues = (self.blocked or has_context) and not prevented and self.at_ms >= self.turn_started_ms
        self.summary_ms = self.at_ms
        self.finish()
        if continues:
            self.begin(self.cause)

    def finish(self) -> None:
        self.blocked = self.slashed = False
        if self.at_ms < self.turn_started_ms:
            return  # written late, after the next turn's first record
        self.turn_open = False
        self.turn_ended_ms = self.at_ms
        if self.dequeued_ms <= self.turn_started_ms:  # what was taken before this turn went into it
            self.removed += self.dequeued
            self.dequeued = 0
        del self.queue[: self.removed]
        self.removed = 0

    def _queued_prompt_ms(self) -> int:
        """When the prompt or command that follows straight on from the last turn was queued, or 0."""
        was_queued = self.turn_open and self.cause == "prompt" and 0 < self.prompt_ms < self.turn_started_ms
        if was_queued and self.at_ms - MOMENT_MS <= self.turn_started_ms:
            return self.prompt_ms  # all that were queued are taken together, with a record each
        if self.dequeued and self.at_ms <= self.dequeued_ms + QUEUE_LIFE_MS:
            return next((at_ms for key, at_ms in self.queue if key == PROMPT), self.command_ms)
        return self.command_ms if self.turn_open or self.at_ms <= self.turn_ended_ms + QUEUE_LIFE_MS else 0

    def _prompted(self, at_ms: int) -> None:
        self.prompts += 1
        self.prompt_ms = at_ms

    def _begin_from_queue(self, key: str, most: int, cause: str) -> None:
        closed = sum(self._close(key) for _ in range(most))
        self.begin(cause)
        self.dequeued = min(max(0, self.dequeued - closed), len(self.queue))
