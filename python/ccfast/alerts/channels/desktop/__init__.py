"""A banner from the system's own notifier."""

from ccfast.alerts import Alert, banners, system
from ccfast.alerts.channels import Message
from ccfast.alerts.channels.desktop import freedesktop, macos, windows
from ccfast.config import Config

_NOTIFIERS = {"freedesktop": freedesktop, "macos": macos, "windows": windows}


def send(message: Message) -> None:
    silent = message.config.desktop.silent or "sound" in message.channels or "speech" in message.channels
    _NOTIFIERS[system.family()].show(message, banners.tag(message.alert), silent)


def withdraw(alert: Alert, handle: str, config: Config) -> None:
    _NOTIFIERS[system.family()].withdraw(handle, config.timeout_seconds)


def fault(config: Config) -> str | None:
    found: str | None = _NOTIFIERS[system.family()].fault()
    return found


def first_use_advice() -> list[str]:
    return macos.first_use_advice() if system.family() == "macos" else []
