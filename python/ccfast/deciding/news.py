"""Whether a finish or a failure deserves an alert, or would only repeat the last one."""

from collections.abc import Sequence

from ccfast.deciding.observation import Action, Ring, Turn, Work


class News:
    def __init__(self) -> None:
        self._is_owed = False  # a prompt has had no alert yet
        self._has_worked = False  # since the last alert there has been a turn that was not routine
        self._fault = ""  # of the last failure, until a prompt or an answer follows it
        self._watched: set[str] = set()  # the keys of work whose end is news
        self._named: set[str] = set()  # the keys that the last alert named

    def prompted(self) -> None:
        self._is_owed, self._fault = True, ""

    def began(self, turn: Turn, live: Sequence[Work]) -> None:
        self._has_worked |= not turn.is_routine
        if turn.is_kill:
            self.killed_all_but(live)

    def forget(self, live: Sequence[Work]) -> None:
        """Notes that no alert is owed, as after an alert or Esc. The end of any `live` work is still news."""
        self._is_owed = self._has_worked = False
        self._watched = {work.key for work in live}

    def killed_all_but(self, live: Sequence[Work]) -> None:
        self._watched &= {work.key for work in live}

    def finished(self, live: Sequence[Work]) -> list[Action]:
        keys = {work.key for work in live}
        if not (self._is_owed or self._fault or self._watched - keys or (self._has_worked and not live)):
            self._has_worked = False
            return []
        known = frozenset(work.id for work in live if work.key in self._named)
        self.forget(live)
        self._fault, self._named = "", keys
        return [Ring("lingering" if live else "done", tuple(work.id for work in live), known)]

    def failed(self, fault: str, live: Sequence[Work]) -> list[Action]:
        is_new, self._fault = fault != self._fault, fault
        self.forget(live)
        return [Ring("failed")] if is_new else []
