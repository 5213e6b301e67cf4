"""A client and its follower's decisions, on a clock that the test moves."""

from ccfast.hook.dispatch import Dispatcher

from ccfast.config import Config
from ccfast.hook import notes
from ccfast.synthetic import notice
from tests.transcripts import Transcript, listed


class Simulation(Transcript):
    """`alerts` gets (kind, ids still running) of each alert. An `old` client's payloads list no tasks."""

    def __init__(self, path, *, old=False, unattended=False):
        super().__init__(path)
        self.old, self.config = old, Config()
        self.alerts, self.details, self.entries = [], [], []
        self.tasks, self.crons = {}, []
        self.registry = {"entrypoint": "cli", "startedAt": self.now_ms}
        self.dispatcher = Dispatcher({}, self._close, unattended)
        self.prompt()

    def _close(self, closed, entry, alert):
        self.entries += [entry] if entry else []
        if alert:
            self.details.append(alert)
            self.alerts.append((alert["kind"], *(task["id"] for task in alert.get("running", ()))))

    def status(self, status):
        self.registry |= {"status": status, "statusUpdatedAt": self.now_ms}
        self.step()

    def step(self):
        self.dispatcher.step(self.registry, self.config, self.now_ms)

    def wait(self, duration_ms):
        """Lets time pass, looking only when the follower would."""
        end_ms = self.now_ms + duration_ms
        while (due_ms := self.dispatcher.until_ms) <= end_ms:
            assert due_ms > self.now_ms - 100, "a deadline that has passed would make the follower spin"
            self.now_ms = max(self.now_ms + 1, due_ms)
            self.step()
        self.now_ms = end_ms

    def hook(self, event="Stop", wrapped=(), **fields):
        if event == "Stop" and not self.old:
            fields = {"background_tasks": list(self.tasks.values()), "session_crons": self.crons} | fields
        note = notes.compose(self.stop(event, **fields), list(wrapped), 0, self.clock() * 1_000_000)
        self.dispatcher.take(notes.Note(note), self.registry, self.now_ms)
        self.step()

    def finish_turn(self, **fields):
        self.status("busy")
        self.hook(**fields)
        self.end_turn()
        kinds = {task["type"] for task in self.tasks.values()}
        self.status("idle" if not kinds else "busy" if self.old or kinds - {"shell", "monitor"} else "shell")

    def start(self, task, kind="shell", command="make"):
        self.tasks[task] = listed(task, kind, command=command)
        {"shell": self.shell, "monitor": self.monitor, "subagent": self.subagent}[kind](task, command)

    def end(self, task):
        """The task ends, and the turn that this starts does too."""
        del self.tasks[task]
        self.wake(notice(task))
        self.finish_turn()
