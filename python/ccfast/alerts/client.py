"""What the system knows of the client's process."""

import os
import sys

from ccfast import files, processes
from ccfast.alerts import tmux

_PTY_MAJOR = 136

# Kept because an unattended client exits before its last alert is raised.
_terminals: dict[int, str | None] = {}


def terminal(pid: int) -> str | None:
    """The device of the process's controlling terminal, which need not be where its output goes."""
    found = _terminal(pid)
    if found or processes.start_token(pid):
        _terminals[pid] = found
    return _terminals[pid] if pid in _terminals else _terminal_by_environment()


def _terminal_by_environment() -> str | None:
    """For a client that had exited before it could be looked at: the pane or the login that it ran in."""
    if pane := tmux.pane():
        return tmux.describe(pane, "pane_tty")[0] or None
    device = os.environ.get("SSH_TTY", "")
    # After a logout the device passes to whoever logs in next.
    if sys.platform != "win32" and os.path.exists(device) and os.stat(device).st_uid == os.getuid():
        return device
    return None


def _terminal(pid: int) -> str | None:
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":
        device = _proc(pid, "stat").rpartition(b")")[2].split()[4:5]
        if not device or device == [b"0"]:
            return None
        if os.major(number := int(device[0]) & 0xFFFFFFFF) == _PTY_MAJOR:
            return f"/dev/pts/{os.minor(number)}"
    import psutil

    try:
        return psutil.Process(pid).terminal()
    except psutil.Error:
        return None


def _proc(pid: int, name: str) -> bytes:
    try:
        return files.read_bytes(f"/proc/{pid}/{name}")
    except OSError:
        return b""
