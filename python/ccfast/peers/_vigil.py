"""Driving a session's machine on an event loop, without polling."""

import asyncio
from typing import Self

from ccfast.claude.registry import Session
from ccfast.deciding.observation import Observation, Scope
from ccfast.follow.onlooker import Onlooker
from ccfast.peers._sleeper import Sleeper


class Vigil:
    """Use it with `with`."""

    def __init__(self, session: Session, scope: Scope) -> None:
        self.onlooker = Onlooker(session, scope)
        self._pid, self._sleeper = session.pid, Sleeper()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sleeper.__exit__()

    async def look(self) -> Observation:
        return await asyncio.to_thread(self.onlooker.step)

    async def sleep(self) -> None:
        """Returns when something may have changed since the last look, or the machine's deadline has come."""
        onlooker = self.onlooker
        pids = {self._pid, *onlooker.observer.work.pids}
        await self._sleeper.sleep(onlooker.paths, pids, onlooker.machine.deadline_ms)
