"""The optional configuration file. docs/configuration.md describes each key."""

import os
from binascii import crc32

from ccfast import files, jsonio, paths
from ccfast.config import endless

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ccfast.transcript.report import Task

KINDS = ("done", "lingering", "failed", "input")
CHANNELS = ("auto", "desktop", "sound", "speech", "terminal", "remote", "command")
TEXTS = ("title", "body", "spoken")
PLACEHOLDERS = ("project", "session", "reply", "duration", "running", "tool", "error")

# A key in a table is written `table.key`. None means that the default depends on other keys.
DEFAULTS: "dict[str, Any]" = {
    "channels": None,
    "command": [],
    "linger_seconds": 1200,
    "stale_seconds": 10800,
    "endless": None,
    "also_endless": [],
    "timeout_seconds": 10,
    "language": "auto",
    "desktop.silent": False,
    "sound.file": "",
    "speech.voice": "",
    "terminal.protocol": "auto",
    "remote.urls": [],
    "remote.details": False,
    "quiet.hours": "",
    "quiet.min_done_seconds": 0,
    "quiet.while_typing": False,
    "audience.unattended_min_seconds": 60,
    "audience.unattended_input": False,
    "audience.nested": False,
    **{f"{kind}.{key}": None for kind in KINDS for key in ("channels", *TEXTS)},
}


class Config:
    """Checked values over the defaults, as `config["quiet.hours"]`.

    `problems` has a sentence for each thing that could not be read. They quote no value that may be secret.
    """

    def __init__(self, values: "dict[str, Any] | None" = None, problems: list[str] | None = None) -> None:
        self._values = DEFAULTS | (values or {})
        self.problems = problems or []
        self.linger_seconds: float = self["linger_seconds"]
        self.stale_seconds: float = self["stale_seconds"]

    def __getitem__(self, key: str) -> "Any":
        return self._values[key]

    def channels(self, kind: str | None = None) -> list[str]:
        """The channels for one kind of alert, or those for kinds that name none of their own."""
        for chosen in (self[f"{kind}.channels"] if kind else None, self["channels"]):
            if chosen is not None:
                return list(chosen)
        set_up = {"command": self["command"], "remote": self["remote.urls"]}
        return ["auto", *(name for name, value in set_up.items() if value)]

    def is_endless(self, task: "dict[str, Any]") -> bool:
        """Whether the task's command is one that runs until it is stopped."""
        command = task.get("command")
        if not command or not isinstance(command, str):
            return False
        # A monitor that filters a log is waiting for something in it.
        is_waiting = task.get("kind") == "monitor" and "grep" in command and self["endless"] is None
        return endless.matches(command, [] if is_waiting else self["endless"], self["also_endless"])

    def patience_ms(self, awaited: "list[Task]", is_background: bool, held_ms: int, now_ms: int) -> int:
        """How much longer to wait for tasks that have held a finish for `held_ms`. It may be overdue."""
        # A shell that Claude has started since then is further work, and gets its own time.
        ages_ms = [max(0, now_ms - task["started_ms"]) for task in awaited if task["kind"] == "shell"]
        seconds = self.linger_seconds if is_background else self.stale_seconds
        return int(seconds * 1000) - min(held_ms, max(ages_ms, default=held_ms))


def load() -> Config:
    """Never raises: defaults stand in for what cannot be read, key by key."""
    try:
        return _load(files.read_bytes(paths.config_file()))
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        return Config(problems=[f"cannot be read: {error.strerror}"])
    except Exception as error:
        return Config(problems=[f"cannot be read: {type(error).__name__}"])


def _load(data: bytes) -> Config:
    """Importing tomllib costs more than all the rest of an alert, so checked values are cached."""
    cache = os.path.join(paths.state_dir(), "config-cache.json")
    stamp = [len(data), crc32(data), crc32(jsonio.dump(DEFAULTS))]
    try:
        cached = jsonio.load_object(files.read_bytes(cache))
        if cached and cached.get("stamp") == stamp and type(cached.get("values")) is dict:
            return Config(cached["values"])
    except OSError:
        pass

    from ccfast.config.parse import parse

    values, problems = parse(data)
    # Remote URLs are credentials and are not copied. Apprise's start dwarfs the parse anyway.
    if problems or values.get("remote.urls"):
        files.remove(cache)
    else:
        try:
            paths.make_state_dir()
            files.write_atomically(cache, jsonio.dump({"stamp": stamp, "values": values}))
        except OSError:
            pass
    return Config(values, problems)
