"""Banners on Linux and the BSDs, through notify-send."""

import os
import time

from ccfast import files, paths
from ccfast.alerts import banners, programs, tmux
from ccfast.alerts.channels import Message
from ccfast.alerts.channels.sound import THEME_SOUNDS

# Some desktops keep a banner in a tray for good, so the wait for a click has an end of its own.
CLICK_WAIT_S = 120
# A restarted notifier numbers its banners afresh, so an old id may be another program's by now.
ID_LIFETIME_S = 3600

_ICONS = {"failed": "dialog-error", "input": "dialog-question"}
_SERVICE = ("org.freedesktop.Notifications", "/org/freedesktop/Notifications")
# notify-send reads its arguments in the locale's encoding, and refuses all but ASCII in the C locale.
_UTF8 = {"LC_ALL": "C.UTF-8"}

# Prints the banner's id and closes its output, then waits in the background for a click.
# Arguments: the seconds to wait, the shell command for a click, and notify-send's command line.
_AWAIT_CLICK = """
seconds=$1 on_click=$2
shift 2
{ timeout "$seconds" stdbuf -oL "$@" && echo shown; } | {
    read -r id; echo "$id"; exec >/dev/null
    read -r action; [ "$action" = default ] && eval "$on_click"
} &
"""


def show(message: Message, tag: str, silent: bool) -> None:
    kind, words = message.alert.kind, message.words
    options = [
        "--app-name=ccfast",
        f"--icon={_ICONS.get(kind, 'dialog-information')}",
        f"--hint=string:x-dunst-stack-tag:{tag}",
        f"--hint=string:x-canonical-private-synchronous:{tag}",
        "--hint=int:suppress-sound:1" if silent else f"--hint=string:sound-name:{THEME_SOUNDS[kind]}",
    ]
    # The body is markup, and notify-send also reads C escapes in it. The title is neither.
    body = words.body.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\\", "\\\\")
    texts = ["--", *(os.fsdecode(text.encode()) for text in (words.title, body))]

    def notify(*more: str, through: tuple[str, ...] = ()) -> str:
        argv = [*through, "notify-send", *options, *more, *texts]
        return programs.run(argv, message.timeout_s, env=_UTF8, capture=True, name="notify-send")

    banner_id = ""
    if (pane := tmux.pane()) and programs.find("timeout") and programs.find("stdbuf"):
        waiter = ("/bin/sh", "-c", _AWAIT_CLICK, "sh", str(CLICK_WAIT_S), tmux.select_command(pane))
        banner_id = notify("--print-id", "--action=default=Show", through=waiter)
    try:
        if banner_id in ("", "0"):  # 0 is printed for a banner that was refused
            banner_id = notify("--print-id")
    except programs.Exited:  # libnotify before 0.7.10 has neither ids nor actions
        notify()
    if banner_id.isdecimal():
        _withdraw_older(tag, banner_id)
        banners.keep(message.alert, "desktop", banner_id)


def withdraw(handle: str, timeout_s: float) -> None:
    _call("CloseNotification", f"uint32:{handle}")


def _withdraw_older(tag: str, banner_id: str) -> None:
    """Closes the session's last banner, for notifiers that ignore the tag.

    Replacing it by id would be one step, but a notifier may then update a banner that has already gone
    to its history without showing it again.
    """
    try:
        folder = paths.make_state_dir("banners")
        for name in os.listdir(folder):
            if time.time() - os.path.getmtime(path := os.path.join(folder, name)) > ID_LIFETIME_S:
                files.remove(path)
        path = os.path.join(folder, tag)
        older = files.read_bytes(path).decode("ascii", "replace") if os.path.exists(path) else ""
        files.write_atomically(path, banner_id.encode())
        if older.isdecimal() and int(older) < int(banner_id):
            _call("CloseNotification", f"uint32:{older}")
    except (OSError, programs.Failure):
        pass  # the new banner is up, which is what counts


def _call(method: str, *arguments: str) -> None:
    name, path = _SERVICE
    programs.run(["dbus-send", "--print-reply", f"--dest={name}", path, f"{name}.{method}", *arguments], 2)


def fault() -> str | None:
    if not programs.find("notify-send"):
        return "notify-send was not found; install libnotify (`libnotify-bin` on Debian and Ubuntu)"
    try:
        if programs.find("dbus-send"):
            _call("GetServerInformation")
    except programs.Failure:
        return "no notification daemon answers on the session bus; start one, such as dunst or mako"
    return None
