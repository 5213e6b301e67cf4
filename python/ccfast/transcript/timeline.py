"""A past transcript's story: each launch, end and turn end, and the verdict there."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from ccfast.transcript._filter import parse_candidates
from ccfast.transcript._ledger import Ledger, Task
from ccfast.transcript._lines import read_lines
from ccfast.transcript._python import add_label, open_regular
from ccfast.transcript._records import Event, Record, events_of, time_ms
from ccfast.transcript._verdict import judge

# A turn's end that was written late is moved up past at most this many records.
MAX_LATE_RECORDS = 64
# The events that can start or end the task that is their first argument.
ABOUT_A_TASK = ("launch", "schedule", "resume", "end", "notify", "deliver", "subscribe", "release")


class Step(NamedTuple):
    line: int
    at_ms: int
    event: str  # prompt, launch, end or turn end
    id: str = ""
    kind: str = ""
    verdict: str = ""
    detail: str = ""


class Entry(NamedTuple):
    """A record that means something."""

    line: int
    offset: int
    at_ms: int
    record: Record
    events: list[Event]


def replay(path: str) -> Iterator[Entry]:
    with open_regular(path) as raw, open(raw.fileno(), "rb", closefd=False) as file:
        for number, (after, line) in enumerate(read_lines(file, 0, os.fstat(raw.fileno()).st_size), 1):
            if (record := parse_candidates([line])[0]) and (events := events_of(record)):
                yield Entry(number, after - len(line), time_ms(record.get("timestamp")), record, events)


def _as_it_happened(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Desktop clients write a turn's end only when the next turn begins. This puts it back in its place."""
    held: list[Entry] = []
    for entry in entries:
        place = len(held)
        if entry.events[0][0] in ("summary", "finish"):
            while place and 0 < entry.at_ms < held[place - 1].at_ms:
                place -= 1
        held.insert(place, entry)
        if len(held) > MAX_LATE_RECORDS:
            yield held.pop(0)
    yield from held


def timeline(path: str) -> Iterator[Step]:
    ledger = Ledger()
    has_ended = False  # a turn's end is written twice where there is a Stop hook
    with open_regular(path) as file:
        for line, offset, at_ms, _, events in _as_it_happened(replay(path)):
            for event in events:
                before, prompts = _at_work(ledger, event), ledger.prompts
                ledger.apply(at_ms, [event])
                after = _at_work(ledger, event)
                for name in sorted(before.keys() - after.keys()):
                    yield Step(line, ledger.at_ms, "end", name, before[name]["kind"])
                for name in sorted(after.keys() - before.keys()):
                    task = after[name]
                    if event[0] in ("launch", "spawn"):
                        add_label(file, offset, task)
                    label = task["command"] or task["description"]
                    yield Step(line, ledger.at_ms, "launch", name, task["kind"], detail=label)
                if ledger.prompts > prompts:
                    yield Step(line, ledger.at_ms, "prompt")
                if event[0] == "summary" or (event[0] == "finish" and not has_ended):
                    yield _turn_end(line, ledger)
                has_ended = event[0] in ("summary", "finish") or (has_ended and not ledger.turn_open)


def _at_work(ledger: Ledger, event: Event) -> dict[str, Task]:
    """The busy teammates, and the tasks that the event can start or end."""
    names = [event[1]] if event[0] in ABOUT_A_TASK else ledger.tasks if event[0] == "fire" else ()
    busy = {name: mate for name, mate in ledger.teammates.items() if not mate["resting"]}
    return {name: ledger.tasks[name] for name in names if name in ledger.tasks} | busy


def _turn_end(line: int, ledger: Ledger) -> Step:
    report = judge(ledger, None, ledger.at_ms, 0, 0)
    holds = [task["id"] for task in report["running"]] + ["queued input"] * bool(report["queued"])
    if ledger.turn_open:
        return Step(
            line, ledger.at_ms, "turn end", verdict="working", detail="a Stop hook continued the turn"
        )
    return Step(line, ledger.at_ms, "turn end", verdict=report["verdict"], detail=", ".join(holds))
