"""A transcript that an earlier client began."""

import subprocess
import sys

import pytest

from ccfast.transcript import Scanner, _seek
from tests.transcripts import MINUTE


def pad(t, megabytes):
    for _ in range(megabytes * 10):
        t.reply("x" * 50_000)
        t.write({"type": "api-request-blob", "data": "x" * 50_000})


@pytest.fixture
def since_ms(t):
    """The earlier client has left a turn open, a subagent running and a prompt queued."""
    t.subagent("old")
    pad(t, 3)
    t.prompt()
    t.queue("enqueue", content="More")
    t.now_ms += MINUTE
    return t.now_ms


def test_the_earlier_clients_records_are_left_unread(t, look, since_ms):
    assert look(since_ms=since_ms) == ("done",)
    assert not any((look.report["turn"]["open"], look.report["turn"]["prompts"], look.report["backlog"]))
    assert look.report["scanned_bytes"] < 2 * _seek.MARGIN_BYTES
    t.prompt()
    t.subagent("new")
    pad(t, 1)
    assert look(since_ms=since_ms) == ("working", "new")
    assert look.report["turn"]["prompts"] == 1
    assert look.report["scanned_bytes"] < 1_100_000 + 2 * _seek.MARGIN_BYTES


def test_a_checkpoint_serves_only_the_start_times_that_it_is_right_for(t, engine, since_ms):
    t.now_ms += MINUTE
    t.subagent("new")

    def scan(since_ms):
        report = Scanner(t.path, engine=engine, checkpoint=True).scan(since_ms=since_ms, now_ms=t.now_ms)
        return [task["id"] for task in report["running"]], report["scanned_bytes"] > 0

    assert scan(since_ms) == (["new"], True)
    assert scan(since_ms + 10) == (["new"], False)
    assert scan(0) == (["old", "new"], True)
    assert scan(t.now_ms + 1) == ([], True)
    assert scan(since_ms) == (["new"], True)


def test_a_fork_may_write_its_own_records_above_the_copied_ones(t, look, since_ms):
    copied = t.path.read_bytes()
    t.path.unlink()
    t.queue("enqueue", content="Go on")
    t.append_bytes(copied)
    assert look(since_ms=since_ms) == ("working",)
    assert not look.report["turn"]["open"]


def test_old_records_that_are_written_again_hide_no_launch(t, look, since_ms):
    old = t.path.read_bytes().splitlines(keepends=True)
    t.prompt()
    t.subagent("new")
    pad(t, 2)
    t.append_bytes(b"".join(line for line in old if b'"assistant"' in line) * 4)
    t.end_turn()
    assert look(since_ms=since_ms) == ("working", "new")


def test_a_clock_that_is_set_back_hides_no_turn(t, look, since_ms):
    t.prompt()
    t.end_turn()
    t.now_ms -= 10 * MINUTE
    t.prompt()
    look(since_ms=since_ms)
    assert look.report["turn"]["prompts"] == 2


def test_another_scanner_goes_on_from_a_state(t, engine):
    t.subagent("a")
    first = Scanner(t.path, engine="python")
    report = first.scan(now_ms=t.now_ms) | {"engine": engine}
    assert Scanner(t.path, engine=engine, state=first.state).scan(now_ms=t.now_ms) == report | {
        "scanned_bytes": 0
    }
    assert Scanner(t.path, engine=engine, state=first.state[1:]).scan(now_ms=t.now_ms) == report


def test_only_tasks_and_teammates_are_inherited(t, engine):
    t.subagent("a")
    t.teammate("alice")
    t.queue("enqueue", content="/clear")
    before = Scanner(t.path, engine=engine)
    before.scan()
    assert before.ledger.keys() == {"tasks", "teammates"}
    report = Scanner("", engine=engine, inherit=before.ledger).scan(now_ms=t.now_ms)
    assert ([task["id"] for task in report["running"]], report["turn"]["count"]) == (["a", "alice"], 0)


def test_a_scanner_imports_nothing_once_it_is_made(t, engine, since_ms):
    t.shell("b")
    program = (
        "import sys; from ccfast.transcript import Scanner\n"
        "scanner = Scanner(sys.argv[1], engine=sys.argv[2], checkpoint=True); before = set(sys.modules)\n"
        "scanner.scan(); scanner.scan(payload=b'{}', since_ms=int(sys.argv[3])); scanner.ledger\n"
        "print(*set(sys.modules) - before)"
    )
    argv = [sys.executable, "-c", program, t.path, engine, str(since_ms)]
    assert subprocess.check_output(argv, text=True).split() == []
