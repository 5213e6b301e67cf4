"""What each client has on show, kept in files so that any process can take it down."""

import os
from binascii import crc32
from contextlib import suppress

from ccfast import files, jsonio, paths
from ccfast.alerts.alert import Alert


def tag(alert: Alert) -> str:
    """Banners with the same tag replace each other. Early Windows 10 allows it 16 characters."""
    # A client keeps its pid across /clear, where its session id changes.
    owner = str(alert.client_pid or alert.session_id or alert.cwd)
    return f"ccfast-{crc32(owner.encode('utf-8', 'replace')):08x}"


def _path(alert: Alert) -> str:
    return os.path.join(paths.state_dir(), "banners", f"{tag(alert)}.json")


def keep(alert: Alert, channel: str, handle: str) -> None:
    """Notes what the channel needs to take its banner down."""
    with suppress(OSError):
        paths.make_state_dir("banners")
        files.write_atomically(_path(alert), jsonio.dump({"kind": alert.kind, "handles": {channel: handle}}))


def take(alert: Alert) -> dict[str, str]:
    """The handles of this alert's banners by channel, which are then forgotten."""
    shown = jsonio.read_object(_path(alert))
    if not shown or shown["kind"] != alert.kind:
        return {}
    files.remove(_path(alert))
    return dict(shown["handles"])
