"""After each fault, the next Stop is right."""

import os
import select
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ccfast
from ccfast import paths
from ccfast.follow import journal
from ccfast.hook import notes
from ccfast.synthetic import notice
from tests.hook.conftest import kill_followers
from tests.hook.test_hook import hold_a_shell
from tests.support import eventually, linux_only, posix_only
from tests.transcripts import listed


def alerts_for(alerts, reply):
    return [alert["kind"] for alert in alerts.all() if reply in alert["body"]]


def assert_next_stops_are_right(client, alerts, settled, reply="The next"):
    client.prompt()
    client.finish_turn(running=[listed("a", "subagent")], last_assistant_message=f"{reply}, early.")
    client.wake(notice("a"))
    client.finish_turn(last_assistant_message=f"{reply}, final.")
    settled()
    assert (alerts_for(alerts, f"{reply}, early."), alerts_for(alerts, f"{reply}, final.")) == ([], ["done"])


def test_hook_and_follower_killed_at_any_point(client, alerts, settled):
    for number, delay_s in enumerate((0, 0.0005, 0.001, 0.003, 0.01, 0.02, 0.04, 0.08, 0.16)):
        client.prompt()
        client.send(client.stop(last_assistant_message=f"Doomed {number}"))
        time.sleep(delay_s)
        kill_followers()  # and the hook, if it still runs
        client.receive(check=False)
        client.end_turn()
        assert_next_stops_are_right(client, alerts, settled, f"After {number}")
        assert len(alerts_for(alerts, f"Doomed {number}")) <= 1


def test_the_next_follower_takes_over_a_killed_ones_hold(client, alerts, settled):
    hold_a_shell(client)
    kill_followers()
    settled()
    alerts.configure("linger_seconds = 0.1")
    client.run(client.stop("PermissionRequest", tool_name="Bash"))
    assert sorted(settled()) == ["input", "lingering"]


def test_no_note_is_lost_while_a_follower_exits(client, alerts, settled):
    alerts.configure("timeout_seconds = 80")  # under an emulator, forty recorders start at once
    for number in range(40):
        client.run(client.stop("PermissionRequest", tool_name=f"Tool{number}"))
        time.sleep(number * 0.003)
    assert settled() == ["input"] * 40


@posix_only
def test_hooks_that_race_on_one_stop_alert_once(client, home, settled):
    (home / "payload").write_bytes(client.stop())
    script = 'for i in 1 2 3 4 5 6 7 8 9 10 11 12; do "$0" <payload & done; wait'
    client.run(b"", command=["sh", "-c", script, *client.command])
    client.end_turn()
    assert settled() == ["done"]


@pytest.mark.parametrize(
    "junk", [b"", b"\x00\xff junk", b'{"format":1,"client":null,"sessions":7}', b"{}\n{"], ids=range(4)
)
def test_damaged_state(client, alerts, settled, junk):
    client.finish_turn()
    settled()
    for path in Path(paths.state_dir()).rglob("*"):
        if path.is_file():
            path.write_bytes(junk)
    assert_next_stops_are_right(client, alerts, settled)


def test_state_removed_under_a_holding_follower(client, alerts, settled):
    hold_a_shell(client)
    shutil.rmtree(paths.state_dir(), ignore_errors=True)
    assert_next_stops_are_right(client, alerts, settled)


@posix_only
@pytest.mark.parametrize("removed", ["the state", "the lock"])
def test_a_follower_whose_lock_was_removed_shares_no_note(client, alerts, settled, home, removed):
    """The channel waits, which keeps the new follower's note on disk while the old one looks for notes."""
    gate = 'touch "$0/waiting"; until [ -e "$0/go" ]; do sleep 0.02; done; exec "$@"'
    alerts.command = ["sh", "-c", gate, str(home), *alerts.command]
    alerts.configure("linger_seconds = 4\ntimeout_seconds = 80")
    hold_a_shell(client)
    [folder] = Path(paths.state_dir(), "clients").iterdir()
    if removed == "the lock":
        (folder / "lock").unlink()
    else:
        Path(paths.state_dir()).rename(home / "trash")
    client.run(client.stop("PermissionRequest", tool_name="Bash"))
    eventually((home / "waiting").exists)
    client.append_bytes(b"\n")
    time.sleep(1)
    (home / "go").touch()
    assert sorted(settled()) == ["input", "lingering"]


@pytest.mark.parametrize(
    "upset", [Path.unlink, lambda path: os.truncate(path, 10)], ids=["deleted", "truncated"]
)
def test_a_transcript_upset_during_a_hold(client, alerts, settled, upset):
    hold_a_shell(client)
    upset(client.path)
    client.append_bytes(b"\n")
    assert_next_stops_are_right(client, alerts, settled)
    assert alerts.kinds() == ["done"]


def test_a_state_folder_that_cannot_be_made(client, alerts, settled, home):
    (home / ".local").write_text("a file, where a folder should be")
    assert b"cannot write" in client.finish_turn(running=[listed("b", command="make")]).stderr
    client.wake(notice("b"))
    client.finish_turn()
    assert settled() == ["done"]


@posix_only
def test_a_full_disk(client, alerts, settled):
    """Under a soft limit of no bytes, every write to a file fails. The channel lifts it for itself."""
    alerts.command = ["sh", "-c", 'ulimit -S -f unlimited; exec "$@"', "sh", *alerts.command]
    alerts.configure()
    healthy, client.command = client.command, ["sh", "-c", 'ulimit -S -f 0; exec "$0"', *client.command]
    assert b"cannot write" in client.finish_turn().stderr
    assert settled() == ["done"]
    client.command = healthy
    assert_next_stops_are_right(client, alerts, settled)


def test_a_hold_outlasts_the_package(client, alerts, settled, home):
    """The follower runs from a copy of the package, which is then removed."""
    alerts.configure("linger_seconds = 3")
    copy = home / "site" / "ccfast"
    shutil.copytree(Path(ccfast.__file__).parent, copy)
    start = f"import sys; sys.path.insert(0, {str(copy.parent)!r}); from ccfast.hook.twin import main; main()"
    client.command = [sys.executable, "-c", start]
    hold_a_shell(client)
    shutil.rmtree(copy, ignore_errors=True)
    with client.path.open("ab", 0) as transcript:  # enough for the Python engine to start its filter
        transcript.write(b'{"type":"progress","data":"' + b"x" * 2_000_000 + b'"}\n')
    assert settled() == ["lingering"]


def test_a_follower_that_is_not_needed_leaves_at_once(home):
    folder = paths.make_state_dir("clients", "key")
    notes.publish("key", notes.compose(b"{}", [], 0, time.time_ns()), 1)
    lock = notes.try_lock(folder)
    subprocess.run([sys.executable, "-m", "ccfast", "--as-hook", "--follow", "key"], check=True)
    os.close(lock)
    assert [entry["outcome"] for entry in eventually(journal.read)] == ["waiting for a follower"]


@linux_only
def test_a_hook_that_starts_no_follower_leaves_the_lock_alone(client):
    """Trying the lock just as a follower does would turn that one away. A pipe in its place shows a try."""
    client.run(client.stop("SessionStart"))
    [folder] = Path(paths.state_dir(), "clients").iterdir()
    os.mkfifo(folder / "lock")
    reader = os.open(folder / "lock", os.O_RDONLY | os.O_NONBLOCK)
    client.finish_turn(running=[listed("a", "subagent")])
    was_opened = select.select([reader], [], [], 0)[0]
    os.close(reader)
    assert not was_opened
