"""An escape sequence, or the bell, written to the client's controlling terminal.

Its standard output is never used: under `-p`, an SDK or an editor that is a file or a protocol stream.
"""

import os
import sys

from ccfast.alerts import client, programs, tmux
from ccfast.alerts.channels import Message
from ccfast.config import Config

BELL = "\a"
# A word in the terminal's name, and the sequence that it shows as a banner.
_PROTOCOLS = {
    "kitty": "osc99",
    "iterm": "osc9",
    "ghostty": "osc777",
    "wezterm": "osc777",
    "warp": "osc777",
    "foot": "osc777",
    "rxvt": "osc777",
}
# Set by one terminal each. Unlike TERM_PROGRAM, they survive inside tmux.
_MARKERS = {"KITTY_WINDOW_ID": "kitty", "GHOSTTY_RESOURCES_DIR": "ghostty", "WEZTERM_PANE": "wezterm"}

# A process has one console at most, so a child borrows the client's.
_WRITE_TO_CONSOLE = """
import ctypes, sys
ctypes.windll.kernel32.FreeConsole()
if not ctypes.windll.kernel32.AttachConsole(int(sys.argv[1])):
    sys.exit(1)
with open("CONOUT$", "wb", buffering=0) as console:
    console.write(sys.stdin.buffer.read())
"""


def send(message: Message) -> None:
    pid, words = message.alert.client_pid, message.words
    pane = tmux.pane()
    text = sequence(protocol(message.config), words.title, words.body)
    if pane and text != BELL:
        # tmux passes this on only where allow-passthrough lets it. The bell always marks the window.
        text = "\x1bPtmux;" + text.replace("\x1b", "\x1b\x1b") + "\x1b\\" + BELL
    _write(pid, text, message.timeout_s)


def ring(client_pid: int | None, timeout_s: float) -> None:
    _write(client_pid, BELL, timeout_s)


def fault(config: Config) -> str | None:
    """It needs nothing installed, and only a running client shows whether there is a terminal."""
    return None


def protocol(config: Config) -> str:
    chosen: str = config.terminal.protocol
    if chosen != "auto":
        return chosen
    names = [os.environ.get(variable, "") for variable in ("TERM_PROGRAM", "TERM", "LC_TERMINAL")]
    if pane := tmux.pane():  # the terminal attached now need not be the one that tmux started in
        names[:0] = tmux.describe(pane, "client_termtype", "client_termname")
        names += [name for variable, name in _MARKERS.items() if variable in os.environ]
    elif "STY" in os.environ or "ZELLIJ" in os.environ:  # these multiplexers swallow the sequences
        return "bell"
    return next((code for name in names for word, code in _PROTOCOLS.items() if word in name.lower()), "bell")


def sequence(code: str, title: str, body: str) -> str:
    """The texts hold no control character but line feeds, so they cannot end the sequence early."""
    body = body.replace("\n", " — ")
    if code == "osc99":
        banner = f"\x1b]99;i={os.urandom(4).hex()}"
        return f"{banner}:d=0;{title}\x1b\\{banner}:p=body;{body}\x1b\\"
    if code == "osc777":  # a semicolon would end the field
        return f"\x1b]777;notify;{title.replace(';', ',')};{body.replace(';', ',')}\a"
    if code == "osc9":  # a leading number would select one of ConEmu's commands
        return f"\x1b]9;{' ' if title[:1].isdigit() else ''}{title}: {body}\a"
    return BELL


def _write(pid: int | None, text: str, timeout_s: float) -> None:
    if sys.platform == "win32":
        if pid is None:
            raise programs.Failure("the client has no terminal")
        argv = [sys.executable, "-I", "-c", _WRITE_TO_CONSOLE, str(pid)]
        programs.run(argv, timeout_s, stdin=text.encode(), name="writing to the client's console")
        return
    device = client.terminal(pid) if pid else None
    if device is None:
        raise programs.Failure("the client has no terminal")
    try:
        # One write, so that the client's own drawing cannot land inside the sequence.
        with open(os.open(device, os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0) as terminal:
            if not terminal.isatty():
                raise programs.Failure("the client has no terminal")
            terminal.write(text.encode())
    except OSError as error:
        raise programs.Failure(f"the client's terminal cannot be written to: {error.strerror}") from None
