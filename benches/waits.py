"""`ccfast wait`, against the real Claude Code of tests/client."""

import os
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benches.figures import Figures, check, number
from benches.isolated import in_scratch_home
from ccfast.claude import registry
from tests.client.gates import Gate
from tests.client.launcher import Launcher
from tests.client.model import Model
from tests.client.sessions import Session
from tests.client.steps import background_shell, say

SETTLING_S, WATCHED_S = 3, 10


def run(figures: Figures, runs: int) -> None:
    added_s, killed_s, wakeups = in_scratch_home(_time_wait, runs)
    added_ms = statistics.median(added_s) * 1000
    figures.tables["waits"] = [
        ["From the last write to the exit", "From SIGKILL to the exit, slowest", "Wake-ups while it waits"],
        [f"{number(added_ms)} ms", f"{number(max(killed_s) * 1000)} ms", str(wakeups)],
    ]


def _time_wait(runs: int) -> tuple[list[float], list[float], int]:
    home = Path.home()
    added_s, killed_s, wakeups = [], [], 0
    with ExitStack() as stack:
        model = stack.enter_context(closing(Model()))
        no_proxy = stack.enter_context(socket.socket())
        no_proxy.bind(("127.0.0.1", 0))
        claude = Launcher(model, home, no_proxy.getsockname()[1])
        for run in range(runs):
            reply, work = Gate(home / f"reply{run}"), Gate(home / f"work{run}")
            session = stack.enter_context(closing(claude.interactive()))
            session.type(model.script(say("Done.", reply)))
            reply.wait_until_reached()
            with _waiter(session.pid) as waiter:
                if run == 0:
                    wakeups += count_wakeups(waiter.pid, WATCHED_S)
                added_s.append(_time_from_last_write(session, reply.open, waiter))
            if run == 0:
                session.type(model.script(background_shell(work.command), say("Started.")))
                session.wait_for_status("shell")
                with _waiter(session.pid) as waiter:
                    wakeups += count_wakeups(waiter.pid, WATCHED_S)
            session.type(model.script(say("Thinking", work)))
            session.wait_for_status("busy")
            with _waiter(session.pid) as waiter:
                session.signal(signal.SIGSTOP)  # which also notes its children, off the clock
                began_s = time.monotonic()
                os.kill(session.pid, signal.SIGKILL)
                check(waiter.wait() == 3, "`wait` did not exit with 3")
                killed_s.append(time.monotonic() - began_s)
    return added_s, killed_s, wakeups


def _time_from_last_write(
    session: Session, end_turn: Callable[[], None], waiter: "subprocess.Popen[bytes]"
) -> float:
    """A file's time is that of the kernel's last tick, so this errs by up to 4 ms against ccfast."""
    written = session.transcript(), Path(registry.record_path(session.pid))
    end_turn()
    check(waiter.communicate()[0] == b"Done.\n", "`wait` printed the wrong line")
    exited_s = time.time()
    return exited_s - max(at_s for path in written if (at_s := path.stat().st_mtime) < exited_s)


@contextmanager
def _waiter(pid: int) -> Iterator["subprocess.Popen[bytes]"]:
    argv = [sys.executable, "-m", "ccfast", "wait", str(pid)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as waiter:
        try:
            time.sleep(SETTLING_S)
            check(waiter.poll() is None, "`wait` returned early")
            yield waiter
        finally:
            waiter.kill()


def count_wakeups(pid: int, duration_s: float) -> int:
    """How often the kernel switched away from any thread of the process, as it does after each waking."""

    def switches() -> int:
        threads = Path(f"/proc/{pid}/task").glob("*/status")
        lines = (line for status in threads for line in status.read_text().splitlines())
        return sum(int(line.split()[1]) for line in lines if "ctxt_switches:" in line)

    before = switches()
    time.sleep(duration_s)
    return switches() - before
