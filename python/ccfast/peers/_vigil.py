"""Driving a session's machine on an event loop, without polling."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from ccfast.claude.registry import Session
from ccfast.deciding.observation import NEVER, Observation, Scope
from ccfast.follow.onlooker import Onlooker
from ccfast.peers._errors import Unreachable
from ccfast.peers._system import system

if TYPE_CHECKING:
    from ccfast.follow.watch import Watch


class Vigil:
    """Use it with `with`."""

    def __init__(self, session: Session, scope: Scope) -> None:
        self.onlooker = Onlooker(session, scope)
        self._session, self._loop = session, asyncio.get_running_loop()
        self._files: Watch | None = None
        self._stirred = asyncio.Event()  # since the last look
        self._exits: dict[int, Callable[[], None]] = {}  # by pid, what stops the watch for its end

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for stop in self._exits.values():
            stop()
        if self._files:
            self._files.close()

    async def look(self) -> Observation:
        self._stirred.clear()
        return await asyncio.to_thread(self.onlooker.step)

    async def sleep(self) -> None:
        """Returns when something may have changed since the last look, or the machine's deadline has come."""
        from ccfast.follow.watch import Watch  # a session that is at rest needs none

        observer, deadline_ms = self.onlooker.observer, self.onlooker.machine.deadline_ms
        self._files = self._files or Watch(lambda: self._loop.call_soon_threadsafe(self._stirred.set))
        new_pids = {self._session.pid, *observer.work.pids} - self._exits.keys()
        for pid in new_pids:
            self._await_exit(pid)
        if self._files.update(self.onlooker.paths) or new_pids:
            return
        timeout_s = None if deadline_ms == NEVER else (deadline_ms - observer.clock.steady_ms()) / 1000
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._stirred.wait()

    def _await_exit(self, pid: int) -> None:
        try:
            self._exits[pid] = system.on_exit(pid, self._stirred.set)
        except ProcessLookupError:
            self._exits[pid] = lambda: None
        except OSError as error:
            raise Unreachable(f"cannot watch {self._session.label}: {error.strerror}") from error
