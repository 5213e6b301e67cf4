"""Reading many transcripts on every core."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import click

from ccfast.cli._transcripts import Source

T = TypeVar("T")

# What a worker takes at a time. Handing over each small file would cost more than scanning it.
BATCH_BYTES = 8 << 20


def each(work: Callable[[Source], T], sources: Sequence[Source], *, is_native: bool) -> list[T]:
    """The results in order. To use several cores Python code needs processes, native code only threads."""
    batches = list(_batches(sources))
    if len(batches) < 2:
        return _do(work, sources)
    from concurrent import futures

    count = min(len(batches), _cores())
    pool = (
        futures.ThreadPoolExecutor(count)
        if is_native
        else futures.ProcessPoolExecutor(
            count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
        )
    )
    results: list[T] = []
    try:
        done = pool.map(partial(_do, work), batches)
        with click.progressbar(
            length=len(sources),
            label="Reading",
            show_pos=True,
            file=sys.stderr,
            hidden=not sys.stderr.isatty(),
        ) as bar:
            for part in done:
                results += part
                bar.update(len(part))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)  # Windows' limit for a pool of processes


def _do(work: Callable[[Source], T], batch: Sequence[Source]) -> list[T]:
    return [work(source) for source in batch]


def _batches(sources: Sequence[Source]) -> Iterator[Sequence[Source]]:
    start = size_bytes = 0
    for end, source in enumerate(sources, 1):
        size_bytes += source.size_bytes
        if size_bytes >= BATCH_BYTES or end == len(sources):
            yield sources[start:end]
            start, size_bytes = end, 0
