"""`ccfast-hook` in Python: the same steps as native/src/bin/hook/, and the way into the follower.

It always exits 0, since 2 would block Claude.
"""

import os
import sys
import time

from ccfast import files, jsonio, paths
from ccfast.hook import client

MAX_PAYLOAD_BYTES = 64 << 20


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments[:1] == ["--follow"]:
            from ccfast.hook import follower

            follower.main(arguments[1])
        elif arguments[:1] in (["--help"], ["-h"]) or os.isatty(0):
            os.write(1, files.read_bytes(os.path.join(os.path.dirname(__file__), "usage.txt")))
        else:
            _hook(arguments, time.time_ns(), _read_payload())
    except Exception as error:
        _complain(error)


def _hook(arguments: list[str], now_ns: int, payload: bytes) -> None:
    if arguments[:1] == ["--check"]:
        _check(payload, now_ns // 1_000_000)
    elif os.environ.get("CCFAST_DISABLE") != "1":
        if arguments and arguments[0] != "--":
            _complain("unknown arguments; see --help")
        _notify(payload, arguments[1:] if arguments[:1] == ["--"] else [], now_ns)


def _complain(problem: object) -> None:
    try:
        os.write(2, f"ccfast-hook: {problem}\n".encode(errors="replace"))
    except OSError:
        pass


def _read_payload() -> bytes:
    """A payload over the limit is dropped, and the follower alerts as for any other that it cannot read."""
    payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1) if sys.stdin else b""
    if len(payload) <= MAX_PAYLOAD_BYTES:
        return payload
    while sys.stdin.buffer.read(1 << 20):
        pass
    _complain("the payload is over the limit of 64 MiB")
    return b""


def _notify(payload: bytes, wrapped: list[str], now_ns: int) -> None:
    from ccfast.hook import notes

    pid = client.find()
    note = notes.Note(notes.compose(payload, wrapped, pid, now_ns))
    key = client.key(pid, note.session)
    try:
        folder = notes.publish(key, note.data, now_ns)
    except OSError as error:
        _complain(f"cannot write to {paths.state_dir()}: {error}")
        if not note.can_wait:
            _start_follower("-", note.data)
    else:
        if not note.can_wait and not notes.is_followed(folder):
            _start_follower(key, b"")


def _start_follower(key: str, note: bytes) -> None:
    """The client waits until every holder of the hook's output has closed it."""
    if sys.platform != "linux":  # macOS's system libraries can crash in a child that forked without exec
        _spawn_follower(key, note)
    elif os.fork() == 0:  # this process has already paid for starting Python
        try:
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in range(3):
                os.dup2(nowhere, descriptor)
            from ccfast.hook import follower

            follower.main(key, note)
        finally:
            os._exit(0)


def _spawn_follower(key: str, note: bytes) -> None:
    import subprocess

    argv = [sys.executable, "-E", "-P", "-c", "from ccfast.hook.twin import main; main()", "--follow", key]

    def spawn(flags: int) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:  # a job ends its processes with it, and may or may not let them leave
            child = spawn(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except OSError:
            child = spawn(flags)
    else:
        child = spawn(0)
    assert child.stdin
    with child.stdin:
        child.stdin.write(note)


def _check(payload: bytes, now_ms: int) -> None:
    """Always prints a report. Without a readable transcript it rests on the payload and has an `error`."""
    from ccfast.transcript._scanner import Scanner, usable_engine

    engine, problem = usable_engine()
    named = (jsonio.load_object(payload) or {}).get("transcript_path")
    named = named if type(named) is str else ""
    scanner = Scanner(os.path.expanduser(named), engine=engine, checkpoint=True)
    pid = client.find()
    since_ms = client.started_ms(pid, client.registry_record(pid) or {}, now_ms)
    try:
        report = scanner.scan(payload=payload, since_ms=since_ms)
    except (OSError, ValueError) as error:
        report = Scanner("", engine=engine).scan(payload=payload, since_ms=since_ms)
        problem = problem if isinstance(error, FileNotFoundError) else f"cannot read {named}: {error}"
    if problem := (problem if named else "the payload is not a JSON object with a transcript_path"):
        _complain(problem)
    with open(1, "wb", closefd=False) as output:
        output.write(jsonio.dump(report | {"error": problem} if problem else report) + b"\n")
