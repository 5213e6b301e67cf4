"""Gives a client's follower the events that the plugin kept while it installed ccfast.

    python -m ccfast.install.handover CLIENT_PID PAYLOAD_FILE...

`ccfast-hook` cannot do this: it takes the time from the clock, and the client from its own ancestors.
"""

import sys
from pathlib import Path

from ccfast.hook import client, notes, twin


def hand_over(client_pid: int, payloads: list[Path]) -> None:
    key, folder = client.key(client_pid, ""), ""
    for at_ns, path in sorted((path.stat().st_mtime_ns, path) for path in payloads):
        folder = notes.publish(key, notes.compose(path.read_bytes(), [], client_pid, at_ns), at_ns)
    if not notes.is_followed(folder):
        twin._start_follower(key, b"")


if __name__ == "__main__":
    hand_over(int(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
