"""The programs that are timed on a transcript, and what each must answer."""

import json
import os
import shutil
import site
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ccfast import jsonio
from ccfast.bench import baseline, full_parse
from ccfast.bench.timing import Contender
from ccfast.transcript import _checkpoint
from ccfast.transcript._scanner import available_engines, load_engine, request

# About what one turn appends.
NEW_BYTES = 30_000
# What a search by substring would have to find, to see the records that the scanner reads.
NEEDLES = (
    *('"queue-operation"', '"queued_command"', '"subtype"', '"role":"user","content":"'),
    *('askId"', '"status"', '"success"', '"task_id"', '"shell_id"', '"humanSchedule"', '"scheduledFor"'),
)
BASELINE = "baseline script"
COMPARED = ("verdict", "running", "turn")


class Contenders:
    """They run with `scratch` as their home, so the user's own checkpoints are neither used nor changed."""

    def __init__(self, transcript: str, scratch: Path, hook: str) -> None:
        self.transcript, self.hook = os.path.abspath(transcript), hook
        self.size_bytes = os.path.getsize(transcript)
        self.payload = json.dumps({"transcript_path": self.transcript, "hook_event_name": "Stop"}).encode()
        self.env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self.env |= {
            "HOME": str(scratch),
            "USERPROFILE": str(scratch),
            "XDG_STATE_HOME": str(scratch / "state"),
        }
        # With --user, the package is found through the real home.
        self.env["PYTHONUSERBASE"] = site.getuserbase()
        name = os.path.basename(_checkpoint.path_for(self.transcript, b""))
        self.checkpoint = scratch / "state" / "ccfast" / "checkpoints" / name
        self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        self.expected = full_parse.report(self.payload)

    def everything(self) -> list[Contender]:
        engines = available_engines()
        scans = [self.first_scan(engine) for engine in engines] + [
            self.resumed_scan(engine) for engine in engines
        ]
        tools = [make() for name, make in (("cat", self.cat), ("rg", self.rg)) if shutil.which(name)]
        return [*scans, self.baseline(), self.full_parse(), *tools]

    def first_scan(self, engine: str) -> Contender:
        return self._check(
            f"{engine}, first scan", engine, 0, lambda: self.checkpoint.unlink(missing_ok=True)
        )

    def resumed_scan(self, engine: str) -> Contender:
        """From a checkpoint that was made shortly before the file's end."""
        stored, offset = self.earlier_checkpoint()
        return self._check(f"{engine}, resumed", engine, offset, lambda: self.restore(stored))

    def earlier_checkpoint(self) -> tuple[bytes, int]:
        run = load_engine(available_engines()[0])
        with open(self.transcript, "rb") as file:
            start = file.seek(max(0, self.size_bytes - NEW_BYTES - (4 << 20)))
            end_offset = start + file.read(max(0, self.size_bytes - NEW_BYTES - start)).rfind(b"\n") + 1
        state = run(self.transcript, b"", None, request(None, end_offset=max(1, end_offset)))[0]
        return _checkpoint.encode(state), json.loads(state)["offset"]

    def restore(self, stored: bytes) -> None:
        self.checkpoint.unlink(missing_ok=True)
        self.checkpoint.write_bytes(stored)

    def baseline(self) -> Contender:
        launches = {task["tool_use_id"] for task in self.expected["running"] if task["kind"] != "wakeup"}

        def is_right(output: bytes) -> bool:
            return bool(output) and set(json.loads(output)) == launches

        return Contender(
            BASELINE, [sys.executable, "-P", baseline.__file__], self.env, self.payload, is_right
        )

    def full_parse(self) -> Contender:
        argv = [sys.executable, "-P", full_parse.__file__]
        return Contender("full parse with json", argv, self.env, self.payload, self._report_check(0))

    def cat(self) -> Contender:
        return Contender("cat", [shutil.which("cat") or "cat", self.transcript], self.env)

    def rg(self, needles: tuple[str, ...] = NEEDLES, name: str = "rg -c -F") -> Contender:
        wanted = [needle.encode() for needle in needles]
        with open(self.transcript, "rb") as file:
            count = sum(any(map(line.__contains__, wanted)) for line in file)
        argv = [
            shutil.which("rg") or "rg",
            "-a",
            "-c",
            "-F",
            *(f"-e{needle}" for needle in needles),
            self.transcript,
        ]
        return Contender(
            name, argv, self.env, is_right=lambda output: int(output or 0) == count, exit_codes=(0, 1)
        )

    def _check(self, name: str, engine: str, offset: int, prepare: Callable[[], object]) -> Contender:
        env = self.env | {"CCFAST_ENGINE": engine}
        return Contender(
            name, [self.hook, "--check"], env, self.payload, self._report_check(offset, engine), prepare
        )

    def _report_check(self, offset: int, engine: str | None = None) -> Callable[[bytes], bool]:
        def matches(report: dict[str, Any]) -> bool:
            return all(report.get(key) == self.expected[key] for key in COMPARED)

        def is_right(output: bytes) -> bool:
            report = jsonio.load_object(output) or {}
            if not matches(report):  # a task may have aged out since the expected answer was made
                self.expected = full_parse.report(self.payload)
            read_all = report.get("scanned_bytes") == self.expected["scanned_bytes"] - offset
            return matches(report) and read_all and report.get("engine") == engine

        return is_right
