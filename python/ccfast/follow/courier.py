"""Delivers and withdraws alerts on threads, so that a slow channel holds nothing up."""

import threading
from collections.abc import Callable

from ccfast import alerts
from ccfast.config import Config
from ccfast.follow import journal


class Courier:
    """`on_change` is called, from any thread, when an alert has been taken or a job has ended."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self.taken: list[alerts.Alert] = []  # those that a channel has taken, or that none will
        self._on_change = on_change
        self._jobs: list[threading.Event] = []  # each is set when its job has ended
        self._latest: alerts.Alert | None = None
        self._delivered = self._withdrawn = threading.Event()
        self._delivered.set()

    @property
    def is_busy(self) -> bool:
        self._jobs = [ended for ended in self._jobs if not ended.is_set()]
        return bool(self._jobs or self.taken)

    def deliver(self, alert: alerts.Alert, entry: journal.Entry, config: Config) -> None:
        withdrawn, self._latest = self._withdrawn, alert

        def on_sent() -> None:
            self.taken.append(alert)
            self._on_change()

        def job() -> None:
            withdrawn.wait()  # an earlier withdrawal would otherwise take this banner down
            try:
                journal.write(entry | {"channels": alerts.deliver(alert, config, on_sent)})
            finally:
                self.taken.append(alert)

        self._delivered = self._start(job)

    def withdraw(self, alert: alerts.Alert, config: Config) -> None:
        delivered = self._delivered

        def again() -> None:
            delivered.wait()
            if self._latest is alert:
                alerts.withdraw(alert, config)

        if not delivered.is_set():  # its banner may not be up yet
            self._start(again)
        self._withdrawn = self._start(lambda: alerts.withdraw(alert, config))

    def _start(self, job: Callable[[], object]) -> threading.Event:
        ended = threading.Event()

        def run() -> None:
            try:
                job()
            finally:
                ended.set()
                self._on_change()

        self._jobs.append(ended)
        try:
            threading.Thread(target=run, daemon=True).start()
        except RuntimeError:  # the limit on threads is reached
            run()
        return ended
