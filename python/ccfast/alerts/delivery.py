"""Sending one alert to its channels, side by side."""

import importlib
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType

from ccfast.alerts import attendance, banners, programs, quiet, system
from ccfast.alerts.alert import Alert
from ccfast.alerts.channels import Message
from ccfast.config import KINDS, Config

Job = Callable[[], object]

SENT = "sent"
# A wrapped notifier was written for a hook's generous limit, and some speak or call a service.
MIN_WRAPPER_TIMEOUT_S = 60
# A program's own timeout, which also ends it, comes first. This margin is for a channel that is stuck itself.
GRACE_S = 2
BELL_TIMEOUT_S = 5


def channel(name: str) -> ModuleType:
    return importlib.import_module(f"ccfast.alerts.channels.{name}")


def resolve(names: Sequence[str], config: Config) -> list[str]:
    """The channels, each once, with `auto` replaced by those that suit where the person sits."""
    automatic = ["terminal"]
    if "auto" in names and system.at_desktop():
        # A toast brings its own sound. Elsewhere a banner's sound depends on the notifier.
        own_sound = system.family() == "windows" and not config.sound.file
        silent = own_sound or config.desktop.silent or "speech" in names
        automatic = ["desktop"] if silent or channel("sound").fault(config) else ["desktop", "sound"]
    return list(dict.fromkeys(each for name in names for each in (automatic if name == "auto" else [name])))


def first_use_advice(config: Config) -> list[str]:
    """Lines that say what the person must do once before banners show. Most systems need none."""
    if not any("desktop" in resolve(config.channels_for(kind), config) for kind in KINDS):
        return []
    return list(channel("desktop").first_use_advice())


def preload(config: Config) -> None:
    """Imports all that `deliver` may need, so that a long hold survives an upgrade of ccfast."""
    names = {name for kind in KINDS for name in config.channels_for(kind)}
    if "auto" in names:
        names |= {"desktop", "sound"}
    for name in names - {"auto"} | {"terminal"}:
        channel(name)
    if sys.platform != "linux":
        __import__("psutil")


def deliver(alert: Alert, config: Config, on_sent: Job | None = None) -> dict[str, str]:
    """Each channel's outcome: `sent`, `failed: …` or `skipped: …`. Blocks for them and never raises.

    `on_sent` is called once, on another thread, as soon as any of them has succeeded.
    """
    first = threading.Lock()

    def tell() -> None:
        if on_sent and first.acquire(blocking=False):
            with suppress(Exception):
                on_sent()

    try:
        return _deliver(alert, config, tell)
    except Exception as error:
        return {"alert": _failed(error)} | _ring(alert, tell)


def withdraw(alert: Alert, config: Config) -> None:
    """Takes down what this alert left on show, unless another kind has replaced it. Never raises."""
    with suppress(Exception):
        for name, handle in banners.take(alert).items():
            with suppress(Exception):
                channel(name).withdraw(alert, handle, config)


def _deliver(alert: Alert, config: Config, tell: Job) -> dict[str, str]:
    silence, absence = quiet.reason(alert, config, time.time()), attendance.reason(alert, config)
    names, timeout_s = config.channels_for(alert.kind), max(config.timeout_seconds, MIN_WRAPPER_TIMEOUT_S)
    is_wrapped = alert.wrappers and alert.kind in ("done", "lingering")
    wrappers = _wrapper_jobs(alert, timeout_s) if is_wrapped else {}
    if silence or absence:
        skipped = dict.fromkeys(wrappers or resolve(names, config), f"skipped: {silence or absence}")
        return skipped | (
            send(alert, config, ["command"], tell) if "command" in names and not silence else {}
        )
    outcomes = _side_by_side(wrappers, timeout_s, tell) if wrappers else send(alert, config, names, tell)
    return outcomes | _ring(alert, tell) if outcomes and SENT not in outcomes.values() else outcomes


def send(alert: Alert, config: Config, names: Sequence[str], tell: Job = lambda: None) -> dict[str, str]:
    """Sends to these channels whatever the quiet and audience rules say."""
    chosen = resolve(names, config)
    message = Message(alert, config, chosen)

    def attempt(channels: list[str]) -> dict[str, str]:
        return _side_by_side(
            {name: _channel_job(name, message) for name in channels}, message.timeout_s, tell
        )

    outcomes = attempt(chosen)
    if "auto" in names:  # the guess at where the person sits may be wrong
        for guess, other in (("desktop", "terminal"), ("terminal", "desktop")):
            if outcomes.get(guess, SENT) != SENT and other not in outcomes:
                outcomes |= attempt([other])
    return outcomes


def _channel_job(name: str, message: Message) -> Job:
    return lambda: channel(name).send(message)


def _wrapper_jobs(alert: Alert, timeout_s: float) -> dict[str, Job]:
    cwd = alert.cwd if os.path.isdir(alert.cwd) else None

    def job(argv: Sequence[str]) -> Job:
        return lambda: programs.run(argv, timeout_s, stdin=alert.payload, cwd=cwd, name="the command")

    return {f"wrapped {number}": job(argv) for number, argv in enumerate(alert.wrappers, 1)}


def _ring(alert: Alert, tell: Job) -> dict[str, str]:
    return _side_by_side(
        {"bell": lambda: channel("terminal").ring(alert.client_pid, BELL_TIMEOUT_S)}, BELL_TIMEOUT_S, tell
    )


def _side_by_side(jobs: dict[str, Job], timeout_s: float, tell: Job) -> dict[str, str]:
    outcomes = dict.fromkeys(jobs, "failed: timed out")

    def start(name: str) -> Job:
        def attempt() -> None:
            try:
                jobs[name]()
                outcomes[name] = SENT
                tell()
            except Exception as error:
                outcomes[name] = _failed(error)

        return attempt

    deadline = time.monotonic() + timeout_s + GRACE_S
    running = []
    for name in jobs:
        try:
            running.append(programs.in_background(start(name)))
        except RuntimeError:  # no thread to be had
            start(name)()
    for ended in running:
        ended.acquire(timeout=max(0, deadline - time.monotonic()))
    return dict(outcomes)


def _failed(error: Exception) -> str:
    """Only a Failure's words are known to hold no secret."""
    return f"failed: {error if isinstance(error, programs.Failure) else type(error).__name__}"
