"""Every session's changes of state, as they happen."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ccfast.follow.changes import Event
from ccfast.follow.lookout import Lookout
from ccfast.peers._sleeper import Sleeper

__all__ = ["Event", "events", "steps"]


async def events() -> AsyncGenerator[Event, None]:
    """Each live session's present state, marked `initial`, and then every change of any session's."""
    async with aclosing(steps(Lookout())) as batches:
        async for batch in batches:
            for event in batch:
                yield event


async def steps(lookout: Lookout) -> AsyncGenerator[list[Event], None]:
    """Steps the lookout whenever something may have changed."""
    with Sleeper() as sleeper:
        while True:
            yield await asyncio.to_thread(lookout.step)
            await sleeper.sleep(lookout.paths, lookout.pids, lookout.deadline_ms)
