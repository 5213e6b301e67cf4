"""Banners on macOS: through terminal-notifier, which can replace one and act on a click, or osascript."""

from ccfast.alerts import programs, tmux
from ccfast.alerts.channels import Message
from ccfast.alerts.channels.sound import MACOS_SOUNDS

_DISPLAY = "display notification (item 2 of argv) with title (item 1 of argv)"


def show(message: Message, tag: str, silent: bool) -> None:
    title, body = message.words.title, message.words.body
    sound = [] if silent else [MACOS_SOUNDS[message.alert.kind]]

    # terminal-notifier drops one leading backslash, which keeps `-x` or `(x)` from being read as syntax.
    notifier = ["terminal-notifier", "-title", f"\\{title}", "-message", f"\\{body}", "-group", tag]
    if sound:
        notifier += ["-sound", *sound]
    if pane := tmux.pane():
        notifier += ["-execute", f"\\{tmux.select_command(pane)}"]

    display = f"{_DISPLAY} sound name (item 3 of argv)" if sound else _DISPLAY
    osascript = ["osascript", "-e", "on run argv", "-e", display, "-e", "end run", "--", title, body, *sound]
    programs.run_first([(notifier, b""), (osascript, b"")], message.timeout_s, "osascript was not found")


def fault() -> str | None:
    return None if programs.find("osascript") else "osascript was not found; put /usr/bin on PATH"


def first_use_advice() -> list[str]:
    if programs.find("terminal-notifier"):
        return []
    return [
        "macOS drops ccfast's banners without an error until Script Editor may show notifications:",
        '  1. Open Script Editor and run: display notification "test"',
        "  2. In System Settings > Notifications > Script Editor, turn on Allow Notifications",
        "Or run `brew install terminal-notifier`, whose banners can also be clicked and withdrawn.",
    ]
