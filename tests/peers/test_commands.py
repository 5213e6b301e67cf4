"""`ccfast wait` and `ccfast send`: statuses and output."""

import json
import os
import subprocess
import sys

import pytest

from ccfast.peers import blocking
from tests.peers.fake import FakeSession
from tests.peers.support import leftovers
from tests.support import ccfast, eventually, posix_only


def outcome(result):
    return result.returncode, result.stdout, result.stderr


@pytest.fixture
def tool():
    subscribers = []
    with blocking.Peer("tool", on_subscribe=subscribers.append) as peer:
        peer.subscribers = subscribers
        yield peer


def test_wait_prints_the_status_line(tool):
    tool.idle("3 passed 日本語")
    assert outcome(ccfast("wait", "tool", env=os.environ | {"PYTHONUTF8": "1"})) == (
        0,
        "3 passed 日本語\n",
        "",
    )


def test_wait_times_out(tool):
    assert outcome(ccfast("wait", "tool", "--timeout", "0.2")) == (
        124,
        "",
        "ccfast: tool: not finished after 0.2 s\n",
    )


def test_wait_on_several_exits_with_the_highest_status(tool, spawn):
    with FakeSession() as fake:
        waiter = spawn("wait", "alpha", "tool", "tool", "--json")
        eventually(lambda: tool.subscribers)
        fake.kill()
        tool.idle("done")
        status, output, _ = waiter.finish()
    results = {r["name"]: (r["state"], r["detail"]) for r in map(json.loads, output.splitlines())}
    assert (status, results) == (3, {"alpha": ("exited", ""), "tool": ("finished", "done")})
    result = ccfast("wait", "tool", "nobody")
    assert (result.returncode, result.stdout) == (4, "tool: done\n")
    assert 'no session "nobody" is running; these are: tool (pid' in result.stderr


def test_wait_for_any_returns_with_the_first(tool):
    tool.idle("done")
    with FakeSession():
        assert outcome(ccfast("wait", "alpha", "tool", "--any")) == (0, "tool: done\n", "")


def test_a_record_whose_inbox_is_not_there_is_unreachable(home):
    with FakeSession(messagingSocketPath=str(home / "1.sock")):
        for arguments in (["send", "alpha", "hello", "--wait"], ["send", "alpha", "hello"]):
            result = ccfast(*arguments)
            assert (result.returncode, result.stderr.startswith("ccfast: cannot reach alpha: ")) == (4, True)


@pytest.mark.parametrize("timeout", ["-1", "nan", "inf", "soon", "10x", "m", ""])
def test_a_timeout_must_be_a_time(timeout):
    result = ccfast("wait", "tool", "--timeout", timeout)
    assert (result.returncode, "Invalid value for '--timeout'" in result.stderr) == (2, True)


@posix_only
def test_a_terminated_wait_leaves_no_files_and_no_traceback(tool, spawn):
    slow_to_die = (
        "import os, time; kill = os.kill; os.kill = lambda *arguments: (time.sleep(0.5), kill(*arguments))\n"
        "from ccfast.__main__ import main; main()"
    )
    before = leftovers()
    waiter = spawn("wait", "tool", program=[sys.executable, "-c", slow_to_die])
    eventually(lambda: tool.subscribers)
    waiter.process.terminate()
    assert waiter.finish() == (-15, "", "")
    assert sorted(leftovers()) == sorted(before)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_send_reads_stdin(tool, encoding):
    argv = [sys.executable, "-m", "ccfast", "send", "tool", "--from", "ci"]
    subprocess.run(argv, input="日本語\r\n--two\r\n".encode(encoding), check=True)
    message = next(iter(tool))
    assert (message.text, message.name) == ("日本語\n--two", "ci")


def test_send_can_wait_for_the_work(tool, spawn):
    tool.idle("stale")
    sender = spawn("send", "tool", "count", "--wait")
    assert next(iter(tool)).text == "count"
    tool.idle("counted")
    assert sender.finish() == (0, "counted\n", "")


@pytest.mark.parametrize(
    ("inbound", "options", "complaint"),
    [
        ("hold", [], "tool holds the message"),
        ("hold", ["--wait"], "tool holds the message"),
        ("refuse", [], "tool refused the message"),
        ("refuse", ["--wait"], "tool refuses"),
    ],
)
def test_send_exits_5_when_the_message_is_not_accepted(inbound, options, complaint):
    with blocking.Peer("tool", inbound=inbound):
        result = ccfast("send", "tool", "hello", *options)
    assert (result.returncode, complaint in result.stderr) == (5, True)


def test_send_names_what_is_wrong(tool):
    with FakeSession():
        for arguments, text, status, complaint in [
            (["tool"], " \n", 2, "the message is empty"),
            (["tool"], "x" * 5_000_000, 5, "too long"),
            (["alpha"], "hello", 4, "alpha has no inbox"),
            (["."], "hello", 4, "only under Claude Code"),
        ]:
            result = ccfast("send", *arguments, input=text)
            assert (result.returncode, complaint in result.stderr) == (status, True)
