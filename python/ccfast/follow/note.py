"""One call of the hook, as its follower reads it. hook/notes.py has the format."""

import os
from typing import NamedTuple, Self

from ccfast.claude import payloads
from ccfast.claude.payloads import Payload


class Note(NamedTuple):
    name: str
    at_ms: int
    client_pid: int
    installed_ms: int  # when the hook that wrote it was installed
    launcher: tuple[str, ...]  # the command that starts that installation's follower
    wrapped: tuple[str, ...]
    data: bytes  # the payload as it came
    payload: Payload
    is_readable: bool

    @classmethod
    def parse(cls, name: str, stored: bytes) -> Self:
        """Raises ValueError if the hook did not write it."""
        header, _, rest = stored.partition(b"\n")
        at_ms, pid, installed_ms, launcher_words, wrapped_words = map(int, header.split())
        *words, data = rest.split(b"\0", launcher_words + wrapped_words)
        if len(words) != launcher_words + wrapped_words:
            raise ValueError("the note is cut short")
        argv = tuple(map(os.fsdecode, words))
        payload = payloads.parse(data, has_client=bool(pid))
        return cls(
            name or str(at_ms),
            at_ms,
            pid,
            installed_ms,
            argv[:launcher_words],
            argv[launcher_words:],
            data,
            payload or Payload(),
            payload is not None,
        )

    @property
    def is_stop(self) -> bool:
        return self.payload.event in ("Stop", "StopFailure") and not self.payload.is_agents
