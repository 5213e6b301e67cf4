"""Claude Code itself: its version, and the alerts that it raises beside ccfast's."""

import re
from collections.abc import Iterator
from pathlib import Path

from ccfast import jsonio, paths
from ccfast.alerts import programs
from ccfast.doctor import Finding
from ccfast.install import entry, hooks, wrap
from ccfast.install.settings import SettingsFile, path_of

OLDEST_TESTED = "2.1.140"
TIMEOUT_S = 30
SILENT = "notifications_disabled"


def check_version() -> Iterator[Finding]:
    try:
        banner = programs.run(["claude", "--version"], TIMEOUT_S, capture=True)
    except programs.Failure as failure:
        mend = "put `claude` on PATH; an editor's or the desktop app's own copy needs nothing"
        yield Finding("warning", "client", f"version unknown: {failure}", mend)
        return
    found = re.search(r"\d+\.\d+\.\d+", banner)
    if found is None:
        yield Finding("warning", "client", "`claude --version` printed no version", "reinstall Claude Code")
    elif _numbers(found[0]) < _numbers(OLDEST_TESTED):
        text = f"Claude Code {found[0]} is older than {OLDEST_TESTED}, the oldest that ccfast is tested with"
        yield Finding("warning", "client", text, "run `claude update`")
    else:
        yield Finding("ok", "client", f"Claude Code {found[0]}")


def check_duplicates(files: dict[str, SettingsFile]) -> Iterator[Finding]:
    if _own_channel(files) == SILENT:
        yield Finding("ok", "duplicates", "Claude Code's own alerts are off")
    else:
        text = "Claude Code's own alert may ring a minute after any pause, even while work runs"
        yield Finding(
            "warning", "duplicates", text, f'set "preferredNotifChannel": "{SILENT}" in {path_of("user")}'
        )
    for scope, file in files.items():
        option = "" if scope == "user" else f" --scope {scope}"
        for found in wrap.others(file.value):
            if wrap.obstacle(found) is None:
                mend = f"if it is a notifier, run `ccfast install{option} --wrap PART_OF_ITS_COMMAND`"
                text = f"another Stop hook runs at every pause: {entry.summary(found)}"
                yield Finding("warning", "duplicates", text, mend)
        for event, matcher, found in hooks.entries(file.value):
            repeats = not matcher or re.search(r"idle|permission|\.\*", matcher)
            if event == "Notification" and repeats and not entry.is_ours(found):
                text = f"a Notification hook may repeat ccfast's alerts: {entry.summary(found)}"
                yield Finding(
                    "warning", "duplicates", text, f"if it is a notifier, remove it from {file.path}"
                )


def _own_channel(files: dict[str, SettingsFile]) -> object:
    """Older clients keep the choice in .claude.json, which the settings override."""
    for file in reversed(files.values()):
        if "preferredNotifChannel" in file.value:
            return file.value["preferredNotifChannel"]
    for folder in (Path(paths.claude_dir()), Path.home()):
        try:
            return (jsonio.load_object((folder / ".claude.json").read_bytes()) or {}).get(
                "preferredNotifChannel"
            )
        except OSError:
            continue
    return None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]
